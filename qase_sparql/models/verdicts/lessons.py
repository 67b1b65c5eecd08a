"""What judged links say of the unjudged ones that share their grounds.

Each group of links with something in common, such as a rule, has a factor by which its odds are off. That factor
is taken to be near 1 at first, so a few verdicts move a score a little, and many move it to what they show.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, row_keys
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
from qase_sparql.models.verdicts.grounds import UNKNOWN, Grounds, own_and_other_ends

SLIP = 0.01  # people too are sometimes wrong
_BANDS = (0.1, 0.3, 0.6)
_FEWEST_PREDICATES = 3  # verdicts on fewer show nothing of the model as a whole


class _Grouping(NamedTuple):
    """One way to sort links into groups."""

    doubt: float  # how far the log of a group's factor may be from 0: its prior standard deviation
    columns: tuple[Ints, ...]  # links are in one group if they agree in all of these
    is_general: bool = False  # whether its groups span predicates
    reach: Floats | float = 1  # for each link, how much of its group's log factor it takes


def _groupings(links: Ints, grounds: Grounds) -> Iterator[_Grouping]:
    predicates, has_newcomer, bands = links[:, 1], np.sign(grounds.newcomers), np.digitize(grounds.scores, _BANDS)
    own, other = own_and_other_ends(links, grounds.newcomers)
    yield _Grouping(0.3, (predicates,))
    yield _Grouping(0.8, (predicates, bands))
    yield _Grouping(0.7, (predicates,), reach=_log_odds(grounds.scores).clip(0))  # sure ones may be far too sure
    yield _Grouping(0.5, (predicates, grounds.newcomers))
    yield _Grouping(0.3, (predicates, grounds.sources))
    yield _Grouping(0.4, (predicates, grounds.rules))
    yield _Grouping(0.3, (predicates, grounds.premises))
    yield _Grouping(0.3, (predicates, grounds.ranks))
    yield _Grouping(0.5, (predicates, other))
    yield _Grouping(0.2, (predicates, own))
    yield _Grouping(0.3, (own,))
    yield _Grouping(0.5, (other,), is_general=True)
    yield _Grouping(0.8, (has_newcomer,), is_general=True)
    yield _Grouping(0.6, (has_newcomer, grounds.is_weak), is_general=True)
    yield _Grouping(0.3, (has_newcomer, grounds.sources), is_general=True)
    yield _Grouping(0.3, (bands,), is_general=True)


def taught_scores(links: Ints, grounds: Grounds, accepted: Bools) -> Floats:
    """The first of the links are the judged ones, with these verdicts. It gives the scores of the others."""
    count = len(accepted)
    predicates = distinct(links[:count, 1])
    is_reached = np.isin(links[count:, 1], predicates) | (len(predicates) >= _FEWEST_PREDICATES)
    blocks, members = [], []
    for doubt, columns, is_general, reach in _groupings(links, grounds):
        keys, doubts = row_keys(columns, len(links)), np.broadcast_to(doubt * reach, len(links))
        judged = np.flatnonzero(np.all([column[:count] != UNKNOWN for column in columns], axis=0))
        groups, numbers = np.unique(keys[judged], return_inverse=True)
        blocks.append(sparse.csr_array((doubts[judged], (judged, numbers)), shape=(count, len(groups))))
        members.append((doubts[count:], np.where(is_reached | (not is_general), find(groups, keys[count:]), -1)))
    weights = _fitted(sparse.hstack(blocks, format="csr"), grounds.scores[:count], accepted)
    parts = np.split(weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    log_factors = sum(doubt * np.append(part, 0)[groups] for (doubt, groups), part in zip(members, parts, strict=True))
    scores = grounds.scores[count:]
    return np.where(log_factors == 0, scores, HIGHEST_SCORE * expit(_log_odds(scores) + log_factors))


def _fitted(memberships: sparse.csr_array, scores: Floats, accepted: Bools) -> Floats:
    """The likeliest log factor of each group, in units of its doubt."""
    log_odds = _log_odds(scores)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        true = expit(log_odds + memberships @ weights)
        agreement = np.where(accepted, true, 1 - true) * (1 - 2 * SLIP) + SLIP
        slopes = np.where(accepted, -1, 1) * true * (1 - true) * (1 - 2 * SLIP) / agreement
        return float(weights @ weights / 2 - np.log(agreement).sum()), memberships.T @ slopes + weights

    return np.asarray(minimize(loss_and_gradient, np.zeros(memberships.shape[1]), jac=True, method="L-BFGS-B").x)


def _log_odds(scores: Floats) -> Floats:
    return np.asarray(logit(np.minimum(scores.astype(np.float64) / HIGHEST_SCORE, 1 - SLIP)))
