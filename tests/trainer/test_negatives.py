"""The sample of candidates that the adapter learns from, and the correction of one predicate's odds."""

import numpy as np
import pytest

from qase_trainer.scorer.calibration import odds_correction
from qase_trainer.scorer.negatives import draw_negatives, likeness_to_hits


@pytest.mark.parametrize("seed", range(5))
def test_the_sample_stands_for_all_and_holds_the_misses_that_look_like_hits(seed):
    random = np.random.default_rng(seed)
    features, rows = random.normal(size=(20_000, 30)).astype(np.float32), np.arange(20_000)
    features[:100, :3] += 4  # fifty hits, and fifty missing links like them
    drawn, weights = draw_negatives(likeness_to_hits(features, rows < 50), rows < 50, 1000, random)
    assert (len(drawn), weights.sum()) == (pytest.approx(1000, rel=0.15), pytest.approx(20_000, rel=0.2))
    assert (drawn[:100].tolist(), weights[:100].max() < 1.1) == (list(range(100)), True)


@pytest.mark.parametrize("truth", [0.5, 1, 2])
def test_a_predicates_odds_are_brought_to_those_that_it_shows(truth):
    random = np.random.default_rng(0)
    odds = random.uniform(0.01, 1, 20_000)
    hits = random.random(len(odds)) < truth * odds / (1 + truth * odds)
    assert odds_correction(odds, hits, np.ones(len(odds)), 1) == pytest.approx(truth, rel=0.06)
    assert odds_correction(odds[:5], hits[:5], np.ones(5), 1) == pytest.approx(1, abs=0.15)
