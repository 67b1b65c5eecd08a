"""Entities that lack a predicate which their kind nearly always has, each with its best guesses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Floats, Ints, chunks, rank_in_group
from qase_sparql.engine.curation.suggest import LinkList, Suggestion
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.evidence.kinds import Kinds, namespaces
from qase_sparql.models.evidence.traits import NEARLY_ALWAYS, Traits

_GUESSES_A_GAP = 3
_WEAKEST_RUNNER_UP = 0.05  # the best guess is always given, and the others only if they stand a chance
_FEWEST_HOLDERS = 10  # a rarer predicate is usual for no kind
_SLOTS_A_BATCH = 64


class Gaps(LinkList):
    """The best guesses for each usual slot that is empty."""

    def __init__(self, state: EngineState) -> None:
        graph = state.graph
        traits, kinds = Traits(graph, graph.links), Kinds(graph, namespaces(graph), state.links.is_deprecated)
        is_live, is_newcomer = ~state.links.is_deprecated, kinds.newness(0) > 0.5
        parts: list[tuple[Ints, Floats]] = [(graph.links[:0], np.empty(0))]
        self._usualness: dict[tuple[str, str], float] = {}
        for predicate in range(graph.link_predicate_count):
            degrees = graph.adjacency.degrees(np.arange(graph.entity_count), 2 * predicate)
            if state.links.can_rank(2 * predicate) and np.count_nonzero(degrees) >= _FEWEST_HOLDERS:
                # Newcomers are measured by the placed members of their kind, since they lack every predicate.
                of_placed = kinds.mean(degrees > 0)
                is_expected = np.where(is_newcomer, of_placed >= NEARLY_ALWAYS, traits.expected(2 * predicate))
                subjects = np.flatnonzero((is_expected & is_live & (degrees == 0))[: graph.iri_count])
                shares = np.where(is_newcomer, of_placed, traits.usualness(2 * predicate)[:, 0])[subjects].tolist()
                slots = ((graph.terms[subject], graph.predicates[predicate]) for subject in subjects)
                self._usualness.update(zip(slots, shares, strict=True))
                parts += _guesses(state, subjects, predicate)
        super().__init__(
            state, np.concatenate([links for links, _ in parts]), np.concatenate([scores for _, scores in parts])
        )

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        found = super()._suggestion(link, score)
        share = self._usualness[found.subject, found.predicate]
        return replace(found, reason=f"It has none, though {share:.0%} of its kind have one. {found.reason}")


def _guesses(state: EngineState, subjects: Ints, predicate: int) -> Iterator[tuple[Ints, Floats]]:
    def links(some_subjects: Ints, objects: Ints) -> Ints:
        return np.column_stack([some_subjects, np.full(len(objects), predicate), objects])

    edges = state.links.edges(2 * predicate, predicted_only=True)
    rows = np.flatnonzero(
        np.isin(edges.sources, subjects) & (edges.scores > 0) & ~state.links.is_deprecated[edges.targets]
    )
    ranks = rank_in_group(edges.sources[rows], edges.scores[rows])
    rows = rows[(ranks == 0) | (ranks < _GUESSES_A_GAP) & (edges.scores[rows] >= _WEAKEST_RUNNER_UP)]
    yield links(edges.sources[rows], edges.targets[rows]), edges.scores[rows]
    unguessed = np.setdiff1d(subjects, edges.sources[rows])
    for some in chunks(unguessed, _SLOTS_A_BATCH):
        scores = state.links.tail_scores(some, 2 * predicate)
        yield links(some, scores.argmax(axis=1)), scores.max(axis=1)
