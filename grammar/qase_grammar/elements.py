"""A group as a flat list of elements: lists, blank nodes and paths of `/`, `^` and `|` spelled out."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lark import Token, Tree

from qase_grammar.cnf import Atom, is_variable
from qase_grammar.scope import in_scope
from qase_grammar.tree import Node, Part, child, children, conjuncts, kind, tokens, unbracketed, variables, write

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"

# A `pattern` or `values` binds all of its variables; an `other` joins, but may leave some unbound.
# What a `barrier` or `minus` does depends on what stands to its left.
Kind = Literal["atom", "pattern", "values", "other", "union", "barrier", "minus", "filter"]


@dataclass(frozen=True)
class Element:
    """One part of a group, with what the translator must know of its variables."""

    kind: Kind
    text: str  # as the store would evaluate it
    mentions: frozenset[str]
    scope: frozenset[str] = frozenset()
    node: Part | None = None
    atom: Atom | None = None
    arms: tuple[tuple["Element", ...], ...] = ()
    has_constant: bool = False

    @property
    def has_atom(self) -> bool:
        return self.atom is not None or any(element.has_atom for arm in self.arms for element in arm)

    @property
    def certain(self) -> frozenset[str]:
        if self.arms:
            return frozenset.intersection(*map(certainly_bound, self.arms))
        return self.scope if self.kind in ("atom", "pattern", "values") else frozenset()


def certainly_bound(elements: Sequence[Element]) -> frozenset[str]:
    return frozenset().union(*(element.certain for element in elements))


def mentioned(elements: Sequence[Element]) -> frozenset[str]:
    return frozenset().union(*(element.mentions for element in elements))


def scope_of(elements: Sequence[Element]) -> frozenset[str]:
    return frozenset().union(*(element.scope for element in elements))


class FreshVariables:
    """Variables that the query does not use."""

    def __init__(self, query: Node) -> None:
        self._used = set(variables(query))
        self._numbers = itertools.count(1)

    def __call__(self) -> str:
        return next(name for number in self._numbers if (name := f"?_{number}") not in self._used)


class Flattener:
    """Turns the syntax tree of a group into elements."""

    def __init__(self, fresh: FreshVariables, is_link: Callable[[str], bool]) -> None:
        self._fresh, self._is_link = fresh, is_link
        self._blank_nodes: dict[str, str] = {}

    def elements(self, group: Node) -> tuple[Element, ...]:
        return tuple(element for node in children(group) for element in self.element(node))

    def element(self, node: Node) -> Iterator[Element]:
        text, mentions, scope = write(node), frozenset(variables(node)), frozenset(in_scope(node))
        match node.data:
            case "triples":
                found: list[Element] = []
                self._properties(self._term(node.children[0], found), node, found)
                yield from found
            case "union":
                yield self._union(tuple(self.elements(group) for group in children(node)))
            case "filter":
                for part in conjuncts(node.children[1]):
                    yield Element("filter", f"FILTER({write(part)})", frozenset(variables(part)), node=part)
            case "minus":
                yield Element("minus", text, mentions, node=node)
            case "optional" | "bind":
                yield Element("barrier", text, mentions, scope, node)
            case "values" if all(token.type != "UNDEF" for token in tokens(node)):
                yield Element("values", text, mentions, scope, node, has_constant=True)
            case _:
                yield Element("other", f"{{ {text} }}" if node.data == "subselect" else text, mentions, scope, node)

    @staticmethod
    def _union(arms: tuple[tuple[Element, ...], ...]) -> Element:
        text = " UNION ".join(f"{{ {' '.join(element.text for element in arm)} }}" for arm in arms)
        inner = [element for arm in arms for element in arm]
        return Element("union", text, mentioned(inner), scope_of(inner), arms=arms)

    def _properties(self, subject: str, node: Node, found: list[Element]) -> None:
        for verb, *objects in (each.children for each in children(node, "property")):
            for value in objects[::2]:
                found += self._path(subject, verb, self._term(value, found))

    def _term(self, part: Part, found: list[Element]) -> str:
        if isinstance(part, Token):
            if part.type == "BLANK_NODE" and part not in self._blank_nodes:
                self._blank_nodes[part] = self._fresh()
            return self._blank_nodes.get(part, str(part))
        if part.data == "literal":
            return "".join(tokens(part))
        if part.data in ("anonymous", "blank_node"):
            self._properties(node := self._fresh(), part, found)
            return node
        rest = f"<{_RDF}nil>"
        for item in part.children[-2:0:-1]:
            cell = self._fresh()
            found += self._path(cell, Token("IRI", f"<{_RDF}first>"), self._term(item, found))
            found += self._path(cell, Token("IRI", f"<{_RDF}rest>"), rest)
            rest = cell
        return rest

    def _path(self, start: str, path: Part, end: str) -> list[Element]:
        path = unbracketed(path)
        if isinstance(path, Tree) and path.data == "inverse":
            return self._path(end, path.children[1], start)
        if isinstance(path, Tree) and path.data == "sequence":
            steps = path.children[::2]
            nodes = [start, *(self._fresh() for _ in steps[1:]), end]
            return [
                part
                for step, ends in zip(steps, itertools.pairwise(nodes), strict=True)
                for part in self._path(ends[0], step, ends[1])
            ]
        if isinstance(path, Tree) and path.data == "alternative":
            return [self._union(tuple(tuple(self._path(start, arm, end)) for arm in path.children[::2]))]
        text = f"{start} {write(path)} {end} ."
        bound = frozenset([*filter(is_variable, (start, end)), *variables(path)])
        if kind(path) == "IRI" and start[0] in "?<" and end[0] in "?<" and self._is_link(str(path)):
            return [Element("atom", text, bound, bound, atom=Atom(start, str(path), end))]
        has_constant = not (is_variable(start) and is_variable(end))
        return [Element("pattern", text, bound, bound, path, has_constant=has_constant)]


def negated_group(element: Element) -> Node | None:
    """The group of a MINUS, a NOT EXISTS or a !EXISTS."""
    node = element.node
    if element.kind not in ("minus", "filter") or not isinstance(node, Tree):
        return None
    denied = node.data == "unary" and node.children[0] == "!"
    node = unbracketed(node.children[1]) if denied else node
    if isinstance(node, Tree) and node.data == "exists" and denied != (kind(node.children[0]) == "NOT"):
        return child(node, "group")
    return child(node, "group") if isinstance(node, Tree) and node.data == "minus" else None
