"""Scoring every candidate link of a graph, to make the table of confident ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Floats, Ints, row_keys
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.calibration import Calibration
from qase_sparql.models.candidates import Candidates
from qase_sparql.models.constraints import Constraints
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.parallel import in_parallel
from qase_sparql.models.table import LOWEST_FLOOR, LinkTable

_MOST_LINKS = 5_000_000
_HIGHEST_FLOOR = 0.05


def score_candidates(
    evidence: Evidence, adapter: Adapter, calibration: Calibration, deadline: Deadline, advance: Callable[[], None]
) -> LinkTable:
    """The largest predicates go first. Any that time does not reach get no predictions."""
    graph = evidence.graph
    constraints = Constraints(graph)
    empty = LinkTable.empty(graph.link_predicate_count)

    def score(predicate: int) -> tuple[Ints, Floats, Ints]:
        if not calibration.predicts(predicate) or deadline.passed:
            return nothing
        candidates = Candidates(evidence, predicate)
        scores = calibration.scores(
            adapter.logits(candidates.links, candidates.features), predicate, candidates.trust()
        )
        empty.tail_offsets[predicate] = _tail_offset(evidence, predicate, candidates.links, scores)
        links, scores = candidates.links[scores >= LOWEST_FLOOR], scores[scores >= LOWEST_FLOOR]
        advance()
        return links, constraints.applied(predicate, links[:, 0], links[:, 2], scores), candidates.reasons(links)[1]

    nothing = empty.links, empty.scores, empty.reasons
    by_size = np.argsort(-np.bincount(graph.links[:, 1], minlength=graph.link_predicate_count), kind="stable")
    parts = in_parallel(score, by_size.tolist())
    links, scores, reasons = map(
        np.concatenate, zip(nothing, *(parts[place] for place in by_size.argsort()), strict=True)
    )
    floor = LOWEST_FLOOR
    if len(scores) > _MOST_LINKS:
        floor = min(float(np.partition(scores, -_MOST_LINKS)[-_MOST_LINKS]), _HIGHEST_FLOOR)
    kept = scores >= floor
    _, firsts, reason_ids = np.unique(
        row_keys(reasons[kept].T, int(kept.sum())), return_index=True, return_inverse=True
    )
    mentions = evidence.text.mentions
    return replace(
        empty,
        links=links[kept],
        scores=scores[kept],
        floor=floor,
        reason_ids=reason_ids,
        reasons=reasons[kept][firsts],
        mentions=mentions[mentions[:, 1] == 0][:, [0, 2]],
        cues=evidence.text.cues,
    )


def _tail_offset(evidence: Evidence, predicate: int, links: Ints, scores: Floats) -> float:
    if not len(links):
        return 0.0
    nearest = links[np.argsort(np.abs(np.log(scores / LOWEST_FLOOR + 1e-9)), kind="stable")[:500]]
    return float(evidence.embedding.two_way_scores(nearest[:, 0], 2 * predicate, nearest[:, 2]).mean())
