"""The adapter's training examples: candidate links, and whether each was held out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, chunks, find
from qase_sparql.deadline import Deadline
from qase_sparql.models.calibration import SINGLY, WITH_SLOT
from qase_sparql.models.candidates import Candidates
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.parallel import ShareOut
from qase_trainer.folds import Fold

_NEGATIVES_A_POSITIVE = 14
_LOOKALIKES_A_POSITIVE = 5
_FEWEST_NEGATIVES = 200
_ENOUGH_HELD_OUT = 25_000
_ENOUGH_FOR_A_PREDICATE = 500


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


def gather_examples(
    evidence: Evidence, fold: Fold, seed: int, deadline: Deadline, advance: Callable[[], None], share_out: ShareOut
) -> tuple[list[Examples], Ints]:
    """Examples from every plausible slot, not only those that lost a link: most have lost none.

    Of a large graph it takes a sample. Also gives, for each predicate, how many of the links that were held out singly
    it looked for.
    """
    graph = evidence.graph
    counts = np.bincount(fold.held_out[:, 1], minlength=graph.link_predicate_count)
    shares = np.clip(
        _ENOUGH_FOR_A_PREDICATE / np.maximum(counts, 1), min(_ENOUGH_HELD_OUT / max(counts.sum(), 1), 1), 1
    )

    def gather(predicate: int) -> tuple[Examples | None, int]:
        if deadline.passed:
            return None, 0
        candidates = Candidates(evidence, predicate, share=shares[predicate])
        links, singly = candidates.links, fold.held_out[fold.held_out[:, 1] == predicate]
        ways, keys = np.full(len(links), -1), graph.link_keys(links)
        for way, hidden in ((SINGLY, singly), (WITH_SLOT, fold.held_out_slots[fold.held_out_slots[:, 1] == predicate])):
            ways[find(np.sort(graph.link_keys(hidden)), keys) >= 0] = way
        count = int(candidates.is_sampled(singly[:, 0], singly[:, 2]).sum())
        size = _FEWEST_NEGATIVES + _NEGATIVES_A_POSITIVE * count
        chances = np.where(ways >= 0, 1, _sampling_chances(candidates.promise, size))
        random = np.random.default_rng([seed, predicate])
        if (chances < 1).any() and (ways >= 0).any():
            pilot = np.flatnonzero(random.random(len(links)) < chances)
            chances = np.maximum(chances, _lookalike_chances(candidates, pilot, ways >= 0))
        taken = random.random(len(links)) < chances
        advance()
        weights = (1 / chances[taken]).astype(np.float32)
        return Examples(links[taken], candidates.features(links[taken]), ways[taken], weights), count

    by_size = np.argsort(-counts, kind="stable")
    found = share_out(gather, by_size.tolist())
    counts[by_size] = [count for _, count in found]
    return [examples for examples, _ in found if examples], counts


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
