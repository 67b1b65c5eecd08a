"""From a pair's features to the chance that it is one thing."""

import numpy as np
from scipy.special import expit

from qase_sparql.arrays import Bools, Floats

type Features = dict[str, Floats | Bools]  # each with a value for every pair

# Log odds in a graph that has FITTED_RATE of its entities twice. `benchmarks/duplicates.py fit` prints them.
WEIGHTS = {
    "any_pair": 2.5,
    "same": -1.2,
    "inverted": 0.0,
    "plural": 0.0,
    "abbreviated": 0.0,
    "typo": 0.0,
    "reordered": -0.6,
    "minor_word_added": -0.8,
    "shortened": -3.5,
    "qualified": -1.2,
    "two_typos": -2.5,
    "other_real_word": -2.2,
    "word_added": -6.1,
    "other_number": -3.8,
    "different": -6.3,
    "short_name": -0.6,
    "typo_at_start": -0.8,
    "by_other_name": -2.3,
    "rivals_of_both": -3.1,
    "rivals_of_one": -1.9,
    "unnamed_in_other_namespace": -2.8,
    "classes_clash": -6.1,
    "classes_differ": -3.1,
    "only_mentioned": -3.4,
    "unusual_fields": -2.2,
    "shared_identifiers": 0.9,
    "side_by_side": -0.3,
    "conflicting_values": -2.3,
    "conflicting_links": -0.3,
    "conflicting_incoming_links": -3.3,
    "gaps_of_one": 1.0,
    "gaps_of_both": 1.0,
    "linked": -6.0,
    "shared_neighbours": 0.5,
    "near_neighbours": 0.6,
}
FITTED_RATE = 0.02
_LOWEST_RATE = 0.004  # so that a lone duplicate in a large graph still shows
_PRIOR_ENTITIES = 100  # a graph much smaller than this says little of its own rate
_ROUNDS = 10
_HIGHEST_SCORE = 0.99


def log_odds(features: Features, entity_count: int) -> Floats:
    """The same evidence means less in a graph with few duplicates, so their rate is estimated along with them."""
    fitted = np.sum([weight * features[name] for name, weight in WEIGHTS.items()], axis=0)
    shift = 0.0
    for _ in range(_ROUNDS):
        rate = (expit(fitted + shift).sum() + FITTED_RATE * _PRIOR_ENTITIES) / (entity_count + _PRIOR_ENTITIES)
        shift = np.log(np.clip(rate, _LOWEST_RATE, FITTED_RATE) / FITTED_RATE)
    return np.asarray(fitted + shift)


def as_scores(odds: Floats) -> Floats:
    return np.asarray(_HIGHEST_SCORE * expit(odds))
