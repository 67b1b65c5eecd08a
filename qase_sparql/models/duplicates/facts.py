"""What is said of two entities besides their names, and where it agrees, conflicts or fills the other's gaps.

A *fact* is a field with a value. A *field* is a relation, or a predicate with literals, numbered after the relations.
"""

from typing import NamedTuple

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, row_keys, spread
from qase_sparql.graph.adjacency import both_ways
from qase_sparql.graph.graph import Graph

_MOST_FACTS = 200  # of an entity, the rarest
_SUREST = 0.97  # no habit of a graph is trusted more
_SINGLE_BY_CHANCE = 0.6  # this share of the holders has one value even where any number is allowed
_IDENTIFYING, _FEWEST_HOLDERS = 0.9, 5  # a field whose values are this seldom shared tells its holders apart


class Found(NamedTuple):
    """Rows about some pairs: the pair's index, a field, and how much it says."""

    pairs: Ints
    fields: Ints
    weights: Floats
    values: Ints  # the first entity's


class Facts:
    """Each entity's facts, and the habits of each field."""

    def __init__(self, graph: Graph, links: Ints, values: Ints, kinds: Ints, is_eligible: Bools) -> None:
        self._first_literal_field = 2 * graph.link_predicate_count
        self._width = width = self._first_literal_field + len(graph.predicates) + 1
        rows = np.concatenate([both_ways(links), values + np.array([0, self._first_literal_field, 0])])
        is_kept = is_eligible[rows[:, 0]]
        entities, fields, targets = rows[is_kept].T
        _, facts, holders = np.unique(row_keys((fields, targets), len(fields)), return_inverse=True, return_counts=True)
        holders = holders[facts]

        self._slots, first_rows, sizes = np.unique(entities * width + fields, return_index=True, return_counts=True)
        self._slot_values = targets[first_rows]
        slot_entities, self._slot_fields = np.divmod(self._slots, width)
        self._slot_starts = slot_entities.searchsorted(np.arange(graph.entity_count + 1))
        field_holders = np.bincount(self._slot_fields, minlength=width)
        self._single_share = (np.bincount(self._slot_fields, sizes == 1, width) + 1) / (field_holders + 2)
        # One more, so that a small graph may have a duplicate.
        distinct_share = (np.bincount(fields, 1 / holders, width) + 1) / np.bincount(fields, minlength=width).clip(1)
        self._is_identifying = (distinct_share >= _IDENTIFYING) & (field_holders >= _FEWEST_HOLDERS)
        self._is_identifying[: self._first_literal_field] = False

        self._kinds, self._kind_sizes = kinds, np.bincount(kinds, is_eligible)
        self._kind_fields, self._kind_holders = np.unique(
            kinds[slot_entities] * width + self._slot_fields, return_counts=True
        )

        shared = np.flatnonzero(holders > 1)
        shared = shared[np.lexsort((facts[shared], holders[shared], entities[shared]))]
        self._starts = entities[shared].searchsorted(np.arange(graph.entity_count + 1))
        self._entities, self._fields, self._values = entities[shared], fields[shared], targets[shared]
        self._facts, self._holders, self._fact_count = facts[shared], holders[shared], len(facts)
        self._rarity = np.log((field_holders[self._fields] + 2) / self._holders)
        self._keys = np.sort(self._entities * self._fact_count + self._facts)

    def with_one_identifier(self) -> Ints:
        """The pairs of entities that alone share a value of a field whose values are seldom shared."""
        rows = np.flatnonzero(self._is_identifying[self._fields] & (self._holders == 2))
        return np.reshape(self._entities[rows[np.argsort(self._facts[rows], kind="stable")]], (-1, 2))

    def is_identifying(self, fields: Ints) -> Bools:
        return np.asarray(self._is_identifying[fields])

    def is_literal(self, fields: Ints) -> Bools:
        return fields >= self._first_literal_field

    def is_incoming(self, fields: Ints) -> Bools:
        return np.asarray((fields < self._first_literal_field) & (fields % 2 == 1))

    def predicate_of(self, field: int) -> int:
        return field // 2 if field < self._first_literal_field else field - self._first_literal_field

    def shared(self, first: Ints, second: Ints) -> Found:
        """The facts of both, weighted by their rarity."""
        pairs, rows = spread(self._starts[first], np.minimum(np.diff(self._starts)[first], _MOST_FACTS))
        kept = find(self._keys, second[pairs] * self._fact_count + self._facts[rows]) >= 0
        pairs, rows = pairs[kept], rows[kept]
        return Found(pairs, self._fields[rows], self._rarity[rows], self._values[rows])

    def conflicts(self, first: Ints, second: Ints, shared: Found) -> Found:
        """The fields in which both have values but share none, weighted by how seldom one entity has several."""
        pairs, fields, values, is_common = self._fields_of(first, second)
        agreed = distinct(shared.pairs * self._width + shared.fields)
        kept = is_common & (find(agreed, pairs * self._width + fields) < 0)
        weights = np.maximum(_surprise(self._single_share[fields]) + np.log(1 - _SINGLE_BY_CHANCE), 0)
        kept &= weights > 0
        return Found(pairs[kept], fields[kept], weights[kept], values[kept])

    def gaps_filled(self, first: Ints, second: Ints) -> Found:
        """The first's fields that the second lacks, weighted by how usual they are for the first's kind."""
        pairs, fields, values, is_common = self._fields_of(first, second)
        pairs, fields = pairs[~is_common], fields[~is_common]
        kinds = self._kinds[first[pairs]]
        shares = (self._holders_in(kinds, fields) - 1) / self._kind_sizes[kinds]
        return Found(pairs, fields, _surprise(shares), values[~is_common])

    def unusual_share(self, first: Ints, second: Ints) -> Floats:
        """Of the first's fields, those that no entity of the second's kind has."""
        pairs, fields, _, _ = self._fields_of(first, second)
        is_unusual = self._holders_in(self._kinds[second[pairs]], fields) == 0
        return np.bincount(pairs, is_unusual, len(first)) / np.maximum(np.bincount(pairs, minlength=len(first)), 1)

    def value_in(self, entity: int, field: int) -> int:
        return int(self._slot_values[self._slots.searchsorted(entity * self._width + field)])

    def _fields_of(self, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints, Bools]:
        """A row for each field of the first: the pair, the field, a value, and whether the second has it too."""
        pairs, rows = spread(self._slot_starts[first], np.diff(self._slot_starts)[first])
        fields = self._slot_fields[rows]
        return pairs, fields, self._slot_values[rows], find(self._slots, second[pairs] * self._width + fields) >= 0

    def _holders_in(self, kinds: Ints, fields: Ints) -> Ints:
        places = find(self._kind_fields, kinds * self._width + fields)
        return np.where(places >= 0, self._kind_holders[places], 0)


def _surprise(shares: Floats) -> Floats:
    """At an exception to a habit that this share follows."""
    return np.asarray(-np.log(1 - np.minimum(shares, _SUREST)))
