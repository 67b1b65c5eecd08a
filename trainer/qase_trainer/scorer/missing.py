"""How much a graph is missing: for each predicate, and apart for single links and for whole slots."""

from typing import NamedTuple

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.models.evidence.view import GraphView

# In this file a *ratio*, k, is the number of truly missing links for each held-out one.
_TRUSTED_RATIO = 0.65  # as if 6% of the links were missing
_RATIO_THAT_SPEAKS_FOR_ITSELF = 0.35  # a graph that shows this much loss needs no benefit of the doubt
_FEWEST_HITS = 25  # fewer show no plateau
_PLATEAU = 0.75  # real loss gives an evenness of 0.87 or more, and skewed noise 0.61 or less
_WIDE_PLATEAU, _WIDER_PLATEAUS = 0.9, np.arange(0.3, 0.85, 0.1)  # its evenness, and the shares of the hits it may hold
# One predicate's plateau must be more even, and hold most of its hits, since an imperfect rule looks much the same.
_OWN_PLATEAU = 0.8
_OWN_PLATEAU_SHARE = 0.6
# A category is seldom certain from the rest, so its loss shows on a smaller share. That must still be this many hits.
_CATEGORY_PLATEAU_SHARE, _CATEGORY_PLATEAU_HITS = 0.4, 50
_RECURRENCE = 1.7  # a missing link is a miss in nearly every fold, so few of the misses are distinct
_DENSEST = 0.2  # where a larger share of all pairs is linked, chance alone makes a plateau
_MOST_MISSING_A_STORED = 0.5  # a plateau that would mean more, for one predicate, is a weak rule
_MOST_MISSING_OVERALL = 2  # and one that would mean more than this for the whole graph is chance
_FEWEST_SLOTS = 20
_GAPS_THAT_ARE_REAL = 0.8  # the rest are true exceptions, however strong the rule


class Ranking(NamedTuple):
    """Candidates from the best down."""

    order: Ints
    seen: Floats  # how many candidates the rows so far stand for
    found: Ints  # how many of them were held out

    @classmethod
    def of(cls, logits: Floats, hits: Bools, weights: Floats) -> Ranking:
        order = np.argsort(-logits, kind="stable")
        return cls(order, np.cumsum(weights[order]), np.cumsum(hits[order]))


def _surely(seen: Floats, found: Ints, deviations: float) -> Floats:
    """A share of hits that the top candidates reach beyond reasonable doubt, for each length of top."""
    shares = (found + 1) / (seen + 2)
    return np.asarray(shares - deviations * np.sqrt(shares * (1 - shares) / seen))


def _level(seen: Floats, found: Ints, top: int) -> tuple[float, float]:
    """For the candidates down to this one: misses a hit, and evenness: the second half's hits over the first's."""
    half = top // 2
    evenness = (found[top] - found[half]) * seen[half] / max(found[half] * (seen[top] - seen[half]), 1e-9)
    return float((seen[top] - found[top] + 1) / (found[top] + 1)), float(evenness)


def _plateau(seen: Floats, found: Ints, least: int) -> tuple[float, float, int]:
    """The level of the surest top candidates, at least so many, and the last of them."""
    least = min(least, len(seen) - 1)
    top = least + int(np.argmax(_surely(seen, found, 4)[least:]))
    return *_level(seen, found, top), top


def single_ratio(ranking: Ranking, held_out_count: int, held_out_share: float) -> float:
    """How many links are truly missing for each one held out.

    If the top candidates are all true, then those that were not held out are the missing ones.
    """
    _, seen, found = ranking
    ratio, evenness, top = _plateau(seen, found, int(np.searchsorted(seen, held_out_count / 5)))
    # The very top has more than its share of hits, if only by luck. So a plateau counts for as far as it stays level.
    for end in np.searchsorted(found, _WIDER_PLATEAUS * held_out_count).tolist():
        if end < len(found) and (wider := _level(seen, found, end))[1] >= _WIDE_PLATEAU and wider[0] > ratio:
            (ratio, evenness), top = wider, end
    # Certain links show as a plateau. Without one, the misses are more likely false than missing.
    # Chance is level too, but so low that it would mean that nearly the whole graph is missing.
    is_credible = found[top] >= _FEWEST_HITS and ratio * held_out_share <= _MOST_MISSING_OVERALL
    return ratio if evenness >= _PLATEAU and is_credible else min(ratio, 1)


def own_ratio(
    ranking: Ranking, candidates: Ints, links: Ints, held_out_share: float, folds: int, is_category: bool = False
) -> float:
    """As `single_ratio`, for one predicate that has lost more than the rest of its graph; else 0.

    An imperfect rule looks much the same. So most of the predicate must lie on one level plateau, its links must be
    too sparse for mere density to make one, and the misses must be the same in every fold, as missing links are.
    """
    is_dense = len(links) > _DENSEST * len(np.unique(links[:, 0])) * len(np.unique(links[:, 2]))
    order, seen, found = ranking
    if found.max(initial=0) < _FEWEST_HITS or is_dense:
        return 0
    fewest = _OWN_PLATEAU_SHARE * found[-1]
    if is_category:
        fewest = np.clip(_CATEGORY_PLATEAU_HITS, _CATEGORY_PLATEAU_SHARE * found[-1], fewest)
    ratio, evenness, top = _plateau(seen, found, int(np.searchsorted(found, fewest)))
    misses = candidates[order[: top + 1][np.diff(found[: top + 1], prepend=0) == 0]]
    # The misses are a sample, in which a link that recurs in the folds may still show only once.
    total, repeats = max(float(seen[top] - found[top]), 1), folds / _RECURRENCE
    distinct_if_missing = total / repeats * (1 - max(1 - len(misses) / total, 0) ** repeats)
    recur = len(np.unique(misses, axis=0)) <= min(distinct_if_missing, 0.8 * len(misses))
    is_loss = recur and evenness >= _OWN_PLATEAU and ratio * held_out_share <= _MOST_MISSING_A_STORED
    return _GAPS_THAT_ARE_REAL * ratio if is_loss else 0


def trusted_ratio(shown: float) -> float:
    """What is added to k on trust. A graph whose regular links are complete shows no loss, yet it has gaps."""
    return _TRUSTED_RATIO * max(1 - shown / _RATIO_THAT_SPEAKS_FOR_ITSELF, 0)


def highest_ratio(ranking: Ranking) -> float:
    """No more can be missing than the misses among the top candidates allow."""
    _, seen, found = ranking
    share = float(_surely(seen, found, 3)[found >= _FEWEST_HITS].max(initial=1e-9))
    return (1 - share) / share


def slot_ratio(view: GraphView, predicate: int, single_odds: float, held_out_share: float) -> float:
    """Empty slots for each one held out, among the entities whose kind nearly always has the predicate.

    `single_odds` is the number of singly missing links for each stored one; those empty some slots too.
    """
    is_expected = view.traits.expected(2 * predicate) & view.kinds.is_placed  # newcomers have an adapter of their own
    degrees = view.graph.adjacency.degrees(np.flatnonzero(is_expected), 2 * predicate)
    filled = degrees[degrees > 0]
    if len(filled) < _FEWEST_SLOTS or not held_out_share:
        return 0
    by_chance = float((min(single_odds, 1) ** filled).sum())
    unexplained = len(degrees) - len(filled) - by_chance - 2 * by_chance**0.5
    return float(_GAPS_THAT_ARE_REAL * max(unexplained, 0) / (held_out_share * len(filled)))
