"""Stored triples that contradict each other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.reasoning.contradictions import Contradiction, Contradictions, Triple

_MOST_CITED = 20


class ContradictoryTriples(LinkList):
    """Each has the score 0, as the triples of a contradiction cannot all be right. An accepted one is not listed."""

    kind, if_empty = "contradiction", "Nothing contradicts the graph's axioms or its habits."

    def __init__(self, state: EngineState, clashes: Iterable[Contradiction] | None = None) -> None:
        """Without `clashes`, all of the graph's."""
        self._clashes: dict[Triple, list[Contradiction]] = {}
        for each in _in_turns(Contradictions(state.entailment) if clashes is None else clashes):
            self._clashes.setdefault(each.triples[0], []).append(each)
        super().__init__(state, np.array(list(self._clashes), np.int64).reshape(-1, 3), np.zeros(len(self._clashes)))

    def _reaches(self, min_score: float) -> Bools:
        return (self.scores >= min_score) & ~self.are_among(self._state.judged.links[self._state.judged.accepted])

    def _order(self) -> Ints:
        return np.arange(len(self))

    def _best_set(self) -> Self:
        return self

    def reason(self, link: list[int]) -> str:
        return " ".join(map(self._in_words, self._clashes[link[0], link[1], link[2]]))

    def _in_words(self, clash: Contradiction) -> str:
        claim = " ".join(map(self._state.labels.in_prose, clash.claim)).replace(" ,", ",")
        cited = [self._state.explainer.citer.said(*triple) for triple in clash.triples[:_MOST_CITED]]
        cited += ["and so on"] * (clash.is_cut or len(clash.triples) > _MOST_CITED)
        return f"Contradiction: {claim}. Stored: {'; '.join(cited)}."


def _in_turns(contradictions: Iterable[Contradiction]) -> Iterator[Contradiction]:
    """One of each rule and predicate, then the next of each, so that a hundred of one sort do not bury the others."""
    seen, turns = Counter[tuple[str, int]](), list[tuple[int, Contradiction]]()
    for each in contradictions:
        seen[each.rule, each.triples[0][1]] += 1
        turns.append((seen[each.rule, each.triples[0][1]], each))
    return (each for _, each in sorted(turns, key=lambda turn: turn[0]))
