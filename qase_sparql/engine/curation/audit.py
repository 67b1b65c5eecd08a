"""Stored triples that contradict each other, and then links that look wrong."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.engine.curation.contradictions import ContradictoryTriples
from qase_sparql.engine.curation.link_list import Suggestion
from qase_sparql.engine.state.engine_state import EngineState
lazy from qase_sparql.engine.curation.unlikely import UnlikelyLinks  # it needs torch

Stage = Callable[[str, int], Callable[[], None]]  # starts a stage of so many steps, and gives what to call after each


class Audit(ContradictoryTriples):
    """A link that only looks wrong has the chance that it is right as its score."""

    if_empty = "Nothing contradicts the graph's axioms or its habits, and no link looks wrong."

    def __init__(self, state: EngineState, deadline: Deadline, stage: Stage) -> None:
        super().__init__(state)
        self.notes = state.model.report.notes
        if state.model.adapter:
            self._unlikely = UnlikelyLinks(state, deadline, stage)
            unlikely = self._unlikely.matching([], 0)
            unlikely = unlikely.only(~unlikely.are_among(self.links))
            self.links, self.notes = np.concatenate([self.links, unlikely.links]), unlikely.notes
            self.scores = np.append(self.scores, unlikely.scores)

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        found = super()._suggestion(link, score)
        return found if tuple(link) in self._clashes else replace(found, kind="unlikely")

    def reason(self, link: list[int]) -> str:
        return super().reason(link) if tuple(link) in self._clashes else self._unlikely.reason(link)
