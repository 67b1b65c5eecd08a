"""The figures that tell a user what to expect of a model."""

from collections.abc import Iterator

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.graph.graph import Graph
from qase_sparql.models.report import DEFAULT_MIN_SCORE, Figures, Report, Threshold
from qase_sparql.models.scoring.calibration import SINGLY, WITH_TWINS
from qase_trainer.hiding.folds import has_twin
from qase_trainer.scorer.examples import Examples

_FEWEST_FOR_RECALL = 5
_FEWEST_FOR_A_BAND = 30
_THRESHOLDS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1])


def validation_report(
    graph: Graph, examples: Examples, scores: Floats, ratios: Floats, hidden: Ints, missing_share: float
) -> Report:
    """`scores` are the examples', from adapter members that had not seen them; `ratios` is k for each predicate.

    `hidden` are the links that were looked for, with how each was hidden. Recall counts those that left no twin behind.
    """
    is_gap, size = _is_gap(graph, examples.links, examples.hiding_kinds), graph.link_predicate_count
    held_out = np.bincount(hidden[_is_gap(graph, hidden, hidden[:, 3]), 1], minlength=size)
    recalled = np.bincount(examples.links[is_gap & (scores >= DEFAULT_MIN_SCORE), 1], minlength=size)
    used = np.unique(graph.links[:, 1]).tolist()
    predicates = {graph.predicates[number]: _figures(int(held_out[number]), int(recalled[number])) for number in used}
    thresholds = tuple(_thresholds(examples, scores, ratios[examples.links[:, 1]], is_gap, max(int(held_out.sum()), 1)))
    return Report(
        _figures(int(held_out.sum()), int(recalled.sum())), predicates, round(missing_share, 4), (), thresholds
    )


def _is_gap(graph: Graph, links: Ints, kinds: Ints) -> Bools:
    return np.asarray((kinds == WITH_TWINS) | ((kinds == SINGLY) & ~has_twin(graph, links)))


def _figures(held_out: int, recalled: int) -> Figures:
    return Figures(
        0, int(held_out), 0, None, round(float(recalled / held_out), 3) if held_out >= _FEWEST_FOR_RECALL else None
    )


def _thresholds(
    examples: Examples, scores: Floats, ratios: Floats, is_gap: Bools, held_out: int
) -> Iterator[Threshold]:
    hits, misses = np.isin(examples.hiding_kinds, (SINGLY, WITH_TWINS)), ~examples.held_out & ~examples.from_history

    def precision(rows: Bools) -> float | None:
        """Each hit stands for k true links among the misses. Where there are not that many, k is no measure."""
        share = float(ratios[rows & hits].sum() / (examples.weights[rows & misses].sum() + 1))
        return round(share, 3) if share <= 1 else None

    for low, high in zip(_THRESHOLDS.tolist(), _THRESHOLDS[1:], strict=False):
        above = scores >= low
        band = above & (scores < high)
        is_measured = (band & hits).sum() >= _FEWEST_FOR_A_BAND
        if (above & hits).any():
            yield Threshold(
                min_score=low,
                recall=round(float((above & is_gap).sum() / held_out), 3),
                precision=precision(above),
                band_precision=precision(band) if is_measured else None,
                band_score=round(float(np.average(scores[band], weights=examples.weights[band])), 3)
                if is_measured
                else None,
            )
