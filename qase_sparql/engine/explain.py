"""Why a link is predicted, in words that a curator can check against the graph."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Ints, find
from qase_sparql.engine.bindings import NONE
from qase_sparql.engine.labels import Labels
from qase_sparql.engine.links import Links
from qase_sparql.models.reasons import ACCEPTED, NO_RULE, Reason
from qase_sparql.models.text import WORD, name_of_iri, name_words
from qase_sparql.store.adjacency import Adjacency
from qase_sparql.store.terms import in_full, is_text, lexical_form

Triple = tuple[str, str, str]

_WEAKEST_RULE = 0.05
_QUOTE_MARGIN = 45
_MOST_CACHED = 10_000


@dataclass(frozen=True)
class Explanation:
    text: str
    triples: tuple[Triple, ...]  # the stored triples that the text cites, in N-Triples syntax


class Explainer:
    def __init__(self, links: Links, labels: Labels) -> None:
        self._links, self._graph, self._table = links, links.graph, links.table
        self.labels = labels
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
        """The assumed links as N-Triples, and the reasons for them."""
        if not (links := self._links.from_keys(np.sort(assumed[assumed != NONE])).tolist()):
            return "", "It lies inside the query's cones, which assume no particular link."
        triples = [self._triple(*link) for link in links]
        scores = [self._links.score(*triple) for triple in triples]
        lines = [
            f"{self._say(triple)} ({own:.2g}). {self.of_link(*link).text}"
            for triple, own, link in zip(triples, scores, links, strict=True)
        ]
        if self._links.model.search.t_norm == "product" and (factor := score / np.prod(scores)) < 0.9999:
            lines.append(f"What the query excludes may hold too, which multiplies the score by {factor:.3g}.")
        return "\n".join(f"{' '.join(triple)} ." for triple in triples), "\n".join(lines)

    def _of_link(self, subject: int, predicate: int, value: int) -> Explanation:
        keys, rows = self._table_index
        place = find(keys, self._graph.link_keys(np.array([[subject, predicate, value]])))[0]
        if place >= 0:
            reason = Reason.from_row(self._table.reasons[self._table.reason_ids[rows[place]]])
            if reason.support == ACCEPTED:
                return Explanation("It is accepted in the verdicts, and not yet in the data.", ())
            source, target = (value, subject) if reason.head % 2 else (subject, value)
            if reason.support != NO_RULE and reason.support >= _WEAKEST_RULE * reason.cases:
                found = self._by_path(reason, source, target) if reason.is_path else self._by_trait(reason, source)
                if found:
                    said, triples = found
                    record = f"Where that is so, the graph has such a link in {reason.support} of {reason.cases} cases."
                    return Explanation(f"Because {said}. {record}", triples)
        return self._by_likeness(subject, predicate, value)

    @cached_property
    def _table_index(self) -> tuple[Ints, Ints]:
        keys = self._graph.link_keys(self._table.links)
        order = np.argsort(keys)
        return keys[order], order

    @cached_property
    def _steps(self) -> Adjacency:
        first = self._graph.link_predicate_count
        mentions = np.insert(self._table.mentions, 1, first, axis=1)
        return Adjacency(np.concatenate([self._graph.links, mentions]), self._graph.entity_count, first + 1)

    def _by_path(self, reason: Reason, source: int, target: int) -> tuple[str, tuple[Triple, ...]] | None:
        mention = self._graph.link_predicate_count
        relations = [min(relation // 2, mention) * 2 + relation % 2 for relation in reason.body]
        paths = np.array([[source]])
        for relation in relations[:-1]:
            owners, ends = self._steps.follow(paths[:, -1], relation)
            fresh = (paths[owners] != ends[:, None]).all(axis=1) & (ends != target)
            paths = np.column_stack([paths[owners], ends])[fresh]
        paths = paths[self._steps.contains(paths[:, -1], relations[-1], np.full(len(paths), target))]
        if not len(paths):
            return None
        nodes, steps = [*paths[0].tolist(), target], []
        for relation, start, end in zip(reason.body, nodes, nodes[1:], strict=False):
            start, end = (end, start) if relation % 2 else (start, end)
            if relation // 2 < mention:
                steps.append((self._say(triple := self._triple(start, relation // 2, end)), triple))
            elif quote := self._quote(start, end, ["", *self._table.cues][relation // 2 - mention]):
                steps.append(quote)
            else:
                return None
        return ", and ".join(said for said, _ in steps), tuple(triple for _, triple in steps)

    def _quote(self, entity: int, named: int, cue: str) -> tuple[str, Triple] | None:
        """The words with which the entity's text names the other: after the cue, if they can be found there."""
        graph = self._graph
        texts = [
            lexical_form(graph.terms[value]) for _, value in self.labels.values_of(named) if is_text(graph.terms[value])
        ]
        names = [name for name in [*map(name_words, texts), name_of_iri(graph.terms[named])] if name]
        spelled = "|".join(r"[\W_]*".join(map(re.escape, name)) for name in sorted(names, key=len, reverse=True))
        quotes = []
        for predicate, value in self.labels.values_of(entity):
            text = lexical_form(graph.terms[value])
            for match in re.finditer(spelled, text, re.IGNORECASE) if names and is_text(graph.terms[value]) else ():
                start, stop = max(match.start() - _QUOTE_MARGIN, 0), match.end() + _QUOTE_MARGIN // 3
                words = "…" * (start > 0) + " ".join(text[start:stop].split()) + "…" * (stop < len(text))
                said = f"the {self.labels.say(graph.predicates[predicate])} of {self.labels.say(graph.terms[entity])}"
                is_cued = cue in WORD.findall(text[start : match.start()].lower())
                quotes.append(
                    (not is_cued, -len(match[0]), f"{said} says “{words}”", self._triple(entity, predicate, value))
                )
        return min(quotes)[2:] if quotes else None

    def _by_trait(self, reason: Reason, source: int) -> tuple[str, tuple[Triple, ...]] | None:
        predicate, is_inverse = divmod(reason.body[0], 2)
        values = [value for used, value in self.labels.values_of(source) if used == predicate and not is_inverse]
        if predicate < self._graph.link_predicate_count:
            values += self._graph.adjacency.follow(np.array([source]), reason.body[0])[1].tolist()
        if not (values := [value for value in values if reason.value in (value, -1)]):
            return None
        triple = self._triple(*((values[0], predicate, source) if is_inverse else (source, predicate, values[0])))
        if reason.value >= 0:
            return self._say(triple), (triple,)
        role = "is the value of a" if is_inverse else "has a"
        return f"{self.labels.say(self._graph.terms[source])} {role} {self.labels.say(triple[1])}", (triple,)

    def _by_likeness(self, subject: int, predicate: int, value: int) -> Explanation:
        vectors, adjacency = self._links.model.embedding.entities, self._graph.adjacency
        for own, other, relation in ((subject, value, 2 * predicate + 1), (value, subject, 2 * predicate)):
            peers = adjacency.follow(np.array([other]), relation)[1]
            if len(peers):
                likeness = vectors[peers] @ vectors[own] / (np.linalg.norm(vectors[peers], axis=1) + 1e-9)
                nearest = peers[np.argsort(-likeness, kind="stable")[:2]].tolist()
                triples = tuple(
                    self._triple(*((peer, predicate, other) if relation % 2 else (other, predicate, peer)))
                    for peer in nearest
                )
                like = f"Entities most like {self.labels.say(self._graph.terms[own])} that have the link"
                return Explanation(
                    f"Only the embedding speaks for it. {like}: {'; '.join(map(self._say, triples))}.", triples
                )
        return Explanation("Only the embedding speaks for it, and neither end has such a link yet.", ())

    def _triple(self, subject: int, predicate: int, value: int) -> Triple:
        graph = self._graph
        return graph.terms[subject], graph.predicates[predicate], in_full(graph.terms[value])

    def _say(self, triple: Triple) -> str:
        return " ".join(map(self.labels.say, triple))
