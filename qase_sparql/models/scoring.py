"""Scoring every candidate link of a graph, to make the table of confident ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.calibration import Calibration
from qase_sparql.models.candidates import Candidates
from qase_sparql.models.constraints import Constraints
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.parallel import ShareOut, in_parallel
from qase_sparql.models.table import LOWEST_FLOOR, LinkTable
from qase_sparql.store.graph import Graph

_MOST_LINKS = 5_000_000
_HIGHEST_FLOOR = 0.05
_LINKS_FOR_LOWEST_FLOOR = 500_000


Scored = tuple[Ints, Floats, Ints]  # links, their scores, and their reasons


def score_candidates(
    evidence: Evidence,
    adapter: Adapter,
    calibration: Calibration,
    deadline: Deadline,
    advance: Callable[[], None],
    share_out: ShareOut = in_parallel,
) -> LinkTable:
    """The largest predicates go first. Any that time does not reach get no predictions."""
    graph, mentions = evidence.graph, evidence.text.mentions
    constraints, table = Constraints(graph), LinkTable.empty(graph.link_predicate_count)

    floor = float(np.clip(LOWEST_FLOOR * len(graph.links) / _LINKS_FOR_LOWEST_FLOOR, LOWEST_FLOOR, _HIGHEST_FLOOR))

    def score(predicate: int) -> tuple[Scored | None, float]:
        if not calibration.predicts(predicate) or deadline.passed:
            return None, np.inf
        candidates = Candidates(evidence, predicate)
        scores = _scores(candidates, adapter, calibration)
        advance()
        confident = _confident(candidates, scores, constraints, floor)
        return confident, _tail_offset(evidence, predicate, candidates.links, scores / floor)

    by_size = np.argsort(-np.bincount(graph.links[:, 1], minlength=graph.link_predicate_count), kind="stable")
    found = share_out(score, by_size.tolist())
    table.tail_offsets[by_size] = [offset for _, offset in found]
    links, scores, reasons = _joined(table, [part for part, _ in found])
    if len(scores) > _MOST_LINKS:
        floor = min(float(np.partition(scores, -_MOST_LINKS)[-_MOST_LINKS]), _HIGHEST_FLOOR)
    kept = scores >= floor
    table = replace(table, floor=floor, mentions=mentions[mentions[:, 1] == 0][:, [0, 2]], cues=evidence.text.cues)
    return table.extended(links[kept], scores[kept], reasons[kept])


def rescore_around(
    evidence: Evidence, adapter: Adapter, calibration: Calibration, table: LinkTable, focus: Ints, former: Ints
) -> LinkTable:
    """Adds the links of the entities in focus to a table that has none. `former` are those that it had."""
    constraints = Constraints(evidence.graph)

    def score(predicate: int) -> Scored:
        candidates = Candidates(evidence, predicate, former[former[:, 1] == predicate], focus)
        return _confident(candidates, _scores(candidates, adapter, calibration), constraints, table.floor)

    return table.extended(*_joined(table, in_parallel(score, np.flatnonzero(np.isfinite(table.tail_offsets)).tolist())))


def constrained(graph: Graph, table: LinkTable) -> LinkTable:
    """With the graph's own rules applied again, after the graph or the scores have changed."""
    constraints, scores = Constraints(graph), table.scores.copy()
    for predicate in np.unique(table.links[:, 1]).tolist():
        rows = np.flatnonzero(table.links[:, 1] == predicate)
        scores[rows] = constraints.applied(predicate, table.links[rows, 0], table.links[rows, 2], scores[rows])
    return replace(table, scores=scores).only(scores >= table.floor)


def _scores(candidates: Candidates, adapter: Adapter, calibration: Calibration) -> Floats:
    return calibration.scores(
        adapter.logits(candidates.links, candidates.features), candidates.predicate, candidates.trust()
    )


def _confident(candidates: Candidates, scores: Floats, constraints: Constraints, floor: float) -> Scored:
    links, scores = candidates.links[scores >= floor], scores[scores >= floor]
    if len(links):
        scores = constraints.applied(candidates.predicate, links[:, 0], links[:, 2], scores)
    return links[scores >= floor], scores[scores >= floor], candidates.reasons(links[scores >= floor])[1]


def _joined(table: LinkTable, parts: Sequence[Scored | None]) -> Scored:
    nothing = table.links[:0], table.scores[:0], table.reasons[:0]
    links, scores, reasons = map(np.concatenate, zip(nothing, *filter(None, parts), strict=True))
    return links, scores, reasons


def _tail_offset(evidence: Evidence, predicate: int, links: Ints, scores: Floats) -> float:
    """`scores` are in units of the floor."""
    if not len(links):
        return 0.0
    nearest = links[np.argsort(np.abs(np.log(scores + 1e-9)), kind="stable")[:500]]
    return float(evidence.embedding.two_way_scores(nearest[:, 0], 2 * predicate, nearest[:, 2]).mean())
