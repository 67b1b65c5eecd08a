"""Training the adapter that places newcomers, on rounds of hidden entities and on those that earlier releases added."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch.nn import functional

from qase_sparql.arrays import Bools, Floats, Ints, joined
from qase_sparql.deadline import Deadline
from qase_sparql.graph.graph import Graph
from qase_sparql.models.compute.memory import trim_heap
from qase_sparql.models.evidence.evidence_set import EvidenceSet, newcomer_columns, sources_of
from qase_sparql.models.evidence.newcomers import NewcomerCandidates
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.report import DEFAULT_MIN_SCORE, NewcomerFigures
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_trainer.hiding.entities import hide_entities
from qase_trainer.hiding.folds import is_only_evidence
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.scorer.adapter import AdapterFit
from qase_trainer.scorer.examples import Examples
from qase_trainer.scorer.negatives import draw_negatives

_ROUNDS = 5
_FEWEST_HITS = 100  # links of hidden entities found again, below which nothing is learned of newcomers
_NEGATIVES_A_POSITIVE, _FEWEST_NEGATIVES = 25, 1000  # a sample, which is weighted back
_STEPS, _HITS_A_STEP = 1200, 4  # with few hits, half of the steps learn as much
_MOST_DECAY = 2  # less than the other adapter's, since no missing link recurs here
_HIT_REPEATS = 4  # a hit is drawn this much more often, and weighted back, for a steadier gradient
_HISTORY_SHARE = 0.4  # of the hits' weight that earlier releases get, if they have enough of their own
_HIGHEST_HISTORY_WEIGHT = 8
# Real newcomers are harder than hidden ones, so this is taken off each logit. Earlier releases make up for half of it.
_DOUBT = 0.5


@dataclass(frozen=True)
class _Round:
    """Some entities that are newcomers in one view of the graph, and the graph that has their links."""

    view: GraphView
    newcomers: Ints
    truth: Graph
    is_known: Bools  # the targets whose links to them are known
    is_history: bool = False


def train_placement(
    run: TrainingContext, view: GraphView, names: Sequence[str], context: FitContext
) -> tuple[AdapterWeights, NewcomerFigures] | None:
    """`view` is of all the links that may be learned from, and `names` are the sources of evidence."""
    columns, parts, lots, link_count = newcomer_columns(names), list[Examples](), [], 0
    silent = replace(context, deadline=context.deadline.share(0.7), advance=lambda: None)
    for number, each in enumerate(_rounds(run, view)):
        if run.processes.from_leader(lambda: silent.deadline.passed):
            break
        for part in _examples(columns, each, number, silent):
            parts.append(part)
            # By round, so that a cluster's members cannot give each other away.
            lots.append(
                view.graph.stable_ids[part.links[:, 0]] if each.is_history else np.full(len(part.links), number)
            )
        degrees = each.truth.adjacency.node_degrees - each.view.graph.adjacency.node_degrees
        link_count += int(degrees[each.newcomers].sum())
        context.advance()
    if sum(int(part.held_out.sum()) for part in parts) < _FEWEST_HITS:
        return None
    examples = joined(parts)
    weights, logits = run.processes.from_leader(
        lambda: _fit(run, examples, columns, np.concatenate(lots), context.deadline)
    )
    confident = logits >= np.log(DEFAULT_MIN_SCORE / (1 - DEFAULT_MIN_SCORE))
    hits, guesses = int((confident & examples.held_out).sum()), float(examples.weights[confident].sum())
    precision = round(hits / guesses, 3) if guesses else None
    return weights, NewcomerFigures(link_count, precision, round(hits / link_count, 3))


def round_count(run: TrainingContext) -> int:
    return _hiding_rounds(run) + len(run.history)


def _hiding_rounds(run: TrainingContext) -> int:
    return run.effort.scaled(_ROUNDS, 2)


def _rounds(run: TrainingContext, view: GraphView) -> Iterator[_Round]:
    graph, is_placed = view.graph, view.kinds.is_placed
    for step in run.history:
        before, is_known = replace(view, graph=step.before), is_placed & (step.is_old | step.has_arrived)
        yield _Round(
            before, np.flatnonzero(step.has_arrived & is_placed & ~before.kinds.is_placed), step.after, is_known, True
        )
    for number in range(_hiding_rounds(run)):
        newcomers, thinned = hide_entities(view, number, run.seed)
        yield _Round(replace(view, graph=thinned), newcomers, graph, is_placed)


def _examples(columns: Sequence[str], own: _Round, seed: int, context: FitContext) -> list[Examples]:
    """From every usual slot, filled or not, to learn "none of these" too. A link is (newcomer, relation, target)."""
    trim_heap()
    evidence = EvidenceSet.fit(own.view, context, sources_of(columns))

    def gather(relation: int) -> Examples | None:
        if context.deadline.passed:
            return None
        candidates = NewcomerCandidates(evidence, columns, relation, own.newcomers, own.is_known)
        is_true = own.truth.adjacency.contains(candidates.sources, relation, candidates.targets)
        size = _FEWEST_NEGATIVES + _NEGATIVES_A_POSITIVE * int(is_true.sum())
        random = np.random.default_rng([seed, relation])
        rows, weights = draw_negatives(candidates.rough_chances**2, is_true, size, random)
        if not len(rows):
            return None
        pairs = np.column_stack([candidates.sources[rows], np.full(len(rows), relation), candidates.targets[rows]])
        kinds = np.where(is_true[rows], 0, -1)
        return Examples(pairs, candidates.features(rows, columns), kinds, weights, np.full(len(rows), own.is_history))

    relations = np.flatnonzero(np.repeat(~is_only_evidence(own.truth), 2)).tolist()
    return list(filter(None, context.share_out(gather, relations)))


def _fit(
    run: TrainingContext, examples: Examples, columns: Sequence[str], lots: Ints, deadline: Deadline
) -> tuple[AdapterWeights, Floats]:
    """With the calibrated logits of members that had not seen each example."""
    hits, from_history = examples.held_out, examples.from_history
    history_hits = int((hits & from_history).sum())
    emphasis = _HISTORY_SHARE / (1 - _HISTORY_SHARE) * (hits.sum() - history_hits) / max(history_hits, 1)
    repeats = np.where(from_history, round(np.clip(emphasis, 1, _HIGHEST_HISTORY_WEIGHT)), 1)
    importance, draws = examples.weights * repeats, repeats * np.where(hits, _HIT_REPEATS, 1)
    fit = AdapterFit(run, examples, 1, 2 * run.graph.link_predicate_count, lots, unseeing=1, most_decay=_MOST_DECAY)
    pools = [np.repeat(np.arange(len(lots)), draws * is_seen) for is_seen in fit.is_seen]
    labels, weights = (
        torch.tensor(each, dtype=torch.float32, device=run.device) for each in (hits, importance / draws)
    )
    worthwhile = max(int(hits.sum()) // _HITS_A_STEP, _STEPS // 2)
    for _ in fit.steps(min(run.effort.scaled(_STEPS, _STEPS // 3), worthwhile), deadline):
        rows = fit.draw(pools)
        fit.descend(functional.binary_cross_entropy_with_logits(fit.logits(rows)[..., 0], labels[rows], weights[rows]))
    logits = fit.unseen_logits()[:, 0]
    slope, shift = _platt(logits, hits, importance)
    arrays, share = fit.network.arrays(), importance[hits & from_history].sum() / importance[hits].sum()
    doubt = _DOUBT * (1 - min(share / _HISTORY_SHARE, 1) / 2)
    # The last layer takes up the calibration, so that a logit needs no further step.
    arrays["last"], arrays["last_bias"] = slope * arrays["last"], slope * arrays["last_bias"] + (shift - doubt)
    arrays["predicates"][..., 0] *= slope
    return AdapterWeights("widened", tuple(columns), ("link",), arrays), slope * logits + shift - doubt


def _platt(logits: Floats, hits: Bools, weights: Floats) -> tuple[float, float]:
    """The slope and shift that make these logits fit best, on the likelier candidates, which are what users see."""

    def misfit(line: Floats) -> float:
        adjusted = line[0] * logits[rows] + line[1]
        against = np.where(hits[rows], -adjusted, adjusted)
        return float(np.average(np.logaddexp(0, against), weights=weights[rows]))

    rows = np.flatnonzero(logits >= min(-3, float(np.quantile(logits, 0.9))))
    slope, shift = minimize(misfit, [1, 0], bounds=[(0.3, 1.2), (-3, 1)]).x
    return float(slope), float(shift)
