"""Why a link is predicted, in words that a curator can check against the graph."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Ints, find
from qase_sparql.engine.state.bindings import NONE
from qase_sparql.engine.state.derived_citing import DerivedLinkCiter
from qase_sparql.engine.state.link_index import LinkIndex
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels
from qase_sparql.graph.views.restrictions import as_n_triples
from qase_sparql.models.evidence.citing import Explanation
from qase_sparql.models.evidence.reasons import ACCEPTED, Reason
from qase_sparql.models.evidence.sources import SOURCES

ACCEPTED_REASON = "It is accepted in the verdicts, and not yet in the data."
_MOST_CACHED = 10_000
_NO_REASON = "No one piece of evidence speaks for it, only weak signs together."
_SEVERAL = "That alone does not carry the score: several weaker signs agree with it."


class Explainer:
    """Has the source of a link's main reason put it into words. Where there is none, it shows similar entities."""

    def __init__(self, links: LinkIndex, evidence: Graph, labels: Labels) -> None:
        """`evidence` is the graph as the model saw it."""
        self._links, self._graph, self._table = links, evidence, links.table
        self.citer = DerivedLinkCiter(evidence, labels, links.entailment)
        # Not an lru_cache, whose hold on a bound method would keep a replaced graph in memory.
        self._explained: dict[tuple[int, ...], Explanation] = {}

    def of_link(self, *link: int) -> Explanation:
        """Of a subject, a predicate and an object."""
        if not (found := self._explained.get(link)):
            if len(self._explained) >= _MOST_CACHED:
                self._explained.clear()
            found = self._explained[link] = self._of_link(*link)
        return found

    def of_solution(self, assumed: Ints, score: float) -> tuple[str, str]:
        """The assumed links as N-Triples, and the reasons for them and for the entailed links that it uses."""
        links = self._links.from_keys(np.sort(assumed[assumed > NONE])).tolist()
        entailed = self._links.from_entailed_keys(np.unique(assumed[assumed < NONE])).tolist()
        if not links and not entailed:
            return "", "It lies inside the query's cones, which assume no particular link."
        scores = [self._links.score(*link) for link in links]
        lines = [
            f"{self.citer.said(*link)} ({own:.2g}). {self.of_link(*link).text}"
            for own, link in zip(scores, links, strict=True)
        ]
        lines += [f"{self.citer.said(*link)} is entailed. {self.citer.proof(*link).text}" for link in entailed]
        if self._links.model.search.t_norm == "product" and (factor := score / np.prod(scores)) < 0.9999:
            lines.append(f"What the query excludes may hold too, which multiplies the score by {factor:.3g}.")
        terms, predicates = self._graph.terms, self._graph.predicates
        triples = (as_n_triples(terms[subject], predicates[used], terms[value]) for subject, used, value in links)
        return "\n".join(triples), "\n".join(lines)

    def _of_link(self, subject: int, predicate: int, value: int) -> Explanation:
        keys, rows = self._table_index
        place = find(keys, self._graph.link_keys(np.array([[subject, predicate, value]])))[0]
        if place >= 0:
            number = self._table.reason_ids[rows[place]]
            reason = Reason.from_row(self._table.reasons[number])
            if reason.source == ACCEPTED:
                return Explanation(ACCEPTED_REASON)
            if found := self.in_words(reason, subject, value):
                return replace(found, text=f"{found.text} {_SEVERAL}") if reason.is_weak else found
        return self._by_likeness(subject, predicate, value)

    def in_words(self, reason: Reason, subject: int, value: int) -> Explanation | None:
        if reason.source < 0:
            return None
        name, state = list(self._links.model.sources.items())[reason.source]
        source, target = (value, subject) if reason.relation % 2 else (subject, value)
        return SOURCES[name].explain(reason, source, target, state, self.citer)

    @cached_property
    def _table_index(self) -> tuple[Ints, Ints]:
        keys = self._graph.link_keys(self._table.links)
        order = np.argsort(keys)
        return keys[order], order

    def _by_likeness(self, subject: int, predicate: int, value: int) -> Explanation:
        vectors, adjacency = self._links.model.embedding.entities, self._graph.adjacency
        for own, other, relation in ((subject, value, 2 * predicate + 1), (value, subject, 2 * predicate)):
            peers = adjacency.follow(np.array([other]), relation)[1]
            if len(peers) and adjacency.node_degrees[own] > 1:  # with fewer links, its vector says nothing
                likeness = vectors[peers] @ vectors[own] / (np.linalg.norm(vectors[peers], axis=1) + 1e-9)
                nearest = peers[np.argsort(-likeness, kind="stable")[:2]].tolist()
                cited = [self.citer.step(other, relation, peer) for peer in nearest]
                like = f"Those whose links are most like those of {self.citer.name(own)}, and that have such a link"
                text = f"{_NO_REASON} {like}: {'; '.join(each.text for each in cited)}."
                return Explanation(text, tuple(triple for each in cited for triple in each.triples))
        return Explanation(_NO_REASON)
