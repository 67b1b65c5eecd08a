"""Drawing a sample of the candidates that were not hidden, with more of those that are hard to tell from hidden ones.

Links that are really missing are among the hardest. If few of those are drawn, the graph's loss is misjudged.
"""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints

_LEAST_HARDNESS = 0.003  # gives even a hopeless candidate some chance of being drawn
_SHRINKAGE = 0.3  # so that a few hits do not fit the discriminant to themselves alone
_FEWEST_HITS = 10


def draw_negatives(hardness: Floats, is_hit: Bools, size: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """The rows of all hits and of about `size` others, and how many candidates each stands for."""
    chances: Floats = np.ones(len(hardness))
    if len(hardness) > size:
        chances = hardness + _LEAST_HARDNESS
        for _ in range(5):
            chances = chances * size / np.minimum(chances, 1).sum()
    chances = np.where(is_hit, 1, np.minimum(chances, 1))
    rows = np.flatnonzero(random.random(len(chances)) < chances)
    return rows, (1 / chances[rows]).astype(np.float32)


def likeness_to_hits(features: Floats, is_hit: Bools) -> Floats:
    """From 1 down, by each row's rank along the linear discriminant of the hits."""
    if not is_hit.any():
        return np.ones(len(features))
    scaled = (features - features.mean(axis=0)) / (features.std(axis=0) + np.float32(0.1))
    spread = scaled.T @ scaled / len(scaled) + _SHRINKAGE * np.eye(scaled.shape[1], dtype=np.float32)
    ranks = np.argsort(np.argsort(-scaled @ np.linalg.solve(spread, scaled[is_hit].mean(axis=0)), kind="stable"))
    return np.asarray(1 / (1 + ranks / max(int(is_hit.sum()), _FEWEST_HITS)))
