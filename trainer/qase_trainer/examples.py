"""The adapter's training examples: candidate links, and whether each was held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, chunks
from qase_sparql.deadline import Deadline
from qase_sparql.models.calibration import SINGLY, WITH_SLOT
from qase_sparql.models.candidates import Candidates
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.parallel import in_parallel
from qase_sparql.store.adjacency import Adjacency
from qase_trainer.folds import Fold

_NEGATIVES_A_POSITIVE = 14
_LOOKALIKES_A_POSITIVE = 5
_FEWEST_NEGATIVES = 200


@dataclass(frozen=True)
class Examples:
    links: Ints
    features: Floats
    ways: Ints  # SINGLY, WITH_SLOT, or -1 if it was not held out
    weights: Floats  # how many candidates each row stands for

    @property
    def held_out(self) -> Bools:
        return self.ways >= 0

    def about(self, way: int) -> Ints:
        """The rows that were held out in this way, or not at all."""
        return np.flatnonzero((self.ways == way) | ~self.held_out)

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            np.concatenate([part.links for part in parts]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.ways for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )


def gather_examples(
    evidence: Evidence, fold: Fold, seed: int, deadline: Deadline, advance: Callable[[], None]
) -> tuple[list[Examples], Ints]:
    """Examples from every plausible slot, not only those that lost a link: most have lost none.

    Also gives how many links of each predicate were held out singly, or 0 where time ran out.
    """
    graph = evidence.graph
    answers = {
        way: Adjacency(links, graph.entity_count, graph.link_predicate_count)
        for way, links in ((SINGLY, fold.held_out), (WITH_SLOT, fold.held_out_slots))
    }
    counts = np.bincount(fold.held_out[:, 1], minlength=graph.link_predicate_count)
    surveyed = np.zeros_like(counts)

    def gather(predicate: int) -> Examples | None:
        if deadline.passed:
            return None
        candidates = Candidates(evidence, predicate)
        links = candidates.links
        ways = np.full(len(links), -1)
        for way, hidden in answers.items():
            ways[hidden.contains(links[:, 0], 2 * predicate, links[:, 2])] = way
        size = _FEWEST_NEGATIVES + _NEGATIVES_A_POSITIVE * int(counts[predicate])
        chances = np.where(ways >= 0, 1, _sampling_chances(candidates.promise, size))
        random = np.random.default_rng([seed, predicate])
        if (chances < 1).any() and (ways >= 0).any():
            pilot = np.flatnonzero(random.random(len(links)) < chances)
            chances = np.maximum(chances, _lookalike_chances(candidates, pilot, ways >= 0))
        taken = random.random(len(links)) < chances
        surveyed[predicate] = counts[predicate]
        advance()
        weights = (1 / chances[taken]).astype(np.float32)
        return Examples(links[taken], candidates.features(links[taken]), ways[taken], weights)

    return list(filter(None, in_parallel(gather, np.argsort(-counts, kind="stable").tolist()))), surveyed


def _lookalike_chances(candidates: Candidates, pilot: Ints, held_out: Bools) -> Floats:
    """1 for the candidates that a linear fit takes for held-out links, falling with their rank.

    The truly missing links are among them, and to count those wrongly would skew every score.
    """
    features = candidates.features(candidates.links[pilot]).astype(np.float64)
    spread = features.std(axis=0) + 0.05
    features = (features - features.mean(axis=0)) / spread
    ridge = features.T @ features + 10 * np.eye(features.shape[1])
    direction = (np.linalg.solve(ridge, features.T @ held_out[pilot]) / spread).astype(np.float32)
    likeness = np.concatenate([candidates.features(some) @ direction for some in chunks(candidates.links)])
    ranks = np.empty(len(likeness))
    ranks[np.argsort(-likeness)] = np.arange(1, len(likeness) + 1)
    return np.asarray(np.minimum((_LOOKALIKES_A_POSITIVE * held_out.sum() / ranks) ** 2, 1))


def _sampling_chances(promise: Floats, size: int) -> Floats:
    """About `size` in all, and highest for the candidates that are hardest to tell from true links."""
    hardness = promise**2 + 0.003
    chances = np.ones(len(promise))
    if len(promise) > size:
        for _ in range(5):
            hardness = hardness * size / np.minimum(hardness, 1).sum()
        chances = np.minimum(hardness, 1)
    return chances
