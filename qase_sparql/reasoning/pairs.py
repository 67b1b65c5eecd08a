"""Sets of pairs of terms, which are all that the reasoner computes with."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
lazy from scipy import sparse  # slow to import, and few queries need it
lazy from scipy.sparse.csgraph import connected_components

from qase_sparql.arrays import Bools, Ints, distinct, find, run_starts, spread

STRIDE = 1 << 31
NO_LIMIT = 1 << 62


class TooManyPairsError(Exception):
    """A step would make more pairs than its caller allows."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Distinct pairs (source, target), in order."""

    keys: Ints

    @classmethod
    def of(cls, sources: Ints, targets: Ints) -> Pairs:
        return cls(distinct(sources * STRIDE + targets))

    @classmethod
    def union(cls, parts: Iterable[Pairs]) -> Pairs:
        filled = [part for part in parts if len(part)]
        if len(filled) < 2:
            return filled[0] if filled else NO_PAIRS
        return cls(distinct(np.concatenate([part.keys for part in filled])))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def sources(self) -> Ints:
        return self.keys // STRIDE

    @cached_property
    def targets(self) -> Ints:
        return self.keys % STRIDE

    @cached_property
    def reversed(self) -> Pairs:
        return Pairs.of(self.targets, self.sources)

    def as_list(self) -> list[tuple[int, int]]:
        return list(zip(self.sources.tolist(), self.targets.tolist(), strict=True))

    def only(self, rows: Bools) -> Pairs:
        return Pairs(self.keys[rows])

    def without(self, other: Pairs) -> Pairs:
        return self.only(find(other.keys, self.keys) < 0)

    def contains(self, sources: Ints, targets: Ints) -> Bools:
        return find(self.keys, sources * STRIDE + targets) >= 0

    def has(self, source: int, target: int) -> bool:
        return bool(self.contains(np.array([source]), np.array([target]))[0])

    def targets_of(self, source: int) -> list[int]:
        keys = self.keys.data  # bisecting it takes a tenth of the time of an array operation
        return list(
            self.targets[bisect_left(keys, source * STRIDE) : bisect_left(keys, (source + 1) * STRIDE)].tolist()
        )

    def as_links(self, predicate: int) -> Ints:
        return np.column_stack([self.sources, np.full(len(self), predicate), self.targets])

    def then(self, other: Pairs, most: int = NO_LIMIT) -> Pairs:
        """(a, c) for each (a, b) of these and (b, c) of the other."""
        starts = other.sources.searchsorted(self.targets)
        counts = other.sources.searchsorted(self.targets, side="right") - starts
        if counts.sum() > most:
            raise TooManyPairsError
        rows, positions = spread(starts, counts)
        return Pairs.of(self.sources[rows], other.targets[positions])

    @cached_property
    def successors(self) -> dict[int, list[int]]:
        starts, targets = run_starts(self.sources), self.targets.tolist()
        bounds = [*starts.tolist(), len(targets)]
        return {node: targets[bounds[row] : bounds[row + 1]] for row, node in enumerate(self.sources[starts].tolist())}

    def reach(self, start: int) -> dict[int, int]:
        """The nodes that one or more steps lead to, each with the node before it on a shortest path.

        In plain Python, whose cost does not depend on the depth, as that of one array operation a level would.
        """
        before: dict[int, int] = {}
        queue, successors = [start], self.successors
        for node in queue:  # the list grows as it is read
            for other in successors.get(node, ()):
                if other not in before:
                    before[other] = node
                    queue.append(other)
        return before

    def closure_from(self, starts: Ints, most: int = NO_LIMIT) -> Pairs:
        """Each start with all that it reaches."""
        starts, reached = starts[find(self.sources, starts) >= 0], list[list[int]]()
        for start in starts.tolist():
            reached.append(list(self.reach(start)))
            if (most := most - len(reached[-1])) < 0:
                raise TooManyPairsError
        counts = np.fromiter(map(len, reached), np.int64)
        return Pairs.of(np.repeat(starts, counts), np.fromiter(chain.from_iterable(reached), np.int64))

    @cached_property
    def components(self) -> Ints:
        """For each node up to the highest, a number that it shares with those that are on a cycle with it."""
        size = int(max(self.sources.max(initial=0), self.targets.max(initial=0))) + 1
        matrix = sparse.csr_array((np.ones(len(self), np.int8), (self.sources, self.targets)), shape=(size, size))
        return np.asarray(connected_components(matrix, connection="strong")[1], np.int64)

    @cached_property
    def on_cycles(self) -> Pairs:
        return self.only(self.components[self.sources] == self.components[self.targets]) if len(self) else self


NO_PAIRS = Pairs(np.empty(0, np.int64))


def path_to(goal: int, start: int, before: dict[int, int]) -> list[int]:
    """The nodes from the start to the goal, by the result of `Pairs.reach`."""
    nodes = [goal, before[goal]]
    while nodes[-1] != start:
        nodes.append(before[nodes[-1]])
    return nodes[::-1]
