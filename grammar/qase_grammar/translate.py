"""A group as a CNF graph for the search, and a rest for the store."""

from collections.abc import Sequence
from dataclasses import replace

from lark import Tree

from qase_grammar.cnf import Clause, CnfGraph, Member, Rest, Slot
from qase_grammar.elements import Element, certainly_bound, mentioned, negated_group, scope_of
from qase_grammar.flattening import Flattener, FreshVariables
from qase_grammar.lookups import find_narrowings
from qase_grammar.tree import Node, descendants, kind, tokens
from qase_grammar.vocabulary import Vocabulary

_STORED_ONLY = {
    "optional": "OPTIONAL",
    "graph": "GRAPH",
    "subselect": "a sub-SELECT",
    "repeat": "a path with *, + or ?",
    "excluded_set": "a path with !",
    "VARIABLE": "a variable predicate",
}


class Translator:
    """Splits a group into the links that can be predicted, as a CNF graph, and an exact rest."""

    def __init__(self, fresh: FreshVariables, vocabulary: Vocabulary, scans: bool = False) -> None:
        self._fresh, self._is_link, self._scans = fresh, vocabulary.is_link, scans
        self._flattener = Flattener(fresh, vocabulary)
        self.stored_only: list[str] = []  # the constructs met whose links cannot be predicted

    def translate(
        self,
        group: Node,
        outside: frozenset[str],
        given: Sequence[str] = (),
        trailing_values: Node | None = None,
        labels: Sequence[str] = (),
        label_filters: bool = True,
    ) -> CnfGraph:
        """`outside` are the variables used beyond the group, and `labels` those that only its filters may read."""
        elements = self._flattener.elements(group)
        if not label_filters:
            elements = tuple(each for each in elements if each.kind != "filter" or each.mentions.isdisjoint(labels))
        graph = self._group(elements, outside, given=given, labels=labels)
        if trailing_values is None:
            return graph
        narrowings = find_narrowings([*self._flattener.element(trailing_values)], graph.certain, outside, False)
        return replace(graph, clauses=graph.clauses + tuple((found.member,) for found in narrowings))

    def _group(
        self,
        elements: Sequence[Element],
        outside: frozenset[str],
        given: Sequence[str] = (),
        labels: Sequence[str] = (),
        marker: str | None = None,
        in_negation: bool = False,
    ) -> CnfGraph:
        arms = {
            place: self._arms(element, outside | mentioned([*elements[:place], *elements[place + 1 :]]), in_negation)
            for place, element in enumerate(elements)
            if element.arms and element.has_atom
        }
        binds = {place: element.scope for place, element in enumerate(elements) if element.atom}
        binds |= {place: frozenset.intersection(*(arm.certain for arm in found)) for place, found in arms.items()}
        searched = frozenset(given).union(*binds.values())
        narrowings = list(find_narrowings(elements, searched, outside, self._scans))
        replaced = {place for found in narrowings for place in found.replaces}

        clauses: list[Clause] = []
        rest = _RestWriter(marker)
        rest.bind(frozenset(given))
        for place, element in enumerate(elements):
            if element.atom:
                clauses.append((Member(element.atom),))
                rest.bind(binds[place])
            elif place in arms:
                clauses.append(tuple(map(Member, arms[place])))
                rest.bind(binds[place])
                rest.add_union(arms[place])
            elif place in replaced:
                rest.bind(element.scope & searched)
            elif not in_negation and (negation := self._negation(elements, place, given, searched)):
                clauses.append((Member(negation, negated=True),))
            else:
                self._note_stored_only(element)
                rest.add(element)
        rest.bind(frozenset(labels))
        clauses += [(found.member,) for found in narrowings]
        return CnfGraph(tuple(clauses), rest.finish(), searched, tuple(given), marker)

    def _arms(self, union: Element, outside: frozenset[str], in_negation: bool) -> list[CnfGraph]:
        arms = [self._group(arm, outside, marker=self._fresh(), in_negation=in_negation) for arm in union.arms]
        # Where the store has nothing to add and the arms bind the same, it need not know which was taken.
        if all(arm.rest.is_empty and union.scope & outside <= arm.certain for arm in arms):
            return [replace(arm, marker=None) for arm in arms]
        return arms

    def _negation(
        self, elements: Sequence[Element], place: int, given: Sequence[str], searched: frozenset[str]
    ) -> CnfGraph | None:
        """The negated group as a graph, if the search binds all that it shares with its surroundings."""
        element = elements[place]
        if (group := negated_group(element)) is None:
            return None
        body = self._flattener.elements(group)
        if element.kind == "minus":
            # MINUS sees only what is to its left, and removes nothing without a variable in common.
            shared = scope_of(body) & scope_of(elements[:place]).union(given)
            fits = bool(shared) and shared <= certainly_bound(body) & certainly_bound(elements[:place]).union(given)
        else:
            shared, fits = mentioned(body) & scope_of(elements).union(given), True
        if fits and shared <= searched - _used_unbound(body) and any(inner.has_atom for inner in body):
            return self._group(body, shared, given=sorted(shared), in_negation=True)
        return None

    def _note_stored_only(self, element: Element) -> None:
        for inner in (inner for arm in element.arms for inner in arm):
            self._note_stored_only(inner)
        node = element.node
        if node is None or element.kind == "values":
            return
        scanned = descendants(node, "property") if isinstance(node, Tree) else ()
        verbs = [node] if element.kind == "pattern" else [found.children[0] for found in scanned]
        used = [token for verb in verbs for token in tokens(verb)]
        if any(token.type == "VARIABLE" or (token.type == "IRI" and self._is_link(token)) for token in used):
            otherwise = "this negation" if negated_group(element) else "EXISTS"
            name = _STORED_ONLY.get(kind(node), None if element.kind == "pattern" else otherwise)
            if name and name not in self.stored_only:
                self.stored_only.append(name)


def _used_unbound(elements: Sequence[Element]) -> set[str]:
    """The variables for which it matters whether they are handed to this group, or joined with it."""
    found: set[str] = set()
    for place, element in enumerate(elements):
        if element.kind in ("barrier", "minus", "other"):
            found |= element.mentions - certainly_bound(elements[:place])
        for arm in element.arms:
            found |= _used_unbound(arm) | (mentioned(arm) - certainly_bound(arm))
    return found


class _RestWriter:
    """Puts each variable of the search as early as it can stand, which is where the store is fastest.

    That is the front, unless an OPTIONAL, MINUS or BIND mentions the variable before its pattern binds it.
    """

    def __init__(self, marker: str | None) -> None:
        self._marker = marker
        self._front: list[str] = []
        self._pieces: list[str | Slot] = []
        self._placed: set[str] = set()
        self._blocked: set[str] = set()
        self._mentions: set[str] = set()

    def bind(self, variables: frozenset[str]) -> None:
        new = variables - self._placed
        self._placed |= new
        self._front += sorted(new - self._blocked)
        if new & self._blocked:
            self._pieces.append(Slot(self._marker, tuple(sorted(new & self._blocked))))

    def add(self, element: Element) -> None:
        self._pieces.append(element.text)
        self._mentions |= element.mentions
        if element.kind in ("barrier", "minus"):
            self._blocked |= element.mentions

    def add_union(self, arms: list[CnfGraph]) -> None:
        for number, arm in enumerate(arms):
            if arm.marker:
                self._pieces += ["UNION {" if number else "{", *arm.rest.pieces, "}"]
                self._mentions |= arm.rest.variables | {arm.marker}

    def finish(self) -> Rest:
        return Rest((Slot(self._marker, tuple(self._front)), *self._pieces), frozenset(self._mentions))
