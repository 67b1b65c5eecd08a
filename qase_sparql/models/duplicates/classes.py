"""Whether two entities' classes could be those of one thing."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, find, matches, rank_in_group, scramble
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import SUBCLASS
from qase_sparql.store.terms import RDF_TYPE

_MOST_CLASSES = 6  # of an entity, the rarest
_GO_TOGETHER = 0.1  # the share of the smaller class's members that are in the other too


class Classes:
    """Two classes go together if they often have the same members, or one is a subclass of the other."""

    def __init__(self, graph: Graph) -> None:
        self._count = count = max(graph.entity_count, 1)
        members, _, classes = graph.links_of(graph.link_predicate_ids.get(RDF_TYPE, -1)).T
        sizes = np.bincount(classes)
        kept = rank_in_group(members, 1 / sizes[classes]) < _MOST_CLASSES
        self._members, self._classes = members[kept], classes[kept]
        self._keys = self._members * count + self._classes

        rows, others = matches(self._members, self._members)
        keys, both = np.unique(self._classes[rows] * count + self._classes[others], return_counts=True)
        often = keys[both >= _GO_TOGETHER * np.minimum(sizes[keys // count], sizes[keys % count])]
        narrow, _, broad = graph.links_of(graph.link_predicate_ids.get(SUBCLASS, -1)).T
        self._together = np.sort(np.concatenate([often, narrow * count + broad, broad * count + narrow]))

        sums = np.zeros(graph.entity_count, np.int64)
        np.add.at(sums, self._members, scramble(self._classes))
        self._has_any = np.bincount(members, minlength=graph.entity_count) > 0
        self.kinds: Ints = np.unique(sums, return_inverse=True)[1]  # one for each set of classes

    def differ(self, first: Ints, second: Ints) -> Bools:
        """Not if one of them has no class."""
        return np.asarray((self.kinds[first] != self.kinds[second]) & self._has_any[first] & self._has_any[second])

    def only_of_first(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """A row for each class of the first that the second lacks: the pair's index, and the class."""
        pairs, rows = matches(self._members, first)
        kept = find(self._keys, second[pairs] * self._count + self._classes[rows]) < 0
        return pairs[kept], self._classes[rows[kept]]

    def clash(self, first: Ints, second: Ints) -> Floats:
        """Of the classes that only one has, the share of the pairs that do not go together."""
        (pairs, own), (other_pairs, other) = self.only_of_first(first, second), self.only_of_first(second, first)
        rows, other_rows = matches(other_pairs, pairs)
        clashes = find(self._together, own[rows] * self._count + other[other_rows]) < 0
        compared = np.bincount(pairs[rows], minlength=len(first))
        return np.asarray(np.bincount(pairs[rows], clashes, len(first)) / np.maximum(compared, 1))
