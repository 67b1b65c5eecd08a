"""Entities as sparse vectors, and the search for the most similar ones."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse
lazy from sparse_dot_topn import sp_matmul_topn

from qase_sparql.arrays import Floats, Ints, chunks, rank_in_group, spread
from qase_sparql.models.compute.effort import Effort
from qase_sparql.once import shared_property

type _Matrix = sparse.csr_array[np.float32]  # named in a dataclass itself, it would import scipy at once
_ROWS_AT_ONCE = 128
_MOST_FEATURES = 96  # of an entity, the heaviest


class Neighbours(NamedTuple):
    """For each of some entities, the most similar others, in the order of entity and then falling similarity."""

    entities: Ints
    others: Ints
    similarities: Floats


class Vectors(Protocol):
    """A vector of length 1 for each entity, or of length 0 for one that has nothing to go by."""

    def nearest(self, entities: Ints, pool: Ints, count: int, effort: Effort) -> Neighbours:
        """Among the pool, never the entity itself."""

    def between(self, entities: Ints, others: Ints) -> Floats:
        """The similarity of each pair."""


def without_selves(entities: Ints, others: Ints, similarities: Floats) -> Neighbours:
    kept = (entities != others) & (similarities > 0)
    return Neighbours(entities[kept], others[kept], similarities[kept])


def rarity(holders: Ints, entity_count: int) -> Floats:
    """Inverse document frequency. The graph's size is rounded, so that one more entity changes no weight."""
    return np.asarray(np.log(1 + 2 ** math.ceil(math.log2(entity_count + 1)) / np.maximum(holders, 1)), np.float32)


@dataclass(frozen=True)
class SparseVectors:
    """Searched through an inverted index, in which a common feature lists only the entities that it weighs most in."""

    matrix: _Matrix

    @classmethod
    def tf_idf(cls, entities: Ints, features: Ints, entity_count: int) -> SparseVectors:
        """From a row for each time that an entity has a feature."""
        kinds, features = np.unique(features, return_inverse=True)
        width = max(len(kinds), 1)
        keys, counts = np.unique(entities * width + features, return_counts=True)
        entities, features = np.divmod(keys, width)
        holders = np.bincount(features)
        weights = (1 + np.log(counts)) * rarity(holders, entity_count)[features]
        weights /= np.sqrt(np.bincount(entities, weights**2))[entities]
        # A feature of one entity alone joins it to none, but still counts towards its length.
        kept = np.flatnonzero(holders[features] > 1)
        crowded = np.flatnonzero(np.bincount(entities[kept])[entities[kept]] > _MOST_FEATURES)
        kept = np.delete(
            kept, crowded[rank_in_group(entities[kept[crowded]], weights[kept[crowded]]) >= _MOST_FEATURES]
        )
        places = entities[kept].astype(np.int32), features[kept].astype(np.int32)
        return cls(sparse.csr_array((weights[kept].astype(np.float32), places), shape=(entity_count, width)))

    def beside(self, other: SparseVectors) -> SparseVectors:
        """Vectors whose similarity is the mean of the two."""
        return SparseVectors(sparse.hstack([self.matrix, other.matrix], format="csr") * np.float32(0.5**0.5))

    def between(self, entities: Ints, others: Ints) -> Floats:
        parts: list[Floats] = [
            self.matrix[entities[rows]].multiply(self.matrix[others[rows]]).sum(axis=1)
            for rows in chunks(np.arange(len(others)))
        ]
        return np.concatenate([np.empty(0, np.float32), *parts])

    @shared_property
    def _holders(self) -> tuple[Ints, NDArray[np.int32], Floats]:
        """Where each feature starts; then its entities and their weights, the heaviest first."""
        by_feature = self.matrix.tocsc()
        features = np.repeat(np.arange(by_feature.shape[1]), np.diff(by_feature.indptr))
        # The bits of a positive float are in its order, so one sort of integers does for both.
        order = np.argsort((features << 32) - by_feature.data.astype(np.float32).view(np.int32), kind="stable")
        return by_feature.indptr.astype(np.int64), by_feature.indices[order], by_feature.data[order]

    def nearest(self, entities: Ints, pool: Ints, count: int, effort: Effort) -> Neighbours:
        """It reads only the holders of these entities' own features."""
        if not len(entities) or not len(pool):
            return Neighbours(entities[:0], pool[:0], np.empty(0, np.float32))
        (starts, holders, weights), asked = self._holders, self.matrix[entities]
        features, columns = np.unique(asked.indices, return_inverse=True)
        owners, positions = spread(starts[features], starts[features + 1] - starts[features])
        places = np.full(self.matrix.shape[0], -1, np.int32)
        places[pool] = np.arange(len(pool))
        in_pool = np.flatnonzero((places := places[holders[positions]]) >= 0)
        sizes = np.bincount(owners[in_pool], minlength=len(features))
        kept_sizes = np.minimum(sizes, effort.entities_a_feature)
        kept = in_pool[spread(np.cumsum(sizes) - sizes, kept_sizes)[1]]
        bounds = np.append(0, np.cumsum(kept_sizes)).astype(np.int32)
        index = sparse.csr_matrix((weights[positions[kept]], places[kept], bounds), (len(features), len(pool)))
        index.sort_indices()  # which decides among equally similar ones
        own = sparse.csr_matrix((asked.data, columns.astype(np.int32), asked.indptr), (len(entities), len(features)))
        # In parts, since it holds Python's lock, and a server's queries must get their turn.
        parts = (own[start : start + _ROWS_AT_ONCE] for start in range(0, len(entities), _ROWS_AT_ONCE))
        found = [sp_matmul_topn(part, index, count + 1, sort=True) for part in parts]
        sizes, others, similarities = (
            np.concatenate(column)
            for column in zip(*((np.diff(each.indptr), each.indices, each.data) for each in found), strict=True)
        )
        return without_selves(np.repeat(entities, sizes), pool[others], similarities)
