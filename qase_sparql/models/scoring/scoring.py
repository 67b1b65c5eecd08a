"""Scoring the candidate links of a graph, to make the model's table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.models.compute.parallel import in_parallel
from qase_sparql.models.evidence.candidates import Candidates
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import Calibration
from qase_sparql.models.scoring.constraints import Constraints
from qase_sparql.models.scoring.network import Adapter
from qase_sparql.models.scoring.table import LOWEST_FLOOR, LinkTable
from qase_sparql.models.scoring.trust import trust

# The table's floor rises with the graph, to keep the table within memory.
_LINKS_FOR_LOWEST_FLOOR = 500_000
_MOST_LINKS = 5_000_000
_HIGHEST_FLOOR = 0.05
_LINKS_NEAR_THE_FLOOR = 500  # on which the embedding's score at the floor is measured

Scored = tuple[Ints, Floats, Ints]  # links, their scores, and their reasons


class LinkScorer:
    """Takes a candidate from its features through the adapter and the calibration to the graph's own rules."""

    def __init__(self, evidence: EvidenceSet, weights: AdapterWeights, calibration: Calibration) -> None:
        self._evidence, self._view, self._calibration = evidence, evidence.view, calibration
        self._adapter, self._constraints = Adapter(weights, evidence.view), Constraints(evidence.view.graph)

    def whole_table(self, context: FitContext) -> LinkTable:
        """The largest predicates go first. Any that time does not reach get no predictions."""
        graph = self._view.graph
        table = LinkTable.empty(graph.link_predicate_count)
        floor = float(np.clip(LOWEST_FLOOR * len(graph.links) / _LINKS_FOR_LOWEST_FLOOR, LOWEST_FLOOR, _HIGHEST_FLOOR))

        def score(predicate: int) -> tuple[Scored | None, float]:
            if not self._calibration.predicts(predicate) or context.deadline.passed:
                return None, np.inf
            candidates = Candidates.of_predicate(self._evidence, predicate)
            scores = self._scores(candidates)
            context.advance()
            return self._listed(candidates, scores, floor), self._tail_offset(candidates, scores / floor)

        by_size = np.argsort(-np.bincount(graph.links[:, 1], minlength=graph.link_predicate_count), kind="stable")
        found = context.share_out(score, by_size.tolist())
        table.tail_offsets[by_size] = [offset for _, offset in found]
        links, scores, reasons = _joined(table, [part for part, _ in found])
        if len(scores) > _MOST_LINKS:
            floor = min(float(np.partition(scores, -_MOST_LINKS)[-_MOST_LINKS]), _HIGHEST_FLOOR)
        kept = scores >= floor
        return replace(table, floor=floor).extended(links[kept], scores[kept], reasons[kept])

    def rescored_around(self, table: LinkTable, focus: Ints) -> LinkTable:
        """With new scores for the links of the entities in focus."""
        is_near = table.touches(focus)
        former = table.links[is_near]

        def score(predicate: int) -> Scored:
            candidates = Candidates.around(self._evidence, predicate, focus, former[former[:, 1] == predicate])
            return self._listed(candidates, self._scores(candidates), table.floor)

        parts = in_parallel(score, np.flatnonzero(np.isfinite(table.tail_offsets)).tolist())
        return table.only(~is_near).extended(*_joined(table, parts))

    def _scores(self, candidates: Candidates) -> Floats:
        links, predicate = candidates.links, candidates.predicate
        logits = self._adapter.logits(links, candidates.features)
        return self._calibration.scores(logits, predicate, trust(self._view, predicate, links))

    def _listed(self, candidates: Candidates, scores: Floats, floor: float) -> Scored:
        """Those that reach the floor, once the graph's own rules are applied."""
        links, scores = candidates.links[scores >= floor], scores[scores >= floor]
        if len(links):
            scores = self._constraints.applied(candidates.predicate, links[:, 0], links[:, 2], scores)
        return links[scores >= floor], scores[scores >= floor], candidates.reasons(links[scores >= floor]).rows

    def _tail_offset(self, candidates: Candidates, scores: Floats) -> float:
        """The embedding's score of a link at the floor. `scores` are in units of the floor."""
        if not len(scores):
            return 0.0
        near = candidates.links[np.argsort(np.abs(np.log(scores + 1e-9)), kind="stable")[:_LINKS_NEAR_THE_FLOOR]]
        return float(self._view.embedding.two_way_scores(near[:, 0], 2 * candidates.predicate, near[:, 2]).mean())


def _joined(table: LinkTable, parts: Sequence[Scored | None]) -> Scored:
    nothing = table.links[:0], table.scores[:0], table.reasons[:0]
    links, scores, reasons = map(np.concatenate, zip(nothing, *filter(None, parts), strict=True))
    return links, scores, reasons
