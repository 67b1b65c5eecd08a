import numpy as np
import pytest

from qase_trainer.scorer.missing import Ranking, single_ratio


@pytest.mark.parametrize(("misses_a_hit", "expected"), [(4, 4), (500, 1)])
def test_a_plateau_at_the_level_of_chance_is_no_sign_of_loss(misses_a_hit, expected):
    hits = np.tile([False] * misses_a_hit + [True], 400)
    ratio = single_ratio(Ranking.of(-np.arange(len(hits), dtype=float), hits, np.ones(len(hits))), 400, 0.1)
    assert ratio == pytest.approx(expected, rel=0.05)
