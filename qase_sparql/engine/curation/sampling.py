"""What a random sample says of the rest of a group, however the person who judges it decides when to stop."""

import numpy as np
from scipy.special import gammaln

from qase_sparql.arrays import Floats, Ints

CONFIDENCE = 0.95


def most_wrong(size: int, sampled: int, wrong: int) -> int:
    """An upper bound on the wrong links in the whole group, from a sample drawn without replacement.

    A count is ruled out once the sample is 20 times likelier under a mixture of the lower counts. For the true count
    that ratio is a martingale, so by Ville's inequality it *ever* gets there in at most 1 review of 20 (Waudby-Smith
    and Ramdas 2020). Half of the mixture is on "none is wrong", so that a clean sample can be short.
    """
    counts = np.arange(wrong, size - sampled + wrong + 1)
    likelihoods = _log_choose(size - sampled, counts - wrong) - _log_choose(size, counts)
    of_lower = np.append(-np.inf, np.logaddexp.accumulate(likelihoods)[:-1]) - np.log(np.maximum(counts, 1))
    mixture = np.logaddexp(of_lower, -np.inf if wrong else likelihoods[0]) - np.log(2)
    return int(counts[mixture - likelihoods < -np.log(1 - CONFIDENCE)].max())


def _log_choose(total: int, chosen: Ints) -> Floats:
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))
