"""Stored triples that contradict each other, and then links that look wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.engine.curation.link_list import Kind, LinkList, Suggestion
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.reasoning.contradictions import Contradiction, Contradictions, Triple

Stage = Callable[[str, int], Callable[[], None]]  # starts a stage of so many steps, and gives what to call after each
_MOST_CITED = 20


class Audit(LinkList):
    """A contradiction has the score 0, as its triples cannot all be right. Another link has the chance that it is."""

    if_empty = "Nothing contradicts the graph's axioms or its habits, and no link looks wrong."

    def __init__(self, state: EngineState, deadline: Deadline, stage: Stage = lambda *_: lambda: None) -> None:
        self._clashes: dict[Triple, list[Contradiction]] = {}
        for each in _in_turns(Contradictions(state.entailment)):
            self._clashes.setdefault(each.triples[0], []).append(each)
        links, scores = np.array(list(self._clashes), np.int64).reshape(-1, 3), np.zeros(len(self._clashes))
        notes = state.model.report.notes
        if state.model.adapter:
            from qase_sparql.engine.curation.unlikely import UnlikelyLinks  # it needs torch

            self._unlikely = unlikely = UnlikelyLinks(state, deadline, stage)
            unlikely = unlikely.matching([], 0)
            unlikely = unlikely.only(~unlikely.are_among(links))
            links, scores, notes = (
                np.concatenate([links, unlikely.links]),
                np.append(scores, unlikely.scores),
                unlikely.notes,
            )
        super().__init__(state, links, scores)
        is_open = ~self.are_among(state.judged(accepted=True))
        self.links, self.scores, self.notes = self.links[is_open], self.scores[is_open], notes

    def _reaches(self, min_score: float) -> Bools:
        return self.scores >= min_score

    def _order(self) -> Ints:
        return np.arange(len(self))

    def _best_set(self) -> Self:
        return self

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        kind: Kind = "contradiction" if tuple(link) in self._clashes else "unlikely"
        return replace(super()._suggestion(link, score), kind=kind)

    def reason(self, link: list[int]) -> str:
        clashes = self._clashes.get((link[0], link[1], link[2]))
        return " ".join(map(self._in_words, clashes)) if clashes else self._unlikely.reason(link)

    def _in_words(self, clash: Contradiction) -> str:
        claim = " ".join(map(self._state.labels.in_prose, clash.claim)).replace(" ,", ",")
        cited = [self._state.explainer.citer.said(*triple) for triple in clash.triples[:_MOST_CITED]]
        cited += ["and so on"] * (clash.is_cut or len(clash.triples) > _MOST_CITED)
        return f"Contradiction: {claim}. Stored: {'; '.join(cited)}."


def _in_turns(contradictions: Contradictions) -> Iterator[Contradiction]:
    """One of each rule and predicate, then the next of each, so that a hundred of one sort do not bury the others."""
    seen, turns = Counter[tuple[str, int]](), list[tuple[int, Contradiction]]()
    for each in contradictions:
        seen[each.rule, each.triples[0][1]] += 1
        turns.append((seen[each.rule, each.triples[0][1]], each))
    return (each for _, each in sorted(turns, key=lambda turn: turn[0]))
