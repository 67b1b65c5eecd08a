"""A graph's entailed links: those that follow from its triples and its axioms, and are not stored."""

from collections.abc import Iterator

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import SAME_AS, SUBCLASS, SUBPROPERTY
from qase_sparql.reasoning.axioms import EQUIVALENCES, Role
from qase_sparql.reasoning.closure import Route, Segment
from qase_sparql.reasoning.fixpoint import Fixpoint
from qase_sparql.reasoning.pairs import NO_LIMIT, NO_PAIRS, Pairs, TooManyPairsError
from qase_sparql.store.terms import RDF_TYPE, is_iri

_MOST_HELD = 1_000_000  # links of one relation; any more are worked out again for each question
_TRUE_OF_ANYTHING = (SAME_AS, SUBCLASS, SUBPROPERTY, *EQUIVALENCES)  # from a term to itself


class Entailment:
    """It numbers predicates as the graph does, and goes on with those that only axioms name."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.fixpoint = graph, Fixpoint.of(graph)
        self.closure = self.fixpoint.closure
        named = filter(is_iri, self.closure.axioms.predicates.union([RDF_TYPE]))
        self.predicates = graph.predicates + sorted(set(named).difference(graph.predicates))
        self.predicate_ids = {iri: number for number, iri in enumerate(self.predicates)}
        self._held: dict[int, Pairs | None] = {}

    def role(self, relation: int) -> Role:
        return Role(self.predicates[relation // 2], bool(relation % 2))

    def all_links(self, relation: int) -> Pairs | None:
        """None if there are too many to hold."""
        if relation % 2:
            forward = self.all_links(relation - 1)
            return forward and forward.reversed
        if relation not in self._held:
            try:
                has_any = self._may_have_any(self.role(relation))
                self._held[relation] = self._from(self.sources(relation), relation, _MOST_HELD) if has_any else NO_PAIRS
            except TooManyPairsError:
                self._held[relation] = None
        return self._held[relation]

    def _may_have_any(self, role: Role) -> bool:
        closure = self.closure
        has_only_steps = closure.routes(role) in ([], [Route((Segment(role),))])
        return bool(closure.same_as) or not has_only_steps or len(closure.steps(role)) > len(closure.stored(role))

    def adds_to(self, predicate: int) -> bool:
        """Whether it has an entailed link."""
        return (held := self.all_links(2 * predicate)) is None or len(held) > 0

    def has_links(self, predicate: str) -> bool:
        """Stored or entailed ones."""
        number = self.predicate_ids.get(predicate)
        return number is not None and (number < self.graph.link_predicate_count or self.adds_to(number))

    def sources(self, relation: int) -> Ints:
        """Sorted: all at which one of its links may start."""
        starts = self.closure.starts(self.closure.routes(self.role(relation)))
        return distinct(self.closure.same_as.members_of(starts))

    def _from(self, sources: Ints, relation: int, most: int) -> Pairs:
        role = self.role(relation)
        pairs = self.closure.links_from(sources, role, most).without(self.closure.stored(role))
        is_void = self.graph.is_category(pairs.targets if role.is_inverse else pairs.sources)
        return pairs.only(~is_void & ((pairs.sources != pairs.targets) | (role.predicate not in _TRUE_OF_ANYTHING)))

    def in_batches(self, sources: Ints, relation: int) -> Iterator[tuple[Ints, Pairs]]:
        """As many of the distinct sources at a time as memory allows, in order, with their links."""
        sources = distinct(sources[(sources >= 0) & (sources < self.graph.entity_count)])
        size = len(sources)
        while len(sources):
            try:
                pairs = self._from(sources[:size], relation, _MOST_HELD if size > 1 else NO_LIMIT)
            except TooManyPairsError:
                size = max(min(size, len(sources)) // 4, 1)
                continue
            yield sources[:size], pairs
            sources = sources[size:]

    def holds(self, links: Ints) -> Bools:
        """For each of these links, whether it is entailed."""
        is_entailed = np.zeros(len(links), bool)
        for predicate in filter(self.adds_to, distinct(links[:, 1]).tolist()):
            rows, held = np.flatnonzero(links[:, 1] == predicate), self.all_links(2 * predicate)
            subjects, _, objects = links[rows].T
            for _, pairs in self.in_batches(subjects, 2 * predicate) if held is None else [(subjects, held)]:
                is_entailed[rows] |= pairs.contains(subjects, objects)
        return is_entailed
