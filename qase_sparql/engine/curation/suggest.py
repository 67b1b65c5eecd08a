"""The whole graph's predicted links, best first."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.engine.planning.options import MinScore
from qase_sparql.engine.state.engine_state import NAMESPACE, EngineState
from qase_sparql.engine.state.scores import best_set_size, decimal, rounded
from qase_sparql.store.terms import COMMON_PREFIXES, quoted


@dataclass(frozen=True)
class Suggestion:
    """Terms are in N-Triples syntax."""

    subject: str
    predicate: str
    object: str
    score: float
    reason: str
    stored_values: tuple[str, ...]  # what the subject already has for the predicate


class LinkList:
    """Scored links, to be narrowed down and then read as suggestions."""

    least_likely_first = False

    def __init__(self, state: EngineState, links: Ints, scores: Floats) -> None:
        self._state = state
        self.links, self.scores = links, rounded(scores)

    def __len__(self) -> int:
        return len(self.links)

    def only(self, rows: Ints | Bools) -> "LinkList":
        narrowed = copy.copy(self)
        narrowed.links, narrowed.scores = self.links[rows], self.scores[rows]
        return narrowed

    def without(self, links: Ints) -> "LinkList":
        keys = self._state.graph.link_keys
        return self.only(~np.isin(keys(self.links), keys(links)))

    def matching(self, pattern: Sequence[int | None], min_score: MinScore) -> "LinkList":
        """In order. `pattern` is a subject, a predicate and an object, with None for any."""
        kept = self.scores >= max(0 if min_score == "auto" else min_score, 1e-300)
        for column, wanted in enumerate(pattern):
            kept &= wanted is None or self.links[:, column] == wanted
        ranking = self.scores[kept] if self.least_likely_first else -self.scores[kept]
        order = np.flatnonzero(kept)[np.lexsort((*self.links[kept].T[::-1], ranking))]
        return self.only(order[: best_set_size(self.scores[order])] if min_score == "auto" else order)

    def first(self, limit: int | None) -> Iterator[Suggestion]:
        return map(self._suggestion, self.links[:limit].tolist(), self.scores.tolist())

    def _reason(self, link: list[int]) -> str:
        return self._state.explainer.of_link(*link).text

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        graph, (subject, predicate, value) = self._state.graph, link
        stored = graph.adjacency.follow(np.array([subject]), 2 * predicate)[1].tolist()
        terms = graph.terms[subject], graph.predicates[predicate], graph.terms[value]
        return Suggestion(*terms, score, self._reason(link), tuple(graph.terms[term] for term in stored))


def predicted_links(state: EngineState) -> LinkList:
    table = state.model.table
    is_listed = (table.scores >= table.listing_floor) & ~state.links.is_deprecated[table.links[:, [0, 2]]].any(axis=1)
    return LinkList(state, table.links[is_listed], table.scores[is_listed])


def as_statements(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    """Turtle that describes each link with its score, and does not assert it."""
    yield f"@prefix rdf: <{COMMON_PREFIXES['rdf']}> .\n@prefix qase: <{NAMESPACE}> .\n"
    for each in suggestions:
        yield (
            f"\n[] a rdf:Statement ;\n  rdf:subject {each.subject} ;\n  rdf:predicate {each.predicate} ;\n"
            f"  rdf:object {each.object} ;\n  qase:score {decimal(each.score)} ;\n  qase:why {quoted(each.reason)} .\n"
        )
