"""The figures that tell a user what to expect of a model."""

from collections.abc import Sequence

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.engine.options import DEFAULT_MIN_SCORE
from qase_sparql.models.calibration import SINGLY
from qase_sparql.models.report import Figures, Report
from qase_sparql.models.table import LinkTable
from qase_sparql.store.graph import Graph
from qase_trainer.examples import Examples

_FEWEST_FOR_RECALL = 5


def summarise(
    graph: Graph,
    table: LinkTable,
    examples: Examples,
    scores: Floats,
    held_out: Ints,
    missing_share: float,
    notes: Sequence[str],
) -> Report:
    count = graph.link_predicate_count
    confident = table.scores >= DEFAULT_MIN_SCORE
    columns = np.array(
        [
            np.bincount(graph.links[:, 1], minlength=count),
            held_out,
            np.bincount(table.links[confident, 1], minlength=count),
            np.bincount(table.links[confident, 1], table.scores[confident], count),
            np.bincount(examples.links[(examples.ways == SINGLY) & (scores >= DEFAULT_MIN_SCORE), 1], minlength=count),
        ]
    )
    predicates = {graph.predicates[number]: _figures(*columns[:, number]) for number in range(count)}
    return Report(_figures(*columns.sum(axis=1)), predicates, round(missing_share, 4), tuple(notes))


def _figures(links: float, held_out: float, predicted: float, expected_true: float, recalled: float) -> Figures:
    return Figures(
        links=int(links),
        held_out=int(held_out),
        predicted=int(predicted),
        precision=round(float(expected_true / predicted), 3) if predicted else None,
        recall=round(float(recalled / held_out), 3) if held_out >= _FEWEST_FOR_RECALL else None,
    )
