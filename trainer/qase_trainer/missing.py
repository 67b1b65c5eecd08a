"""How much a graph is missing: for each predicate, and apart for single links and for whole slots."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.models.traits import Traits
from qase_sparql.store.graph import Graph

_TRUSTED_RATIO = 0.65
_RATIO_THAT_SPEAKS_FOR_ITSELF = 0.35
_FEWEST_HITS = 25
_PLATEAU = 0.75
_FEWEST_SLOTS = 20
_GAPS_THAT_ARE_REAL = 0.8  # some slots are rightly empty, however usual the predicate


def _ranked(logits: Floats, hits: Bools, weights: Floats) -> tuple[Floats, Ints]:
    order = np.argsort(-logits, kind="stable")
    return np.cumsum(weights[order]), np.cumsum(hits[order])


def _surely(seen: Floats, found: Ints, deviations: float) -> Floats:
    """A share of hits that the top candidates reach beyond reasonable doubt, for each length of top."""
    shares = (found + 1) / (seen + 2)
    return np.asarray(shares - deviations * np.sqrt(shares * (1 - shares) / seen))


def single_ratio(logits: Floats, hits: Bools, weights: Floats, held_out_count: int) -> float:
    """How many links are truly missing for each one held out.

    If the top candidates are all true, then those that were not held out are the missing ones.
    """
    seen, found = _ranked(logits, hits, weights)
    least = min(int(np.searchsorted(seen, held_out_count / 5)), len(seen) - 1)
    top = least + int(np.argmax(_surely(seen, found, 4)[least:]))
    half = top // 2
    # Certain links show as a plateau. Without one, the misses are more likely false than missing.
    is_level = (found[top] - found[half]) * seen[half] >= _PLATEAU * found[half] * (seen[top] - seen[half])
    ratio = float((seen[top] - found[top] + 1) / (found[top] + 1))
    return ratio if is_level and found[top] >= _FEWEST_HITS else min(ratio, 1)


def trusted_ratio(shown: float) -> float:
    """What is added to k on trust. A graph whose regular links are complete shows no loss, yet it has gaps."""
    return _TRUSTED_RATIO * max(1 - shown / _RATIO_THAT_SPEAKS_FOR_ITSELF, 0)


def highest_ratio(logits: Floats, hits: Bools, weights: Floats) -> float:
    """No more can be missing than the misses among the top candidates allow."""
    seen, found = _ranked(logits, hits, weights)
    share = float(_surely(seen, found, 3)[found >= _FEWEST_HITS].max(initial=1e-9))
    return (1 - share) / share


def slot_ratio(graph: Graph, traits: Traits, predicate: int, single_odds: float, held_out_share: float) -> float:
    """Empty slots for each one held out, among the entities whose kind nearly always has the predicate.

    `single_odds` is the number of singly missing links for each stored one; those empty some slots too.
    """
    degrees = graph.adjacency.degrees(np.flatnonzero(traits.expected(2 * predicate)), 2 * predicate)
    filled = degrees[degrees > 0]
    if len(filled) < _FEWEST_SLOTS or not held_out_share:
        return 0
    by_chance = float((min(single_odds, 1) ** filled).sum())
    unexplained = len(degrees) - len(filled) - by_chance - 2 * by_chance**0.5
    return float(_GAPS_THAT_ARE_REAL * max(unexplained, 0) / (held_out_share * len(filled)))
