"""An update in steps whose changes can be seen, so that they can be recorded and followed.

A step changes no graph of the user's directly. It writes what is to be removed from a graph, and what is to be added
to it, into two staging graphs. The writer reads those, drops them, and makes the changes itself.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

import pyoxigraph as ox
from lark import Token, Tree

from qase_grammar import SparqlError
from qase_grammar.flattening import FreshVariables
from qase_grammar.tree import Node, Part, child, children, descendants, kind, tokens, write, write_elements
from qase_sparql.errors import QueryError
from qase_sparql.store.embedded import graph_named

STAGING_FUNCTION = "urn:qase:staged"
REMOVED, ADDED = "removed", "added"
DEFAULT = "DEFAULT"


class Step(NamedTuple):
    """One request to the store."""

    text: str
    staged: tuple[str, ...] = ()  # the staging graphs that it names; STAGING_FUNCTION may give more
    empties: str = ""  # for a CLEAR or DROP, which runs as it is: DEFAULT, NAMED, ALL or one graph
    creates: str = ""  # for a CREATE, the graph


def staging_graph(change: str, graph: str) -> str:
    return f"{STAGING_FUNCTION}:{change}:{quote(graph, safe='')}"


def target_of(iri: str) -> tuple[str, ox.NamedNode | ox.BlankNode | ox.DefaultGraph]:
    """The change and the graph that a staging graph stands for."""
    change, graph = map(unquote, iri.split(":")[-2:])
    return change, ox.DefaultGraph() if graph == DEFAULT else graph_named(graph)


def staged_steps(update: Node, fresh: FreshVariables | None = None) -> list[Step]:
    """The update must have no DELETE WHERE in its short form."""
    prologue, fresh = write(update.children[0]), fresh or FreshVariables(update)
    steps = (step for operation in children(update) for step in _steps(operation, fresh))
    return [step._replace(text=f"{prologue} {step.text}") for step in steps]


def _steps(operation: Node, fresh: FreshVariables) -> Iterator[Step]:
    parts = operation.children
    match operation.data:
        case "manage":
            text, graph = write(operation), _graph(parts[-1])
            yield Step(text, creates=graph) if kind(parts[0]) == "CREATE" else Step(text, empties=graph)
        case "load":
            has_target = any(kind(part) == "INTO" for part in parts)
            staged = staging_graph(ADDED, _graph(parts[-1]) if has_target else DEFAULT)
            yield Step(f"{write(*parts[: -3 if has_target else None])} INTO GRAPH <{staged}>", (staged,))
        case "transfer":
            yield from _transfer_steps(operation)
        case "change_data" | "modify":
            yield _template_step(operation, fresh)


def _graph(token: Part) -> str:
    return str(token) if kind(token) == "IRI" else kind(token)


def _transfer_steps(operation: Node) -> Iterator[Step]:
    """ADD, COPY and MOVE. The source is read before anything is removed, since it may show the target's triples."""
    verb, kinds = kind(operation.children[0]), list(map(kind, operation.children))
    source, target = _graph(operation.children[kinds.index("TO") - 1]), _graph(operation.children[-1])
    if source == target:
        return
    staged = {staging_graph(ADDED, target): "?s ?p ?o"}
    staged |= {staging_graph(REMOVED, target): "?a ?b ?c"} if verb != "ADD" else {}
    staged |= {staging_graph(REMOVED, source): "?s ?p ?o"} if verb == "MOVE" else {}
    template = " ".join(f"GRAPH <{graph}> {{ {triple} }}" for graph, triple in staged.items())
    where = _within(source, "?s ?p ?o") + f" UNION {_within(target, '?a ?b ?c')}" * (verb != "ADD")
    yield Step(f"INSERT {{ {template} }} WHERE {{ {where} }}", tuple(staged))
    if verb == "MOVE" and source != DEFAULT:
        yield Step(f"DROP {'SILENT' * ('SILENT' in kinds)} GRAPH {source}", empties=source)


def _within(graph: str, pattern: str) -> str:
    return f"{{ {pattern} }}" if graph == DEFAULT else f"{{ GRAPH {graph} {{ {pattern} }} }}"


def _template_step(operation: Node, fresh: FreshVariables) -> Step:
    parts = operation.children
    default = str(parts[1]) if kind(parts[0]) == "WITH" else DEFAULT
    blocks, binds, staged, change = [], [], [], ADDED
    for part in parts:
        change = {"DELETE": REMOVED, "INSERT": ADDED}.get(kind(part), change)
        if isinstance(part, Tree) and part.data == "quads":
            if change == REMOVED:
                refuse_blank_nodes(part)
            for graph, triples in _by_graph(part, default).items():
                if graph.startswith("?"):
                    binds.append(f'BIND(<{STAGING_FUNCTION}>("{change}", {graph}) AS {(name := fresh())})')
                else:
                    staged.append(staging_graph(change, graph))
                    name = f"<{staged[-1]}>"
                blocks.append(f"GRAPH {name} {{ {write_elements(triples)} }}")
    if not (group := child(operation, "group")):
        return Step(f"INSERT DATA {{ {' '.join(binds + blocks)} }}", tuple(staged))
    scope, using = f"WITH {default}" * (default != DEFAULT), write(*children(operation, "using"))
    where = f"{{ {write(group)} {' '.join(binds)} }}"
    return Step(f"{scope} INSERT {{ {' '.join(blocks)} }} {using} WHERE {where}", tuple(staged))


def _by_graph(quads: Node, default: str) -> dict[str, list[Node]]:
    found = defaultdict[str, list[Node]](list)
    for before, part in zip(quads.children, quads.children[1:], strict=False):
        if isinstance(part, Tree):
            found[str(before) if part.data == "template" else default] += descendants(part, "triples")
    return found


def refuse_blank_nodes(deleted: Node) -> None:
    labelled = (token for token in tokens(deleted) if token.type == "BLANK_NODE")
    unlabelled = (next(tokens(node)) for node in descendants(deleted, "anonymous", "blank_node", "collection"))
    if token := next(labelled, None) or next(unlabelled, None) or next(_unnamed_reifiers(deleted), None):
        raise QueryError(str(SparqlError.at(token, "what is deleted cannot hold a blank node; use a variable")))


def _unnamed_reifiers(node: Node) -> Iterator[Token]:
    """Each stands for a blank node."""
    unnamed: list[Part] = [each for each in descendants(node, "reifier") if len(each.children) == 1]
    unnamed += [each for each in descendants(node, "reified_triple") if not child(each, "reifier")]
    for annotated in descendants(node, "annotated"):
        pairs = pairwise(annotated.children)
        unnamed += [part for before, part in pairs if kind(part) == "annotation" and kind(before) != "reifier"]
    return (next(tokens(each)) for each in unnamed)
