"""Queries as trees of integers: anchors at the leaves, and the target at the root."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Ints

ANCHOR, ALL_OF, ANY_OF = range(3)
SAME = -1  # the relation of an edge that only groups
FAMILIES = 18


@dataclass(frozen=True)
class Shape:
    """Node 0 is the target. Each other node has one edge, to a parent with a lower number."""

    kinds: tuple[int, ...]
    parents: tuple[int, ...]

    @cached_property
    def depth(self) -> int:
        depths = [0]
        for parent in self.parents[1:]:
            depths.append(depths[parent] + 1)
        return max(depths)

    @cached_property
    def family(self) -> int:
        """Shapes of one family share an aperture."""
        return (min(self.depth, 3) - 1) * 6 + (min(self.kinds.count(ANCHOR), 3) - 1) * 2 + (ANY_OF in self.kinds)

    def children(self, node: int) -> list[int]:
        return [child for child, parent in enumerate(self.parents) if parent == node]


@dataclass(frozen=True)
class Queries:
    """Queries of one shape."""

    shape: Shape
    entities: Ints  # [queries, nodes]; read only at the anchors
    relations: Ints  # [queries, nodes]: from each node to its parent

    def __len__(self) -> int:
        return len(self.entities)

    def take(self, rows: Ints | slice) -> "Queries":
        return Queries(self.shape, self.entities[rows], self.relations[rows])

    @property
    def last_relations(self) -> Ints:
        """For each query, a relation that leads into the target."""
        nearest = np.argmax(self.relations[:, 1:] != SAME, axis=1) + 1
        return np.asarray(self.relations[np.arange(len(self)), nearest])
