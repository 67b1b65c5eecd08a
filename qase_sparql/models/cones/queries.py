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

    def take(self, rows: Ints | slice) -> Queries:
        return Queries(self.shape, self.entities[rows], self.relations[rows])

    @property
    def branches(self) -> list[int]:
        """The nodes whose edge is a link into the target, past any edges that only group."""
        groups, found = [0], list[int]()
        for node, parent in enumerate(self.shape.parents):
            if parent in groups:
                (groups if (self.relations[:1, node] == SAME).any() else found).append(node)
        return found

    def subtree(self, root: int) -> Queries:
        """The queries whose target is this node."""
        nodes = [root]
        for node in nodes:  # the list grows as it is read
            nodes += self.shape.children(node)
        parents = (-1, *(nodes.index(self.shape.parents[node]) for node in nodes[1:]))
        shape = Shape(tuple(self.shape.kinds[node] for node in nodes), parents)
        return Queries(shape, self.entities[:, nodes], self.relations[:, nodes])

    def branch(self, node: int) -> Queries:
        """The queries that reach the target through this node alone."""
        tree = self.subtree(node)
        shape = Shape((ALL_OF, *tree.shape.kinds), (-1, *(parent + 1 for parent in tree.shape.parents)))
        return Queries(shape, *(np.pad(columns, ((0, 0), (1, 0))) for columns in (tree.entities, tree.relations)))
