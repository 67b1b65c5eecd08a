"""Entities that are probably one thing under two IRIs, as owl:sameAs links."""

from typing import Self

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.engine.curation.link_list import LinkList, Pattern
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.w3c import SAME_AS
from qase_sparql.models.report import DEFAULT_MIN_SCORE
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
from qase_sparql.reasoning.pairs import Pairs
from qase_sparql.reasoning.same_as import SameAs


class DuplicatePairs(LinkList):
    """The subject is the one to retire. A verdict on a pair holds either way round."""

    kind, if_empty = "duplicate", "No pair reaches this score."

    def __init__(self, state: EngineState) -> None:
        same_as = state.entailment.predicate_ids[SAME_AS]
        super().__init__(
            state, np.insert(state.indexes.duplicates.pairs, 1, same_as, axis=1), state.indexes.duplicates.scores
        )
        for accepted in (True, False):
            self.scores[self.are_among(state.judged.links[state.judged.accepted == accepted])] = (
                HIGHEST_SCORE * accepted
            )

    def are_among(self, links: Ints) -> Bools:
        return super().are_among(np.concatenate([links, links[:, ::-1]]))

    def within(self, is_own: Bools) -> Self:
        """Users can retire only a term of their own, so that one comes first."""
        found = self.touching(is_own)
        found.links = np.where(is_own[found.links[:, :1]], found.links, found.links[:, ::-1])
        return found

    def _matches(self, pattern: Pattern) -> Bools:
        """A pair has no direction, so an entity is looked for at both ends."""
        return super()._matches(pattern) | super()._matches(pattern[::-1])

    def reason(self, link: list[int]) -> str:
        return self._state.indexes.duplicates.reason(link[0], link[2], self._state.labels)


def repeat_stored_links(state: EngineState, links: Ints) -> Bools:
    """For each link, whether it would be a stored one if the likely duplicates were merged."""
    likely, graph = DuplicatePairs(state).matching([], DEFAULT_MIN_SCORE).links, state.graph
    if not len(likely):
        return np.zeros(len(links), bool)
    merged = SameAs(Pairs.of(likely[:, 0], likely[:, 2]), len(graph.terms)).representatives
    stored = graph.links[graph.between_named(graph.links)]
    own, others = (np.column_stack([merged(each[:, 0]), each[:, 1], merged(each[:, 2])]) for each in (links, stored))
    return np.isin(graph.link_keys(own), graph.link_keys(others))
