"""Scoring the candidate links of a graph, to make the model's table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from qase_sparql.arrays import Bools, Floats, Ints, chunks, joined, rank_in_group
from qase_sparql.graph.graph import rows_of
from qase_sparql.models.compute.memory import trim_heap
from qase_sparql.models.compute.parallel import in_parallel, one_by_one
from qase_sparql.models.evidence.candidates import Candidates
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.reasons import IS_WEAK, UNUSED, Reasons
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import Calibration
from qase_sparql.models.scoring.constraints import Constraints
from qase_sparql.models.scoring.network import Adapter
from qase_sparql.models.scoring.placement import Placer
from qase_sparql.models.scoring.table import LEAST_WORTH_LISTING, LinkTable
from qase_sparql.models.scoring.trust import trust

# A small graph's table goes far down, since all the evidence ranks better than the embedding alone.
_LOWEST_FLOOR, _LINKS_BELOW_LISTING = 1e-7, 500_000
_LEAST_EFFORT_FOR_DEPTH = 0.08
# A large graph's floor rises, to keep the table within memory.
_STORED_FOR_USUAL_FLOOR, _MOST_LINKS, _HIGHEST_FLOOR = 500_000, 5_000_000, 0.05
_REASONS_SHARE = 0.4  # a reason that is worth less than this share of the score does not carry it alone
_MEMBERS_FOR_A_SECOND_OPINION = 2  # it is asked of every candidate, and moves a score only a little
_LEAST_RESCORED = 0.005  # after a change nearby
_FEW = 8  # entities; their work is too little for threads to share
_LINKS_NEAR_THE_FLOOR = 500  # on which the embedding's score at the floor is measured


@dataclass(frozen=True)
class _Scored:
    """Links of one predicate, each with its score and its main reason."""

    links: Ints
    scores: Floats
    reasons: Ints

    @classmethod
    def above(cls, floor: float, links: Ints, scores: Floats, reasons: Callable[[Ints], Reasons]) -> _Scored:
        """`reasons` gives those of some rows. A link that is too unlikely to be listed gets none."""
        rows = np.flatnonzero(scores >= floor)
        own, is_listed = Reasons.none(len(rows)).rows, scores[rows] >= LEAST_WORTH_LISTING
        strengths, own[is_listed] = reasons(rows[is_listed])
        own[is_listed, IS_WEAK] = np.where(strengths < _REASONS_SHARE * scores[rows[is_listed]], 1, UNUSED)
        return cls(links[rows], scores[rows].astype(np.float32), own)

    def only(self, rows: Bools) -> _Scored:
        return _Scored(self.links[rows], self.scores[rows], self.reasons[rows])


class LinkScorer:
    """Takes a candidate from its features through an adapter and the calibration to the graph's own rules."""

    def __init__(
        self,
        evidence: EvidenceSet,
        weights: AdapterWeights,
        for_newcomers: AdapterWeights | None,
        calibration: Calibration,
    ) -> None:
        self._evidence, self._view, self._calibration = evidence, evidence.view, calibration
        self._adapter, self._constraints = Adapter(weights, evidence.view), Constraints(evidence.view.graph)
        self._placer = Placer(evidence, for_newcomers, calibration) if for_newcomers else None
        self._newness = self._placer.newness if self._placer else np.zeros(evidence.view.graph.entity_count)
        self._second_opinion = self._placer if calibration.as_newcomer_weight[0] else None
        self._own_columns = len(weights.columns)
        self._columns = weights.columns + (self._second_opinion.columns if self._second_opinion else ())

    def whole_table(self, context: FitContext) -> LinkTable:
        """The largest predicates go first. Any that time does not reach are only ranked, by the embedding."""
        graph = self._view.graph
        table = LinkTable.empty(graph.link_predicate_count)
        usual = min(LEAST_WORTH_LISTING * max(len(graph.links) / _STORED_FOR_USUAL_FLOOR, 1), _HIGHEST_FLOOR)
        goes_deep = self._view.effort.share >= _LEAST_EFFORT_FOR_DEPTH and len(graph.links) < _LINKS_BELOW_LISTING / 5
        lowest = _LOWEST_FLOOR if goes_deep else usual

        def score(predicate: int) -> _Scored | None:
            if not self._calibration.predicts(predicate) or context.deadline.passed:
                return None
            scored = self._scored(Candidates.of_predicate(self._evidence, self._columns, predicate), lowest, None, [])
            trim_heap()
            context.advance()
            return scored

        by_size = np.argsort(
            -np.bincount(graph.links[:, 1], minlength=graph.link_predicate_count), kind="stable"
        ).tolist()
        found = {
            predicate: own for predicate, own in zip(by_size, context.share_out(score, by_size), strict=True) if own
        }
        for predicate in filter(self._calibration.predicts, set(by_size) - found.keys()):
            table.tail_offsets[predicate] = self._mean_embedding_score(
                graph.links_of(predicate)[:_LINKS_NEAR_THE_FLOOR]
            )
        if not found:
            return table
        scored = joined(list(found.values()))
        floor = max(
            lowest,
            min(_highest_left_out(scored.scores, _LINKS_BELOW_LISTING), usual),
            min(_highest_left_out(scored.scores, _MOST_LINKS), _HIGHEST_FLOOR),
        )
        table.tail_offsets[list(found)] = [self._tail_offset(own, floor) for own in found.values()]
        return replace(table, floor=floor).extended(**vars(scored.only(scored.scores >= floor)))

    def rescored_around(self, table: LinkTable, focus: Mapping[int, Ints]) -> LinkTable:
        """With new scores for the likely links of the entities in focus, which are given for each predicate."""
        share_out = in_parallel if len(focus) > 1 and max(map(len, focus.values())) > _FEW else one_by_one
        found = share_out(lambda predicate: self._rescored(table, predicate, focus[predicate]), list(focus))
        replaced = np.concatenate([rows for _, rows in found])
        return table.extended(**vars(joined([scored for scored, _ in found])), replaced=replaced)

    def _rescored(self, table: LinkTable, predicate: int, focus: Ints) -> tuple[_Scored, Ints]:
        """With the rows that they replace. A long shot keeps its score, as does what another newcomer asked for."""
        own, keys = rows_of(table.links, predicate), self._view.graph.link_keys
        rows = own.start + np.flatnonzero(table.touches(focus, own))
        near = _Scored(table.links[rows], table.scores[rows], table.reasons[table.reason_ids[rows]])
        ends, is_likely = near.links[:, [0, 2]], near.scores >= _LEAST_RESCORED
        stays = ((self._newness[ends] > 0) & ~np.isin(ends, focus)).any(axis=1)
        candidates = Candidates.around(self._evidence, self._columns, predicate, focus, near.links[is_likely & ~stays])
        scored = self._scored(candidates, table.floor, focus, [near.only(is_likely & stays)])
        return scored, rows[is_likely | np.isin(keys(near.links), keys(scored.links))]

    def _scored(self, candidates: Candidates, floor: float, focus: Ints | None, kept: list[_Scored]) -> _Scored:
        """These candidates and the newcomers', each with its best score, under the graph's own rules."""
        links, predicate = candidates.links, candidates.predicate
        trusted, scores = trust(self._view, predicate, links), np.empty(len(links))
        for rows in chunks(np.arange(len(links))):
            scores[rows] = self._scores(candidates, links[rows], trusted[rows])
        scores *= (1 - self._newness[links[:, [0, 2]]]).prod(axis=1)
        parts = [*kept, _Scored.above(floor, links, scores, lambda rows: candidates.reasons(links[rows]))]
        for own, own_scores in self._placer.scored(predicate, focus) if self._placer else ():
            parts.append(_Scored.above(floor, own.links(), own_scores, own.reasons))
        scored = joined(parts)
        if len(parts) > 1:
            scored = scored.only(rank_in_group(self._view.graph.link_keys(scored.links), scored.scores) == 0)
        if len(scored.links):
            subjects, _, objects = scored.links.T
            scored = replace(scored, scores=self._constraints.applied(predicate, subjects, objects, scored.scores))
        return scored.only(scored.scores >= floor)

    def _scores(self, candidates: Candidates, links: Ints, trusted: Floats) -> Floats:
        """Curators have made most links that others imply. So the newcomers' adapter, which goes by text, has a say."""
        predicate, placer = candidates.predicate, self._second_opinion
        own, newcomers = np.hsplit(candidates.features(links, self._columns), [self._own_columns])
        as_newcomer = expit(placer.logits(newcomers, 2 * predicate, _MEMBERS_FOR_A_SECOND_OPINION)) if placer else 0
        logits = self._adapter.logits(links, own)
        return self._calibration.scores(logits, predicate, trusted, as_newcomer)

    def _tail_offset(self, scored: _Scored, floor: float) -> float:
        """The embedding's score of a link at the floor."""
        near = scored.links[np.argsort(np.abs(np.log(scored.scores / floor)), kind="stable")[:_LINKS_NEAR_THE_FLOOR]]
        return self._mean_embedding_score(near)

    def _mean_embedding_score(self, links: Ints) -> float:
        """Of links of one predicate."""
        if not len(links):
            return 0.0
        return float(self._view.embedding.two_way_scores(links[:, 0], 2 * int(links[0, 1]), links[:, 2]).mean())


def _highest_left_out(scores: Floats, count: int) -> float:
    """If only this many of the highest are kept."""
    return float(np.partition(scores, -count)[-count]) if len(scores) > count else 0.0
