"""Entities as sparse vectors, and the search for the most similar ones."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
lazy from scipy import sparse
lazy from sparse_dot_topn import sp_matmul_topn

from qase_sparql.arrays import Floats, Ints, chunks, rank_in_group
from qase_sparql.models.compute.effort import Effort

type _Matrix = sparse.csr_array[np.float32]  # named in a dataclass itself, it would import scipy at once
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
        kept = kept[rank_in_group(entities[kept], weights[kept]) < _MOST_FEATURES]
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

    def nearest(self, entities: Ints, pool: Ints, count: int, effort: Effort) -> Neighbours:
        if not len(entities) or not len(pool):
            return Neighbours(entities[:0], pool[:0], np.empty(0, np.float32))
        index = sparse.csr_matrix(self.matrix[pool].T)
        sizes = np.diff(index.indptr)
        if len(long := np.flatnonzero(np.repeat(sizes > effort.entities_a_feature, sizes))):
            features = np.repeat(np.arange(len(sizes)), sizes)[long]
            index.data[long[rank_in_group(features, index.data[long]) >= effort.entities_a_feature]] = 0
            index.eliminate_zeros()
        found = sp_matmul_topn(sparse.csr_matrix(self.matrix[entities]), index, count + 1, sort=True)
        return without_selves(np.repeat(entities, np.diff(found.indptr)), pool[found.indices], found.data)
