"""From the adapter's logit to a score: the chance that a link is true."""

from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Floats, Ints

_BEND_FROM = 0.75
_HIGHEST = 0.99


@dataclass(frozen=True)
class Calibration:
    """The adapter learns the odds that a candidate was held out.

    Links that are truly missing count against those odds. If there are k of them for each one held out,
    the chance that a candidate is truly missing is k times the odds.
    """

    logits: Floats  # rising
    log_odds: Floats  # observed at those logits, on examples that the adapter had not seen
    ratios: Floats  # k, for each predicate
    thinning: Floats  # one number: see `Evidence`

    def scores(self, logits: Floats, predicate: Ints | int) -> Floats:
        below = np.minimum(logits - self.logits[0], 0)
        odds = np.exp(np.interp(logits, self.logits, self.log_odds) + below)
        return bend(self.ratios[predicate] * odds).astype(np.float32)


def bend(chances: Floats) -> Floats:
    """Leaves low chances alone, and brings the others smoothly below 1."""
    room = _HIGHEST - _BEND_FROM
    excess = np.maximum(chances - _BEND_FROM, 0) / room
    return np.asarray(np.minimum(chances, _BEND_FROM) + room * excess / np.sqrt(1 + excess**2))
