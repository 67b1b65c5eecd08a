"""Making scores mean what they say, from examples that the adapter had not seen."""

import numpy as np
from scipy.optimize import isotonic_regression

from qase_sparql.arrays import Bools, Floats

_HITS_A_BAND = 25
_MOST_BANDS = 16
_DOUBT = 4  # imagined misses added to each band, so that weak evidence gives low scores
_SLOPE = 0.02  # keeps the adapter's order where the observed odds are level


def fit_odds(logits: Floats, hits: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Knots (logits, log odds): the odds observed in bands of the logit, made to rise."""
    hit_logits = np.sort(logits[hits])
    if not len(hit_logits):
        return np.arange(_MOST_BANDS + 1.0), np.full(_MOST_BANDS + 1, -50.0)
    count = int(np.clip(len(hit_logits) // _HITS_A_BAND, 1, _MOST_BANDS))
    edges = np.unique(hit_logits[np.arange(count) * len(hit_logits) // count])
    inside = logits >= edges[0]
    bands = np.searchsorted(edges, logits[inside], side="right") - 1
    seen, found = np.bincount(bands, weights[inside]), np.bincount(bands, hits[inside])
    middles = np.bincount(bands, logits[inside] * hits[inside]) / found
    shares = isotonic_regression(found / (seen + _DOUBT), weights=seen).x
    # Always as many knots, the spare ones carrying the slope on.
    knots = np.append(middles, middles[-1] + 10 * np.arange(1, _MOST_BANDS + 2 - len(middles)))
    return knots, np.interp(knots, middles, np.log(shares / (1 - shares))) + _SLOPE * (knots - middles[-1])
