"""How near two entities are in the graph, whatever the predicates of the links between them."""

import numpy as np
from scipy import sparse

from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, rank_in_group
from qase_sparql.graph.graph import Graph

_MOST_NEIGHBOURS = 16  # of an entity, the least linked


class Nearness:
    """A path counts for less the more links the entities on it have."""

    def __init__(self, graph: Graph, links: Ints) -> None:
        self._count = count = graph.entity_count
        subjects, _, objects = links.T
        self._keys = distinct(np.append(subjects * count + objects, objects * count + subjects))
        sources, targets = np.divmod(self._keys, max(count, 1))
        self.degrees = np.bincount(sources, minlength=count)
        weights = 1 / np.sqrt(self.degrees[targets])
        kept = rank_in_group(sources, weights) < _MOST_NEIGHBOURS
        self._steps = sparse.csr_array((weights[kept], (sources[kept], targets[kept])), shape=(count, count))

    def are_linked(self, first: Ints, second: Ints) -> Bools:
        return find(self._keys, first * self._count + second) >= 0

    def common_neighbours(self, first: int, second: int) -> Ints:
        """Among the least linked of each."""
        return np.intersect1d(self._steps[[first]].indices, self._steps[[second]].indices).astype(np.int64)

    def by_paths(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """The weight of the paths of two links, and of those of three or four."""
        near, other_near = self._steps[first], self._steps[second]
        common = near.multiply(other_near)
        # A longer path through a common neighbour would only count that one again.
        near, other_near = (each - each.multiply(common > 0) for each in (near, other_near))
        far, other_far = (each + each @ self._steps for each in (near, other_near))
        return common.sum(axis=1), far.multiply(other_far).sum(axis=1)
