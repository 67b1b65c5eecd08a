"""A CNF graph as text, as Graphviz DOT, and as data."""

import itertools
import json
from collections.abc import Callable, Collection, Iterator
from typing import Any

from qase_grammar.cnf import Atom, CnfGraph, Lookup, Member, is_variable

Shorten = Callable[[str], str]


def exact_rest(graph: CnfGraph) -> str:
    """What only the store evaluates."""
    return " ".join(piece for piece in graph.rest.pieces if isinstance(piece, str))


def as_data(graph: CnfGraph) -> dict[str, Any]:
    return {"clauses": [list(map(_member_data, clause)) for clause in graph.clauses], "exact": exact_rest(graph)}


def _member_data(member: Member) -> dict[str, Any]:
    body = member.body
    if isinstance(body, Atom):
        return {
            "negated": member.negated,
            "atom": {"subject": body.subject, "predicate": body.predicate, "object": body.object},
        }
    if isinstance(body, Lookup):
        return {
            "negated": member.negated,
            "lookup": {"variable": body.variable, "pattern": body.pattern, "listed": list(body.listed)},
        }
    return {"negated": member.negated, "graph": as_data(body)}


def as_lines(graph: CnfGraph, shorten: Shorten) -> Iterator[str]:
    for clause in graph.clauses:
        if len(clause) > 1:
            yield "any of"
        for member in clause:
            yield from ("  " * (len(clause) > 1) + line for line in _member_lines(member, shorten))


def _member_lines(member: Member, shorten: Shorten) -> Iterator[str]:
    body, denial = member.body, "not " * member.negated
    if isinstance(body, Atom):
        yield shorten(f"{body.subject} {body.predicate} {body.object}")
    elif isinstance(body, Lookup):
        yield f"{body.variable} is {denial}{_described(body, shorten)}"
    else:
        lines = list(as_lines(body, shorten))
        if member.negated and not body.rest.is_empty:
            lines.append(f"exact: {shorten(exact_rest(body))}")
        if len(lines) == 1:
            yield denial + lines[0]
        else:
            yield f"{denial}all of"
            yield from ("  " + line for line in lines)


def _described(lookup: Lookup, shorten: Shorten) -> str:
    return shorten(f"one of {', '.join(lookup.listed)}" if lookup.listed else f"stored with {{ {lookup.pattern} }}")


def as_dot(graph: CnfGraph, targets: Collection[str], shorten: Shorten) -> str:
    nodes: dict[str, str] = {}
    lines: list[str] = []
    numbers = itertools.count(1)

    def quote(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def node(term: str, own: str, shared: Collection[str]) -> str:
        """A negated group's own variables are not their namesakes outside it."""
        name = quote(term + own * (is_variable(term) and term not in shared))
        is_target = term in targets and (not own or term in shared)
        shape = "doublecircle" if is_target else "circle" if is_variable(term) else "box"
        nodes[name] = f"  {name} [label={quote(shorten(term))}, shape={shape}];"
        return name

    def draw(inner: CnfGraph, remark: str, own: str, shared: Collection[str]) -> None:
        for clause in inner.clauses:
            union = next(numbers) if len(clause) > 1 else 0
            for arm, member in enumerate(clause, 1):
                body = member.body
                said = remark + f"\nunion {union}, arm {arm}" * bool(union) + "\nnot" * member.negated
                style = ", color=red" * ("\nnot" in said) + ", style=dashed" * ("\nunion" in said)
                if isinstance(body, Atom):
                    ends = " -> ".join(node(term, own, shared) for term in (body.subject, body.object))
                    lines.append(f"  {ends} [label={quote(shorten(body.predicate) + said)}{style}];")
                elif isinstance(body, Lookup):
                    ends = " -> ".join(node(term, own, shared) for term in (_described(body, shorten), body.variable))
                    lines.append(f"  {ends} [label={quote('is' + said)}, arrowhead=none{style}];")
                elif member.negated:
                    draw(body, said, f" {next(numbers)}", body.given)
                else:
                    draw(body, said, own, shared)

    draw(graph, "", "", ())
    return "\n".join(["digraph query {", "  rankdir=LR;", *nodes.values(), *lines, "}"])
