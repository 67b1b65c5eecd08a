"""Links indexed from both ends.

A *relation* is a predicate with a direction: 2p runs from subject to object, and 2p + 1 back.
A *slot* is an entity with a relation: the question (source, relation, ?).
"""

import numpy as np

from qase_sparql.arrays import Bools, Ints, find, spread

_MOST_DENSE_SLOTS = 1 << 24


def both_ways(links: Ints) -> Ints:
    """(subject, predicate, object) rows as (source, relation, target) rows, the inverses second."""
    subjects, predicates, objects = links.T
    forward = np.column_stack([subjects, 2 * predicates, objects])
    return np.concatenate([forward, np.column_stack([objects, 2 * predicates + 1, subjects])])


class Adjacency:
    def __init__(self, links: Ints, node_count: int, predicate_count: int) -> None:
        self.node_count = node_count
        self.relation_count = 2 * predicate_count
        sources, relations, targets = both_ways(links).T
        keys = self._key(sources, relations, targets)
        order = np.argsort(keys)
        self._keys = keys[order]
        self._slots = self._keys // max(node_count, 1)
        self.sources, self.relations, self.targets = sources[order], relations[order], targets[order]
        # A direct table is five times faster than bisection, where it fits.
        slot_count = self.relation_count * node_count
        self._offsets: Ints | None = None
        if slot_count <= _MOST_DENSE_SLOTS:
            self._offsets = np.zeros(slot_count + 1, dtype=np.int64)
            np.cumsum(np.bincount(self._slots, minlength=slot_count), out=self._offsets[1:])

    def _key(self, sources: Ints, relations: Ints | int, targets: Ints) -> Ints:
        return (relations * self.node_count + sources) * self.node_count + targets

    def spans(self, sources: Ints, relations: Ints | int) -> tuple[Ints, Ints]:
        """Where each slot's links start, and how many there are."""
        slots = relations * self.node_count + sources
        if self._offsets is None:
            starts = np.searchsorted(self._slots, slots)
            return starts, np.searchsorted(self._slots, slots, side="right") - starts
        starts = self._offsets[slots]
        return starts, self._offsets[slots + 1] - starts

    def degrees(self, sources: Ints, relations: Ints | int) -> Ints:
        return self.spans(sources, relations)[1]

    def follow(self, sources: Ints, relations: Ints | int) -> tuple[Ints, Ints]:
        """Every link out of these slots, as (index of the slot, target)."""
        owners, positions = spread(*self.spans(sources, relations))
        return owners, self.targets[positions]

    def find(self, sources: Ints, relations: Ints | int, targets: Ints) -> Ints:
        return find(self._keys, self._key(sources, relations, targets))

    def contains(self, sources: Ints, relations: Ints | int, targets: Ints) -> Bools:
        return self.find(sources, relations, targets) >= 0

    def of_relation(self, relation: int) -> slice:
        start, stop = np.searchsorted(self.relations, [relation, relation + 1])
        return slice(int(start), int(stop))
