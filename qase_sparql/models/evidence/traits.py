"""Traits, and what they say of each other.

A trait is a thing that several entities have in common: a predicate ("has a length"), or a predicate
with a value ("is a Song"). Counting which occur together tells how usual a relation is for an entity,
and gives rules with a constant: "songs by Lennon are mostly by McCartney too".
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from qase_sparql.arrays import Bools, Floats, Ints, find, rank_in_group, spread
from qase_sparql.graph.adjacency import both_ways
from qase_sparql.graph.graph import Graph
from qase_sparql.models.text.vectors import SparseVectors
from qase_sparql.once import shared_property

_FEWEST_HOLDERS = 3  # a value that fewer share is no trait
_MOST_VALUES = 100  # a hub's thousands of values would make the counting quadratic
NEARLY_ALWAYS = 0.8  # low enough to hold though a tenth of the links are missing
_SMOOTHING = 2  # imagined counter-examples, so that a rule with few cases is not sure
_LEAST_CONFIDENCE = 0.04  # with the next, this bounds the votes that an entity casts
_MOST_RULES_A_TRAIT = 24


@dataclass(frozen=True)
class ConstantRules:
    """Rules of one relation: an entity with the trait has a link to the target."""

    traits: Ints  # sorted
    targets: Ints
    support: Ints
    cases: Ints
    confidence: Floats
    filled_confidence: Floats  # among the entities that have the relation at all


class Traits:
    """Which entity has which traits, and how often two traits occur together."""

    def __init__(self, graph: Graph, counted_links: Ints) -> None:
        """Counts on `counted_links`, and describes each entity by all the graph's links."""
        self._graph, links = graph, graph.links
        self._rules: dict[int, ConstantRules] = {}
        self._stride = len(graph.terms) + 1
        entities, keys = self._held(counted_links)
        candidates, holders = np.unique(keys, return_counts=True)
        kept = (holders >= _FEWEST_HOLDERS) | (candidates % self._stride == 0)
        self._keys, self._holders = candidates[kept], holders[kept]
        self.relations, self.values = self._keys // self._stride, self._keys % self._stride - 1
        counted = self._matrix(entities, keys)
        self._together = (counted.T @ counted).tocsr()
        self._own = (entities, keys) if links is counted_links else self._held(links)
        self._of_entity = counted if links is counted_links else self._matrix(*self._own)

    def _held(self, links: Ints) -> tuple[Ints, Ints]:
        literals = self._graph.values * np.array([1, 2, 1])
        sources, relations, values = np.concatenate([both_ways(links), literals]).T
        slots, slot_of, sizes = np.unique(relations * self._stride + sources, return_inverse=True, return_counts=True)
        few = sizes[slot_of] <= _MOST_VALUES
        return (
            np.concatenate([slots % self._stride, sources[few]]),
            np.concatenate([slots // self._stride * self._stride, (relations * self._stride + values + 1)[few]]),
        )

    def _matrix(self, entities: Ints, keys: Ints) -> sparse.csr_array[np.int32]:
        traits = find(self._keys, keys)
        kept = traits >= 0
        return sparse.csr_array(
            (np.ones(kept.sum(), dtype=np.int32), (entities[kept], traits[kept])),
            shape=(self._graph.entity_count, len(self._keys)),
        )

    @shared_property
    def vectors(self) -> SparseVectors:
        """Each entity by its traits that have a value."""
        entities, keys = self._own
        has_value = keys % self._stride > 0
        return SparseVectors.tf_idf(entities[has_value], keys[has_value], self._graph.entity_count)

    def of(self, entities: Ints) -> tuple[Ints, Ints]:
        """Every trait of these entities, as (index of the entity, trait)."""
        starts = self._of_entity.indptr.astype(np.int64)
        owners, positions = spread(starts[entities], starts[entities + 1] - starts[entities])
        return owners, self._of_entity.indices[positions].astype(np.int64)

    def _with_relation(self, relation: int) -> Floats:
        """For each trait, how many of its holders have the relation."""
        trait = find(self._keys, np.array([relation * self._stride]))
        return np.asarray(self._together[trait[trait >= 0]].toarray().sum(axis=0), dtype=np.float32)

    def usualness(self, relation: int) -> Floats:
        """[entities, 3]: how usual the relation is by each entity's other traits: at most, least, mean."""
        together, telling = self._with_relation(relation), self.relations != relation
        held = self._of_entity
        with_traits = np.flatnonzero(np.diff(held.indptr))
        starts = held.indptr[with_traits]
        share = (together / (self._holders + 1) * telling).astype(np.float32)
        hopeful = np.where(telling, (together + 1) / (self._holders + 1), 1).astype(np.float32)
        result = np.zeros((self._graph.entity_count, 3), dtype=np.float32)
        result[with_traits, 0] = np.maximum.reduceat(share[held.indices], starts)
        result[with_traits, 1] = np.minimum.reduceat(hopeful[held.indices], starts)
        result[:, 2] = (held @ share) / np.maximum(held @ telling.astype(np.float32), 1)
        return result

    def expected(self, relation: int) -> Bools:
        """Whether each entity is of a kind that nearly always has the relation, and of none that seldom has."""
        most, least, _ = self.usualness(relation).T
        # A trait that everything has, such as a name, says no more than the relation's share of all entities.
        overall = self._with_relation(relation).max(initial=0) / max(len(most), 1)
        return np.asarray((most >= NEARLY_ALWAYS) & (least >= overall / 2))

    def rules(self, relation: int) -> ConstantRules:
        if relation not in self._rules:
            self._rules[relation] = self._counted_rules(relation)
        return self._rules[relation]

    def _counted_rules(self, relation: int) -> ConstantRules:
        is_link = (self.values >= 0) & (self.values < self._graph.named_count)
        heads = np.flatnonzero((self.relations == relation) & is_link)
        pairs = self._together[heads].tocoo()
        heads, traits, support = heads[pairs.coords[0]], pairs.coords[1].astype(np.int64), pairs.data
        confidence = support / (self._holders[traits] + _SMOOTHING)
        filled = support / (self._with_relation(relation)[traits] + _SMOOTHING)
        circular = (traits == heads) | (self._keys[traits] == relation * self._stride)
        kept = np.flatnonzero((support >= 2) & (confidence >= _LEAST_CONFIDENCE) & ~circular)
        kept = kept[rank_in_group(traits[kept], confidence[kept]) < _MOST_RULES_A_TRAIT]
        kept = kept[np.argsort(traits[kept], kind="stable")]
        return ConstantRules(
            traits=traits[kept],
            targets=self.values[heads[kept]],
            support=support[kept].astype(np.int64),
            cases=self._holders[traits[kept]],
            confidence=confidence[kept],
            filled_confidence=filled[kept],
        )
