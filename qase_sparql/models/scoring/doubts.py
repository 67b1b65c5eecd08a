"""Stored links that the model would not have chosen: each is hidden in turn, and its slot is scored again.

If the link is right, the model should pick it from among the slot's candidates. If it is wrong, its object is any of
the predicate's objects. How often links are wrong is estimated from the graph, so a clean graph gets few doubts.
"""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, joined, rank_in_group
from qase_sparql.graph.graph import Graph
from qase_sparql.models.evidence.candidates import Candidates
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import SINGLY, Calibration, observed_odds
from qase_sparql.models.scoring.network import Adapter

FOLDS = 6  # each keeps about as much of the evidence as a fold of training
_RIVALS_A_SLOT = 12
_UNFORESEEN = 0.002  # the share of right links that look like a random object all the same
_LEAST_ODDS, _UNLISTED_ODDS = 1e-5, 0.01  # of one candidate, and of all the values that no source proposes
_LOWEST_ERROR_RATE, _ROUNDS = 0.001, 30
_LOOKS_WRONG, _MOST_THAT_LOOK_WRONG = 0.02, 0.1  # with more such links, it is the model that has a predicate wrong
_GOOD_RIVAL_ODDS, _GOOD_REASON = 0.1, 0.55


@dataclass(frozen=True)
class Trials:
    """Hidden links, each beside the value that the model likes best for its slot."""

    links: Ints
    likelihood_ratios: Floats  # of the link's being right, to its being wrong
    rivals: Ints
    reasons: Ints  # for the rival
    has_good_rival: Bools

    def only(self, rows: Bools) -> Trials:
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})


def fold_numbers(graph: Graph, is_deprecated: Bools) -> Ints:
    """For each link, or -1. A link and its inverse go to different folds, so that each can vouch for the other."""
    is_checked = graph.between_named(graph.links) & ~is_deprecated[graph.links[:, [0, 2]]].any(axis=1)
    folds, lots = np.full(len(graph.links), -1), graph.pair_lots(graph.links[is_checked])
    folds[is_checked] = (lots % FOLDS + rank_in_group(lots, np.zeros(len(lots)))) % FOLDS
    return folds


def try_links(
    evidence: EvidenceSet, weights: AdapterWeights, calibration: Calibration, whole: Graph, own: Ints
) -> Trials:
    """`own` are links of one predicate, which the evidence does not see."""
    predicate, (subjects, _, objects) = int(own[0, 1]), own.T
    forward, backward = evidence.view.both_ends(predicate)
    forward, backward = forward.including(subjects, objects), backward.including(objects, subjects)
    candidates = Candidates(evidence, weights.columns, forward.only(distinct(subjects)), backward)
    candidates.keep(np.isin(candidates.links[:, 0], subjects) & ~whole.has_links(candidates.links))
    others = candidates.links[rank_in_group(candidates.links[:, 0], candidates.rough_chances) < _RIVALS_A_SLOT]
    links = np.concatenate([own, others])
    logits = Adapter(weights, evidence.view).logits(links, candidates.features(links, weights.columns))[:, SINGLY]
    own_odds, odds = np.split(
        observed_odds(logits, calibration.logits[SINGLY], calibration.log_odds[SINGLY]), [len(own)]
    )
    of_all = own_odds + np.bincount(others[:, 0], odds, whole.entity_count)[subjects] + _UNLISTED_ODDS
    # A wrong object is as often a popular one as any one.
    uses = np.bincount(whole.links_of(predicate)[:, 2])
    by_chance = (uses[objects] / uses.sum() + 1 / np.count_nonzero(uses)) / 2
    ratios = (own_odds + _LEAST_ODDS) / of_all / by_chance + _UNFORESEEN

    best = np.flatnonzero(rank_in_group(others[:, 0], odds) == 0)
    rows = np.append(best + len(own), 0)[
        find(others[best, 0], subjects)
    ]  # of `links`; with no rival, a link of its own
    (strengths, reasons), own_strengths = candidates.reasons(links[rows]), candidates.reasons(own).strengths
    is_likely = np.append(0 * own_odds, odds)[rows] >= _GOOD_RIVAL_ODDS
    return Trials(
        own, ratios, links[rows, 2], reasons, is_likely & (strengths >= np.maximum(own_strengths, _GOOD_REASON))
    )


def weighed(parts: list[Trials]) -> tuple[Trials, Floats]:
    """Those of the predicates that the model understands, each with the chance that it is right."""
    trials = joined(parts)
    trials = trials.only(_share_below(trials, _LOOKS_WRONG) <= _MOST_THAT_LOOK_WRONG)
    ratios, rate = trials.likelihood_ratios, 0.01
    for _ in range(_ROUNDS):
        rate = max(float((rate / (rate + (1 - rate) * ratios)).sum()) / max(len(ratios), 1), _LOWEST_ERROR_RATE)
    # Mistakes stand apart from a predicate's other links, whereas the model's own failures come in all degrees.
    looks_wrong = _share_below(trials, _LOOKS_WRONG)
    rates = np.maximum(looks_wrong - (_share_below(trials, 1) - looks_wrong), rate)
    return trials, 1 - rates / (rates + (1 - rates) * ratios)


def _share_below(trials: Trials, ratio: float) -> Floats:
    """For each link, of its predicate's."""
    predicates = trials.links[:, 1]
    return np.bincount(predicates, trials.likelihood_ratios < ratio)[predicates] / np.bincount(predicates)[predicates]
