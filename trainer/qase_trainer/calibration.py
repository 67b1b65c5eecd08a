"""Making scores mean what they say, from examples that the adapter had not seen."""

import numpy as np
from scipy.optimize import isotonic_regression

from qase_sparql.arrays import Floats
from qase_sparql.models.calibration import Calibration
from qase_trainer.examples import Examples

_HITS_A_BAND = 25
_MOST_BANDS = 16
_DOUBT = 4  # imagined misses added to each band, so that weak evidence gives low scores
_SLOPE = 0.01
_PLATEAU = 0.75
_LEAST_RATIO = 0.25


def estimate_ratio(examples: Examples, logits: Floats, held_out_count: int) -> float:
    """How many links are truly missing for each one held out.

    If the top candidates are all true, then those that were not held out are the missing ones.
    """
    order = np.argsort(-logits, kind="stable")
    seen, hits = np.cumsum(examples.weights[order]), np.cumsum(examples.held_out[order])
    # The plateau reaches as far as the share is surest to be high, and at least over a fifth of the held-out.
    shares = hits / seen
    surely = shares - 4 * np.sqrt(shares * (1 - shares) / seen)
    least = min(int(np.searchsorted(seen, held_out_count / 5)), len(seen) - 1)
    top = least + int(np.argmax(surely[least:]))
    share = (hits[top] + 1) / (seen[top] + 2)
    ratio = max((1 - share) / share, _LEAST_RATIO)
    # Certain links show as a plateau. Without one, the misses are more likely false than missing.
    half = top // 2
    is_plateau = (
        hits[top] >= _HITS_A_BAND
        and (hits[top] - hits[half]) / (seen[top] - seen[half]) >= _PLATEAU * hits[half] / seen[half]
    )
    return float(ratio if is_plateau else min(ratio, 1))


def fit_calibration(examples: Examples, logits: Floats, ratios: Floats, thinning: float) -> Calibration:
    """Observed odds in bands of the logit, made to rise."""
    hit_logits = np.sort(logits[examples.held_out])
    count = int(np.clip(len(hit_logits) // _HITS_A_BAND, 1, _MOST_BANDS))
    edges = np.unique(hit_logits[np.arange(count) * len(hit_logits) // count])
    inside = logits >= edges[0]
    bands = np.searchsorted(edges, logits[inside], side="right") - 1
    seen, hits = np.bincount(bands, examples.weights[inside]), np.bincount(bands, examples.held_out[inside])
    middles = np.bincount(bands, logits[inside] * examples.held_out[inside]) / hits
    shares = isotonic_regression(hits / (seen + _DOUBT), weights=seen).x
    # A slight slope keeps the adapter's order where the observed odds are level.
    log_odds = np.log(shares / (1 - shares)) + _SLOPE * (middles - middles[-1])
    return Calibration(
        np.append(middles, middles[-1] + 10),
        np.append(log_odds, log_odds[-1] + 10 * _SLOPE),
        ratios,
        np.array([thinning]),
    )
