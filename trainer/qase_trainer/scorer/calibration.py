"""Making scores mean what they say, from examples that the adapter had not seen."""

import numpy as np
from scipy.optimize import isotonic_regression

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.graph.views.categories import has_categories
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.scoring.calibration import (
    HIDING_KINDS,
    SINGLY,
    UNTIL_NEXT_RELEASE,
    WITH_SLOT,
    WITH_TWINS,
    Calibration,
    observed_odds,
)
from qase_trainer.hiding.folds import SINGLE_SHARE, TWIN_SHARE, Fold, can_be_predicted, is_only_evidence
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.scorer.examples import Examples
from qase_trainer.scorer.missing import Ranking, highest_ratio, own_ratio, single_ratio, slot_ratio, trusted_ratio

_HEAVY_LOSS = 0.8  # from this k up, the whole graph's estimate is surer than any one predicate's
_TRUST_IN_SLOTS = 0.25  # real additions come in bursts, which fill whole slots
_TRUST_AS_NEWCOMER = 0.1  # a placed entity lacks about this share of the links that its text would give a new one
_LEAST_EFFORT_AS_NEWCOMER = 0.03  # that second opinion takes a third of the time for scoring
_LEAST_TRUST = 0.1  # keeps the order of such links where random loss explains the rest
_HIGHEST_ON_TRUST = 0.6  # about the share of the best guesses that are true in a graph that shows no loss
_HIGHEST_FOR_AN_EMPTY_SLOT = 0.8  # however strong the rule, some empty slots are true exceptions
_HITS_A_BAND = 25  # so that a band's odds are known to within a fifth
_MOST_BANDS = 16
_DOUBT = 4  # imagined misses added to each band, so that weak evidence gives low scores
_CORRECTED_FROM, _IMAGINED_HITS = 0.3, 30  # a score, and what keeps a rare predicate near the common curve
_SLOPE = 0.02  # keeps the adapter's order where the observed odds are level


def calibrate(
    run: TrainingContext,
    fold: Fold,
    examples: Examples,
    logits: Floats,
    held_out: Ints,
    view: GraphView,
    missing: float | None,
) -> tuple[Calibration, float]:
    """Also gives the share of the true links that it takes to be missing singly: `missing`, if that is given.

    `held_out` are the links that were hidden singly and looked for, in all the folds.
    """
    graph, about = run.graph.stated, [examples.about(kind) for kind in range(len(HIDING_KINDS))]
    predicates = [examples.links[rows, 1] for rows in about]

    def rows_of(kind: int, predicate: int) -> Ints:
        return np.asarray(about[kind][predicates[kind] == predicate])

    def observed(kind: int, rows: Ints) -> tuple[Floats, Bools, Floats]:
        return logits[rows, kind], examples.held_out[rows], examples.weights[rows]

    curves = [fit_odds(*observed(kind, rows)) for kind, rows in enumerate(about)]
    held_out_share = len(fold.held_out) / int(can_be_predicted(graph, graph.links).sum())
    ratios, trusted = np.zeros((graph.link_predicate_count, 2)), np.zeros(graph.link_predicate_count)
    if missing is None:
        # Categories are often complete where links are not, or the other way round, so they do not speak for those.
        is_category, every = has_categories(graph), about[SINGLY]
        of_category = is_category[predicates[SINGLY]]
        others = every[~of_category]
        is_counted = ~is_category if examples.held_out[others].any() else is_category
        ranking = Ranking.of(*observed(SINGLY, every[is_counted[predicates[SINGLY]]]))
        ratio = single_ratio(ranking, int(is_counted[held_out[:, 1]].sum()), held_out_share)
        trusted[:], folds = trusted_ratio(ratio), max(round(len(held_out) / len(fold.held_out)), 1)
        for predicate in range(graph.link_predicate_count):
            rows = [rows_of(kind, predicate) for kind in (SINGLY, WITH_SLOT)]
            rankings, singly = [Ranking.of(*observed(kind, rows[kind])) for kind in (SINGLY, WITH_SLOT)], ratio
            if ratio < _HEAVY_LOSS:
                candidates, links = examples.links[rows[SINGLY]], graph.links_of(predicate)
                own = own_ratio(rankings[SINGLY], candidates, links, held_out_share, folds, is_category[predicate])
                singly = max(ratio, own)
            by_slots = slot_ratio(view, predicate, singly * held_out_share, fold.slot_share)
            ratios[predicate] = np.minimum((singly, by_slots), list(map(highest_ratio, rankings)))
    else:
        ratios[:, SINGLY] = ratio = missing / (1 - missing) / held_out_share
    never = (*run.config.predicates.complete, *run.config.predicates.leave_out)
    for predicate in (graph.link_predicate_ids[iri] for iri in never if iri in graph.link_predicate_ids):
        ratios[predicate] = trusted[predicate] = 0
    ratios[is_only_evidence(graph)] = trusted[is_only_evidence(graph)] = 0
    for predicate, kind in np.argwhere(ratios).tolist():
        own_logits, hits, weights = observed(kind, rows_of(kind, predicate))
        odds = observed_odds(own_logits, *curves[kind])
        ratios[predicate, kind] *= odds_correction(odds, hits, weights, ratios[predicate, kind])
    knots, log_odds = map(np.array, zip(*curves, strict=True))
    # Random loss seldom takes a link's twins too, so such gaps are never shown, and count on trust alone.
    kind_ratios, loss = np.zeros(len(HIDING_KINDS)), 1 - 1 / (1 + ratio * held_out_share)
    kind_ratios[WITH_TWINS] = max(trusted_ratio(ratio), _LEAST_TRUST) * SINGLE_SHARE / TWIN_SHARE
    kind_ratios[WITH_SLOT] = _TRUST_IN_SLOTS * trusted_ratio(ratio)
    kind_ratios[UNTIL_NEXT_RELEASE] = 1
    ceilings = np.array([_HIGHEST_ON_TRUST, _HIGHEST_FOR_AN_EMPTY_SLOT])
    calibration = Calibration(
        knots,
        log_odds,
        ratios,
        trusted,
        kind_ratios,
        random_loss=np.array([loss]),
        confidence_scale=np.array([view.confidence_scale]),
        ceilings=ceilings,
        as_newcomer_weight=np.array([_TRUST_AS_NEWCOMER * (run.effort.share >= _LEAST_EFFORT_AS_NEWCOMER)]),
    )
    return calibration, loss


def odds_correction(odds: Floats, hits: Bools, weights: Floats, ratio: float) -> float:
    """One curve serves all predicates. This is how far off it is for one, among the links that would score well."""
    rows = ratio * odds >= _CORRECTED_FROM
    expected = (odds * weights)[rows & ~hits].sum()
    return float((hits[rows].sum() + _IMAGINED_HITS) / (expected + _IMAGINED_HITS))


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
