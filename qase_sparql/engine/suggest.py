"""The whole graph's predicted links, best first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.engine.knowledge import NAMESPACE, Knowledge
from qase_sparql.engine.options import MinScore
from qase_sparql.engine.scores import best_set_size, decimal, rounded
from qase_sparql.errors import OptionError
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


class Suggestions:
    def __init__(
        self,
        knowledge: Knowledge,
        min_score: MinScore,
        subject: str | None = None,
        predicate: str | None = None,
        value: str | None = None,
    ) -> None:
        self._knowledge = knowledge
        graph, table = knowledge.graph, knowledge.links.table
        links, scores = table.links, rounded(table.scores)
        for column, term in enumerate((subject, predicate, value)):
            ids = graph.link_predicate_ids if column == 1 else graph.term_ids
            if term and term not in ids:
                raise OptionError(knowledge.unknown_predicate(term) if column == 1 else knowledge.unknown_entity(term))
            if term:
                links, scores = links[links[:, column] == ids[term]], scores[links[:, column] == ids[term]]
        kept = scores >= max(0 if min_score == "auto" else min_score, 1e-30)
        order = np.flatnonzero(kept)[np.lexsort((*links[kept].T[::-1], -scores[kept]))]
        if min_score == "auto":
            order = order[: best_set_size(scores[order])]
        self.links: Ints = links[order]
        self.scores: Floats = scores[order]

    def __len__(self) -> int:
        return len(self.links)

    def first(self, limit: int | None) -> Iterator[Suggestion]:
        graph, explainer = self._knowledge.graph, self._knowledge.explainer
        for (subject, predicate, value), score in zip(self.links[:limit].tolist(), self.scores.tolist(), strict=False):
            stored = graph.adjacency.follow(np.array([subject]), 2 * predicate)[1].tolist()
            yield Suggestion(
                graph.terms[subject],
                graph.predicates[predicate],
                graph.terms[value],
                score,
                explainer.of_link(subject, predicate, value).text,
                tuple(graph.terms[term] for term in stored),
            )


def as_statements(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    """Turtle that describes each link with its score, and does not assert it."""
    yield f"@prefix rdf: <{COMMON_PREFIXES['rdf']}> .\n@prefix qase: <{NAMESPACE}> .\n"
    for each in suggestions:
        yield (
            f"\n[] a rdf:Statement ;\n  rdf:subject {each.subject} ;\n  rdf:predicate {each.predicate} ;\n"
            f"  rdf:object {each.object} ;\n  qase:score {decimal(each.score)} ;\n  qase:why {quoted(each.reason)} .\n"
        )
