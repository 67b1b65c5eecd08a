"""Links indexed from both ends.

A *relation* is a predicate with a direction: 2p runs from subject to object, and 2p + 1 back.
A *slot* is an entity with a relation: the question (source, relation, ?).
"""

from functools import cached_property

import numpy as np
lazy from scipy import sparse  # slow to import, and only the cones need it

from qase_sparql.arrays import Bools, Ints, find, spread

_FEWEST_DIRECT_SLOTS = 1 << 24


def both_ways(links: Ints) -> Ints:
    """(subject, predicate, object) rows as (source, relation, target) rows, the inverses second."""
    subjects, predicates, objects = links.T
    forward = np.column_stack([subjects, 2 * predicates, objects])
    return np.concatenate([forward, np.column_stack([objects, 2 * predicates + 1, subjects])])


class Adjacency:
    """Every link in both directions, sorted by relation, source and target."""

    def __init__(self, links: Ints, node_count: int, predicate_count: int) -> None:
        self.node_count = node_count
        self.relation_count = 2 * predicate_count
        self._keys = np.sort(self._key(*both_ways(links).T))
        self._slots, self.targets = np.divmod(self._keys, max(node_count, 1))
        self.relations, self.sources = np.divmod(self._slots, max(node_count, 1))
        # A direct table is five times faster than bisection. It covers as many slots as are worth their memory.
        self._direct = min(self.relation_count * node_count, max(_FEWEST_DIRECT_SLOTS, 4 * len(self._keys)))
        direct = self._slots[: self._slots.searchsorted(self._direct)]
        places = np.arange(len(direct) + 1, dtype=np.min_scalar_type(-len(self._keys) - 2))
        self._offsets = np.repeat(places, np.diff(direct, prepend=-1, append=self._direct + 1))

    @cached_property
    def node_degrees(self) -> Ints:
        return np.bincount(self.sources, minlength=self.node_count)

    @cached_property
    def matrix(self) -> sparse.csr_array[np.float32]:
        """How many links join each pair of nodes, in either direction."""
        ones = np.ones(len(self.sources), np.float32)
        return sparse.csr_array((ones, (self.sources, self.targets)), shape=(self.node_count, self.node_count))

    def _key(self, sources: Ints, relations: Ints | int, targets: Ints) -> Ints:
        return (relations * self.node_count + sources) * self.node_count + targets

    def spans(self, sources: Ints, relations: Ints | int) -> tuple[Ints, Ints]:
        """Where each slot's links start, and how many there are."""
        slots = relations * self.node_count + sources
        near = np.minimum(slots, self._direct)
        starts, stops = (self._offsets[each].astype(np.int64) for each in (near, near + 1))
        if len(far := np.flatnonzero(slots >= self._direct)):
            starts[far], stops[far] = (self._slots.searchsorted(slots[far], side) for side in ("left", "right"))
        return starts, stops - starts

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
