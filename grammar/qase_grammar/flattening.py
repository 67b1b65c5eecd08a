"""A group as a flat list of elements: lists, blank nodes, annotations and paths of `/`, `^` and `|` spelled out."""

import itertools
from collections.abc import Iterator

from lark import Token, Tree

from qase_grammar.cnf import Atom, is_variable
from qase_grammar.elements import Element, union_of
from qase_grammar.restrictions import with_restrictions
from qase_grammar.scope import in_scope
from qase_grammar.tree import Node, Part, children, conjuncts, kind, tokens, unbracketed, variables, write
from qase_grammar.vocabulary import Vocabulary

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


class FreshVariables:
    """Variables that the query does not use."""

    def __init__(self, query: Node) -> None:
        self.written = set(variables(query))
        self._numbers = itertools.count(1)

    def __call__(self) -> str:
        return next(name for number in self._numbers if (name := f"?_{number}") not in self.written)


class Flattener:
    """Turns the syntax tree of a group into elements."""

    def __init__(self, fresh: FreshVariables, vocabulary: Vocabulary) -> None:
        self._fresh, self._vocabulary = fresh, vocabulary
        self._blank_nodes: dict[str, str] = {}
        self._in_triple_term: dict[str, frozenset[str]] = {}  # the variables of each

    def elements(self, group: Node) -> tuple[Element, ...]:
        found = [element for node in children(group) for element in self.element(node)]
        return tuple(with_restrictions(found, self._vocabulary, self._fresh.written))

    def element(self, node: Node) -> Iterator[Element]:
        match node.data:
            case "triples":
                found: list[Element] = []
                self._properties(self._term(node.children[0], found), node, found)
                yield from found
            case "union":
                yield union_of(tuple(self.elements(group) for group in children(node)))
            case "filter":
                for part in conjuncts(node.children[1]):
                    yield Element("filter", f"FILTER({write(part)})", frozenset(variables(part)), node=part)
            case _:
                yield _left_to_the_store(node)

    def _properties(self, subject: str, node: Node, found: list[Element]) -> None:
        for verb, *objects in (each.children for each in children(node, "property")):
            for value in objects[::2]:
                own, *annotations = value.children if isinstance(value, Tree) and value.data == "annotated" else [value]
                found += self._path(subject, verb, end := self._term(own, found))
                reifier = ""
                for part in annotations:
                    assert isinstance(part, Tree)
                    if part.data == "reifier" or not reifier:
                        reifier = self._reifier(part, self._triple_term(subject, write(verb), end), found)
                    if part.data == "annotation":
                        self._properties(reifier, part, found)
                        reifier = ""

    def _triple_term(self, *terms: str) -> str:
        text = f"<<( {' '.join(terms)} )>>"
        self._in_triple_term[text] = self._variables(*terms)
        return text

    def _variables(self, *terms: str) -> frozenset[str]:
        return frozenset(filter(is_variable, terms)).union(*(self._in_triple_term.get(term, ()) for term in terms))

    def _reifier(self, part: Part, triple_term: str, found: list[Element]) -> str:
        """The one that this part names, or else a new variable."""
        is_named = isinstance(part, Tree) and part.data == "reifier" and len(part.children) > 1
        reifier = self._term(part.children[1], found) if isinstance(part, Tree) and is_named else self._fresh()
        found += self._path(reifier, Token("IRI", f"<{_RDF}reifies>"), triple_term)
        return reifier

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
        if part.data in ("triple_term", "reified_triple"):
            term = self._triple_term(*(self._term(each, found) for each in part.children[1:4]))
            return term if part.data == "triple_term" else self._reifier(part.children[4], term, found)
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
            return [union_of(tuple(tuple(self._path(start, arm, end)) for arm in path.children[::2]))]
        text = f"{start} {write(path)} {end} ."
        bound = self._variables(start, end).union(variables(path))
        if start in self._in_triple_term or end in self._in_triple_term:
            return [Element("pattern", text, bound, bound, path, has_constant=not self._variables(start))]
        triple, vocabulary = Atom(start, str(path), end) if kind(path) == "IRI" else None, self._vocabulary
        may_be_link = start[0] in "?<" and (end[0] in "?<" or str(path) in vocabulary.categories)
        if triple and may_be_link and vocabulary.is_link(triple.predicate):
            return [Element("atom", text, bound, bound, atom=triple, triple=triple)]
        has_constant = not (is_variable(start) and is_variable(end))
        return [Element("pattern", text, bound, bound, path, has_constant=has_constant, triple=triple)]


def _left_to_the_store(node: Node) -> Element:
    text, mentions, scope = write(node), frozenset(variables(node)), frozenset(in_scope(node))
    match node.data:
        case "minus":
            return Element("minus", text, mentions, node=node)
        case "optional" | "bind":
            return Element("barrier", text, mentions, scope, node)
        case "values" if all(token.type != "UNDEF" for token in tokens(node)):
            return Element("values", text, mentions, scope, node, has_constant=True)
    return Element("other", f"{{ {text} }}" if node.data == "subselect" else text, mentions, scope, node)
