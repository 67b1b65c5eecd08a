"""Entities that lack a predicate which their kind nearly always has, each with the guesses worth reading."""

from typing import Self

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, rank_in_group
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.graph import rows_of
from qase_sparql.models.evidence.kinds import Kinds, namespaces
from qase_sparql.models.evidence.traits import NEARLY_ALWAYS, Traits
from qase_sparql.models.verdicts.judged import NO_GUESS

GUESSES_A_GAP = 3
_WORTH_READING = 0.05
_FEWEST_HOLDERS = 10  # a rarer predicate is usual for no kind


class Gaps(LinkList):
    """A gap with no guess has the score 0. Free text, numbers and dates never get one."""

    kind, if_empty = "missing", "No entity lacks a predicate that its kind nearly always has."

    def __init__(self, state: EngineState, new_entities: Bools | None = None) -> None:
        """`new_entities` are measured as newcomers are, though they may have been given some links."""
        self._state, graph = state, state.evidence_graph
        traits, kinds = Traits(graph, graph.links), Kinds(graph, namespaces(graph), state.links.is_deprecated)
        may_lack, is_newcomer = ~state.links.is_deprecated, kinds.newness(0) > 0.5
        may_lack[graph.named_count - graph.category_count :] = False
        if new_entities is not None:
            may_lack, is_newcomer = may_lack & new_entities, new_entities
        dismissed = state.judged.links[state.judged.links[:, 2] == NO_GUESS]
        parts: list[tuple[Ints, Floats]] = [(graph.links[:0], np.empty(0))]
        self._usualness: dict[tuple[int, int], float] = {}
        for predicate in range(len(graph.predicates)):
            subjects = np.concatenate([each[rows_of(each, predicate), 0] for each in (graph.links, graph.values)])
            is_filled = np.bincount(subjects, minlength=graph.entity_count) > 0
            is_complete = state.model.adapter and state.is_link(graph.predicates[predicate])
            if is_filled.sum() < _FEWEST_HOLDERS or (is_complete and not state.links.can_rank(2 * predicate)):
                continue
            # Newcomers are measured by the placed members of their kind, since they lack every predicate.
            of_placed = kinds.mean(is_filled)
            is_expected = np.where(is_newcomer, of_placed >= NEARLY_ALWAYS, traits.expected(2 * predicate))
            is_expected[dismissed[dismissed[:, 1] == predicate, 0]] = False
            subjects = _without_entailed(state, np.flatnonzero(is_expected & may_lack & ~is_filled), predicate)
            shares = np.where(is_newcomer, of_placed, traits.usualness(2 * predicate)[:, 0])[subjects].tolist()
            self._usualness.update(zip(((subject, predicate) for subject in subjects.tolist()), shares, strict=True))
            parts.append(self._guesses(subjects, predicate))
        super().__init__(state, *map(np.concatenate, zip(*parts, strict=True)))

    def _guesses(self, subjects: Ints, predicate: int) -> tuple[Ints, Floats]:
        links, scores = self._best_values(subjects, predicate, _WORTH_READING)
        unguessed = np.setdiff1d(subjects, links[:, 0])
        empty = np.column_stack([unguessed, np.tile([predicate, NO_GUESS], (len(unguessed), 1))])
        return np.concatenate([links, empty]), np.append(scores, np.zeros(len(unguessed)))

    def _best_values(self, subjects: Ints, predicate: int, lowest: float) -> tuple[Ints, Floats]:
        edges, is_deprecated = (
            self._state.links.edges(2 * predicate, lowest, "predicted"),
            self._state.links.is_deprecated,
        )
        rows = np.flatnonzero(
            np.isin(edges.sources, subjects) & (edges.scores >= lowest) & ~is_deprecated[edges.targets]
        )
        rows = rows[rank_in_group(edges.sources[rows], edges.scores[rows]) < GUESSES_A_GAP]
        return np.column_stack([edges.sources[rows], np.full(len(rows), predicate), edges.targets[rows]]), edges.scores[
            rows
        ]

    def _reaches(self, min_score: float) -> Bools:
        return self.scores >= min_score

    def _order(self) -> Ints:
        """Among gaps with no guess, the most unusual come first."""
        shares = np.array([self._usualness[subject, predicate] for subject, predicate, _ in self.links.tolist()])
        return np.lexsort((*self.links.T[::-1], -shares, -self.scores))

    def _best_set(self) -> Self:
        return LinkList._best_set(self.only(self.scores > 0))

    def reason(self, link: list[int]) -> str:
        said = f"It has none, though {self._usualness[link[0], link[1]]:.0%} of its kind have one."
        return said if link[2] == NO_GUESS else f"{said} {super().reason(link)}"


def _without_entailed(state: EngineState, subjects: Ints, predicate: int) -> Ints:
    if state.entailment.adds_to(predicate):
        for _, entailed in state.entailment.in_batches(subjects, 2 * predicate):
            subjects = np.setdiff1d(subjects, entailed.sources)
    return subjects
