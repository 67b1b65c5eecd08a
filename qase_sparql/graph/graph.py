"""The default graph as integer arrays."""

from bisect import bisect_left
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from zlib import crc32

import numpy as np
from msgspec import Struct

from qase_sparql.arrays import Bools, Ints, row_keys, scramble
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.once import once, shared_property
from qase_sparql.store.literals import stored_spelling
from qase_sparql.store.terms import RESTRICTION_FORMS

_FROM_TERMS = ("terms", "term_ids", "stable_ids", "_from_terms")
HUB_LINKS = 100  # one link more or less says little about an entity with more than this


class Views(Struct, frozen=True, forbid_unknown_fields=True):
    """What counts as a link, beside the triples between entities. A model keeps those that it was trained with."""

    restrictions: bool = False
    categories: tuple[str, ...] = ()  # the predicates whose literals are categories
    qualified: tuple[str, ...] = ()  # pairs of predicates that meet at a node which only qualifies a link
    entailed: tuple[str, ...] = ()  # the predicates whose entailed links are evidence


@dataclass(frozen=True, eq=False)
class Graph:
    """Triples in numbers. An *entity* is an IRI or a blank node, and a *link* is a triple between two entities.

    Its `views` may make entities of literals that are used as categories, and links of restrictions.
    A term's number is its place in `terms`, and holds for this state of the graph only: see `Delta`.
    """

    terms: list[str]  # IRIs in order, categories in order, blank nodes, and the other literals in order
    named_count: int  # IRIs and categories: the *named* entities, which a predicted link may join
    entity_count: int  # those and the blank nodes
    predicates: list[str]  # those with a link first
    link_predicate_count: int
    links: Ints  # [links, 3]: subject, predicate, object; sorted by predicate
    values: Ints  # [triples, 3]: the triples whose object is a literal
    fingerprint: str  # the same for the same triples, unless the graph was edited
    views: Views = field(default_factory=Views)
    category_count: int = 0
    unviewed: Graph | None = None  # the same triples as they were read
    replaced_links: Ints | None = None  # stored ones that make up a restriction, and so are not among `links`
    underived: Graph | None = None  # the same graph, before links that follow from others were added as evidence

    @property
    def stated(self) -> Graph:
        """Without derived links."""
        return self.underived or self

    @cached_property
    def stored_links(self) -> Ints:
        """All that a query can match, sorted by predicate."""
        return self.links if self.replaced_links is None else by_predicate(self.links, self.replaced_links)

    def is_category(self, terms: Ints) -> Bools:
        return (terms < self.named_count) & (terms >= self.named_count - self.category_count)

    def possible_targets(self, relation: int) -> Bools:
        """For each entity. No blank node is one, and a category is only the object of a predicate that has it."""
        is_possible = np.arange(self.entity_count) < self.named_count - self.category_count
        if not relation % 2 and self.predicates[relation // 2] in self.views.categories:
            objects = self.links_of(relation // 2)[:, 2]
            is_possible &= not self.is_category(objects).all()
            is_possible[objects[self.is_category(objects)]] = True
        return is_possible

    @cached_property
    def term_ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def from_terms[Result](self, work: Callable[[Graph], Result]) -> Result:
        """`work(self)`, worked out once. It must depend on nothing but the terms."""
        return once(self._from_terms, work, lambda: work(self))

    @cached_property
    def _from_terms(self) -> dict[object, object]:
        return {}

    def share_terms_with(self, other: Graph) -> None:
        """If both have the same terms, what the other has worked out from those need not be worked out again."""
        if self.named_count == other.named_count and (self.terms is other.terms or self.terms == other.terms):
            vars(self).update({name: vars(other)[name] for name in _FROM_TERMS if name in vars(other)})

    def term_id(self, term: str) -> int:
        """Of a term in N-Triples syntax, however a literal is spelled; -1 if the graph lacks it."""
        if (number := self.term_ids.get(term)) is None and term.startswith(('"', "<<")):
            number = self.term_ids.get(stored_spelling(term))
        return -1 if number is None else number

    def entity_id(self, term: str) -> int:
        """Of a term as the store writes it; -1 if it is no entity here."""
        return number if (number := self.term_ids.get(term, -1)) < self.entity_count else -1

    def meant_predicate(self, iri: str) -> str:
        """A property that is used only in restrictions stands for those."""
        forms = (iri, *(f"{iri} {form}" for form in RESTRICTION_FORMS))
        return next((each for each in forms if each in self.predicate_ids), iri)

    @cached_property
    def predicate_ids(self) -> dict[str, int]:
        return {iri: number for number, iri in enumerate(self.predicates)}

    @cached_property
    def link_predicate_ids(self) -> dict[str, int]:
        return {iri: number for number, iri in enumerate(self.predicates[: self.link_predicate_count])}

    @shared_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.links, self.entity_count, self.link_predicate_count)

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.links[:, [0, 2]].ravel(), minlength=self.entity_count)

    @shared_property
    def stable_ids(self) -> Ints:
        """For each IRI, a pseudo-random number that is the same in every graph. Lots are drawn by these."""
        return scramble(np.fromiter(map(crc32, map(str.encode, self.terms[: self.named_count])), np.int64))

    def pair_lots(self, links: Ints) -> Ints:
        """A pseudo-random number for each link between IRIs, which all the links between the same two share."""
        return scramble(self.stable_ids[links[:, 0]] ^ self.stable_ids[links[:, 2]])

    @property
    def triple_count(self) -> int:
        read = self.unviewed or self
        return len(read.links) + len(read.values)

    def links_of(self, predicate: int) -> Ints:
        return self.links[rows_of(self.links, predicate)]

    def with_links(self, links: Ints) -> Graph:
        """The same terms and literals, with these links in place of its own. They must be sorted by predicate."""
        return self if links is self.links else replace(self, links=links, underived=None)

    def could_be_predicted(self, links: Ints) -> Bools:
        """For any triples. An object may be -1."""
        return np.asarray(self.between_named(links) & (links[:, 2] >= 0) & (links[:, 1] < self.link_predicate_count))

    def between_named(self, links: Ints) -> Bools:
        return np.asarray((links[:, 0] < self.named_count) & (links[:, 2] < self.named_count))

    def link_keys(self, links: Ints) -> Ints:
        """A number for each link between IRIs."""
        return (links[:, 1] * self.named_count + links[:, 0]) * self.named_count + links[:, 2]

    def has_links(self, links: Ints) -> Bools:
        return self.adjacency.contains(links[:, 0], 2 * links[:, 1], links[:, 2])

    def without(self, predicates: Collection[str]) -> Graph:
        """Less the triples of these predicates, but with the same numbers and fingerprint."""
        gone = [self.predicate_ids[iri] for iri in predicates if iri in self.predicate_ids]
        links, values = (triples[~np.isin(triples[:, 1], gone)] for triples in (self.links, self.values))
        return replace(self, links=links, values=values) if gone else self

    def links_from(self, other: Graph) -> Ints:
        """The other graph's links between IRIs in this graph's numbers, less those with an unknown term."""
        entities = np.array([self.entity_id(iri) for iri in other.terms[: other.named_count]], np.int64)
        predicates = np.array([self.link_predicate_ids.get(iri, -1) for iri in other.predicates], np.int64)
        subjects, used, objects = other.links[other.between_named(other.links)].T
        links = np.column_stack([entities[subjects], predicates[used], entities[objects]])
        return np.asarray(links[(links >= 0).all(axis=1)])


def rows_of(triples: Ints, predicate: int) -> slice:
    """Where a predicate stands, in triples that are sorted by it."""
    return slice(*(bisect_left(triples[:, 1], key) for key in (predicate, predicate + 1)))


def by_predicate(*parts: Ints) -> Ints:
    """The distinct triples of all parts, sorted by predicate, subject and object."""
    triples = np.concatenate(parts)
    return np.asarray(triples[np.unique(row_keys(triples.T[[1, 0, 2]], len(triples)), return_index=True)[1]])
