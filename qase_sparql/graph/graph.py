"""The default graph as integer arrays."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from qase_sparql.arrays import Bools, Ints, scramble
from qase_sparql.graph.adjacency import Adjacency


@dataclass(frozen=True, eq=False)
class Graph:
    """Triples in numbers. An *entity* is an IRI or a blank node, and a *link* is a triple between two entities.

    A term's number is its place in `terms`, and holds for this state of the graph only: see `Delta`.
    """

    terms: list[str]  # IRIs in order, then blank nodes, then literals in order
    iri_count: int
    entity_count: int  # IRIs and blank nodes
    predicates: list[str]  # those with a link first
    link_predicate_count: int
    links: Ints  # [links, 3]: subject, predicate, object; sorted by predicate
    values: Ints  # [triples, 3]: the triples whose object is a literal
    fingerprint: str

    @cached_property
    def term_ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    @cached_property
    def predicate_ids(self) -> dict[str, int]:
        return {iri: number for number, iri in enumerate(self.predicates)}

    @cached_property
    def link_predicate_ids(self) -> dict[str, int]:
        return {iri: number for number, iri in enumerate(self.predicates[: self.link_predicate_count])}

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.links, self.entity_count, self.link_predicate_count)

    @cached_property
    def stable_ids(self) -> Ints:
        """For each IRI, a pseudo-random number that is the same in every graph. Lots are drawn by these."""
        return scramble(np.fromiter(map(crc32, map(str.encode, self.terms[: self.iri_count])), np.int64))

    def pair_lots(self, links: Ints) -> Ints:
        """A pseudo-random number for each link between IRIs, which all the links between the same two share."""
        return scramble(self.stable_ids[links[:, 0]] ^ self.stable_ids[links[:, 2]])

    @property
    def triple_count(self) -> int:
        return len(self.links) + len(self.values)

    def links_of(self, predicate: int) -> Ints:
        return self.links[rows_of(self.links, predicate)]

    def with_links(self, links: Ints) -> "Graph":
        """The same terms and literals, with these links in place of its own. They must be sorted by predicate."""
        return self if links is self.links else replace(self, links=links)

    def between_iris(self, links: Ints) -> Bools:
        return np.asarray((links[:, 0] < self.iri_count) & (links[:, 2] < self.iri_count))

    def link_keys(self, links: Ints) -> Ints:
        """A number for each link between IRIs."""
        return (links[:, 1] * self.iri_count + links[:, 0]) * self.iri_count + links[:, 2]

    def has_links(self, links: Ints) -> Bools:
        return self.adjacency.contains(links[:, 0], 2 * links[:, 1], links[:, 2])

    def without(self, predicates: Collection[str]) -> "Graph":
        """Less the triples of these predicates, but with the same numbers and fingerprint."""
        gone = [self.predicate_ids[iri] for iri in predicates if iri in self.predicate_ids]
        links, values = (triples[~np.isin(triples[:, 1], gone)] for triples in (self.links, self.values))
        return replace(self, links=links, values=values) if gone else self

    def links_from(self, other: "Graph") -> Ints:
        """The other graph's links between IRIs in this graph's numbers, less those with an unknown term."""
        entities = np.array([self.term_ids.get(iri, -1) for iri in other.terms[: other.iri_count]], np.int64)
        predicates = np.array([self.link_predicate_ids.get(iri, -1) for iri in other.predicates], np.int64)
        subjects, used, objects = other.links[other.between_iris(other.links)].T
        links = np.column_stack([entities[subjects], predicates[used], entities[objects]])
        return links[(links >= 0).all(axis=1)]


def rows_of(triples: Ints, predicate: int) -> slice:
    """Where a predicate stands, in triples that are sorted by it."""
    return slice(*(bisect_left(triples[:, 1], key) for key in (predicate, predicate + 1)))
