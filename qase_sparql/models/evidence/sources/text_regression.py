"""Evidence for newcomers from a ridge regression on their look-alikes.

A plain vote only adds look-alikes up. Here the newcomer's text is written as a weighted sum of theirs, and the same
weights are given to their values. So ten near-copies count as one, and a look-alike whose other words are wrong
counts against its values. How much of the text the sum explains tells whether anything like the newcomer is known.
"""

from abc import abstractmethod

import numpy as np

from qase_sparql.arrays import Floats, Ints, find, or_zero, run_starts
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, SlotEvidence
from qase_sparql.models.evidence.sources.similar_entities import nearest_voters
from qase_sparql.models.evidence.view import Slots
from qase_sparql.models.text.vectors import Neighbours, Vectors

_RIDGE = 0.5  # beside a text's similarity to itself, which is 1
_SCALE = 3  # brings a vote to about the spread of the other features


class RegressionSource(EvidenceSource):
    """It proposes no candidates, and gives no reasons: the plain votes of the same look-alikes do both."""

    serves_placed = False
    feature_names = ("vote", "log_vote", "below_best", "best", "explained")

    @property
    @abstractmethod
    def vectors(self) -> Vectors: ...

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _FittedVotes(self.vectors, slots, nearest_voters(self.vectors, slots, self.view.effort))


class TextRegression(RegressionSource):
    """By words and by the spelling of names together."""

    name = "text_regression"

    @property
    def vectors(self) -> Vectors:
        return self.view.text.documents.text_vectors


class _FittedVotes(SlotEvidence):
    """For each pair, the sum of the weights of the voters that link to its target."""

    def __init__(self, vectors: Vectors, slots: Slots, voters: Neighbours) -> None:
        self._slots, count = slots, len(slots.sources)
        weights = ridge_weights(vectors, voters)
        self._explained = np.bincount(slots.rows[voters.entities], weights * voters.similarities, count)
        rows, targets = slots.graph.adjacency.follow(voters.others, slots.relation)
        is_open = slots.is_open(voters.entities[rows], targets)
        rows, targets = rows[is_open], targets[is_open]
        self._pairs, pair_of = np.unique(slots.keys(voters.entities[rows], targets), return_inverse=True)
        self._votes = np.bincount(pair_of, weights[rows], len(self._pairs)).astype(float)
        self._best = slots.highest(self._pairs // slots.graph.entity_count, self._votes)

    def features(self, sources: Ints, targets: Ints) -> Features:
        slots = self._slots.rows[sources]
        votes = _SCALE * or_zero(self._votes, find(self._pairs, self._slots.keys(sources, targets)))
        return {
            "vote": votes,
            "log_vote": np.arcsinh(10 * votes),
            "below_best": votes - _SCALE * self._best[slots],
            "best": _SCALE * self._best[slots],
            "explained": _SCALE * self._explained[slots],
        }


def ridge_weights(vectors: Vectors, voters: Neighbours) -> Floats:
    """For each voter, its weight in the sum that comes closest to its entity's vector."""
    starts = run_starts(voters.entities)
    sizes, weights = np.diff(starts, append=len(voters.entities)), np.zeros(len(voters.entities))
    for size in np.unique(sizes).tolist():
        first, second = np.triu_indices(size, 1)
        own = starts[sizes == size]
        for some in np.array_split(own, len(own) // 4096 + 1):
            rows = some[:, None] + np.arange(size)  # [entities, voters]
            gram = np.tile((1 + _RIDGE) * np.eye(size, dtype=np.float32), (len(rows), 1, 1))
            members = voters.others[rows]
            gram[:, first, second] = gram[:, second, first] = _between(vectors, members[:, first], members[:, second])
            weights[rows] = np.linalg.solve(gram, voters.similarities[rows, None])[..., 0]
    return weights


def _between(vectors: Vectors, entities: Ints, others: Ints) -> Floats:
    """Entities share many of their look-alikes, so each pair is compared only once."""
    stride = int(max(entities.max(initial=0), others.max(initial=0))) + 1
    keys = np.minimum(entities, others) * stride + np.maximum(entities, others)
    pairs, pair_of = np.unique(keys, return_inverse=True)
    return np.asarray(vectors.between(*np.divmod(pairs, stride))[pair_of.reshape(keys.shape)])
