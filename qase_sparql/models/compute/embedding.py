"""ComplEx embeddings with reciprocal relations (Trouillon et al. 2016; Lacroix et al. 2018).

score(s, r, t) = Re(sum(s * r * conj(t))). Real and imaginary parts alternate along a row, so the score
is a plain dot product, and joining the rows of several embeddings adds their scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, chunks
from qase_sparql.graph.adjacency import both_ways

# At the full median norm, a new entity's guesses are far too confident.
_NEWCOMER_NORM = 0.6
_PAIRS_IN_CACHE = 512


@dataclass(frozen=True)
class Embedding:
    """A vector for each entity, and for each predicate in each direction."""

    entities: Floats  # [entities, 2 * rank], float32
    relations: Floats  # [2 * predicates, 2 * rank]

    @property
    def tables(self) -> dict[str, Floats]:
        return {"entities": self.entities, "relations": self.relations}

    @classmethod
    def mean_of(cls, members: Sequence[Embedding]) -> Embedding:
        """The embedding whose score is the mean of the members' scores."""
        scale = np.float32(len(members) ** (-1 / 3))
        return cls(
            np.hstack([member.entities for member in members]) * scale,
            np.hstack([member.relations for member in members]) * scale,
        )

    def queries(self, sources: Ints, relations: Ints | int) -> Floats:
        """The vectors whose dot product with a target is its score."""
        return _product(self.entities[sources], self.relations[relations])

    @cached_property
    def _two_way_relations(self) -> Floats:
        forward = self.relations.view(np.complex64)
        return np.asarray((forward + forward[np.arange(len(forward)) ^ 1].conj()) / 2).view(np.float32)

    def two_way_queries(self, sources: Ints | int, relation: Ints | int) -> Floats:
        """As `queries`, for the mean of a link's scores from its two ends."""
        return _product(self.entities[sources], self._two_way_relations[relation])

    def two_way_scores(self, sources: Ints, relation: int, targets: Ints) -> Floats:
        if len(sources) > 64 and (sources == sources[0]).all():
            return np.asarray((self.entities @ self.two_way_queries(sources[:1], relation)[0])[targets])
        if len(targets) > 64 and (targets == targets[0]).all():
            return self.two_way_scores(targets, relation ^ 1, sources)
        return self._pair_scores(self.two_way_queries, sources, relation, targets)

    def scores(self, sources: Ints, relation: int, targets: Ints) -> Floats:
        return self._pair_scores(self.queries, sources, relation, targets)

    def _pair_scores(
        self, queries: Callable[[Ints, int], Floats], sources: Ints, relation: int, targets: Ints
    ) -> Floats:
        scores = np.empty(len(sources), dtype=np.float32)
        for start in range(0, len(sources), _PAIRS_IN_CACHE):
            part = slice(start, start + _PAIRS_IN_CACHE)
            scores[part] = np.einsum("ij,ij->i", queries(sources[part], relation), self.entities[targets[part]])
        return scores

    def with_newcomers(self, known: Bools, links: Ints) -> Embedding:
        """Places each entity that was not trained where its links to trained ones point."""
        sources, relations, targets = both_ways(links).T
        informative = np.flatnonzero(known[sources] & ~known[targets])
        placed, owners = np.unique(targets[informative], return_inverse=True)
        sums = np.zeros((len(placed), self.entities.shape[1]), np.float32)
        for rows in chunks(np.arange(len(owners))):
            np.add.at(sums, owners[rows], self.queries(sources[informative[rows]], relations[informative[rows]]))
        usual = np.median(np.linalg.norm(self.entities[known], axis=1)) if known.any() else 0.0
        sums *= _NEWCOMER_NORM * usual / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
        entities = self.entities * known[:, None]
        entities[placed] = sums
        return Embedding(entities, self.relations)


def _product(left: Floats, right: Floats) -> Floats:
    return (left.view(np.complex64) * right.view(np.complex64)).view(np.float32)
