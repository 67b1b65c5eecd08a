"""Words for reasons: stored triples and quoted text, which a curator can check against the graph."""

import re
from dataclasses import dataclass

from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels, is_naming
from qase_sparql.models.text.words import WORD, name_of_iri, name_words
from qase_sparql.store.terms import in_full, is_text, lexical_form

Triple = tuple[str, str, str]
_QUOTE_MARGIN = 45  # characters before a name, which hold the words that tell its role


@dataclass(frozen=True)
class Explanation:
    """Some words, and the stored triples that they cite, in N-Triples syntax."""

    text: str
    triples: tuple[Triple, ...] = ()

    @classmethod
    def by_rule(cls, premises: list[Explanation], support: int, cases: int) -> Explanation:
        said = ", and ".join(each.text for each in premises)
        record = f"Where that is so, the graph has such a link in {support} of {cases} cases."
        return cls(f"Because {said}. {record}", tuple(triple for each in premises for triple in each.triples))


class Citer:
    """Cites one graph."""

    def __init__(self, graph: Graph, labels: Labels) -> None:
        self.graph, self.labels = graph, labels

    def name(self, term: int) -> str:
        return self.labels.in_prose(self.graph.terms[term])

    def predicate(self, relation: int) -> str:
        return self.labels.in_prose(self.graph.predicates[relation // 2])

    def step(self, source: int, relation: int, target: int) -> Explanation:
        """The triple that leads from the source to the target."""
        subject, value = (target, source) if relation % 2 else (source, target)
        triple = self.graph.terms[subject], self.graph.predicates[relation // 2], in_full(self.graph.terms[value])
        return Explanation(" ".join(map(self.labels.in_prose, triple)), (triple,))

    def naming(self, entity: int) -> tuple[Triple, ...]:
        """The triples that give it the label by which it is called."""
        label = self.labels.label(self.graph.terms[entity])
        found = (self.step(entity, 2 * used, value) for used, value, text in self._texts(entity) if text == label)
        return next((each.triples for each in found), ())

    def _texts(self, entity: int) -> list[tuple[int, int, str]]:
        """Its strings, each with its predicate and its own number."""
        terms = self.graph.terms
        values = self.labels.values_of(entity)
        return [(predicate, value, lexical_form(terms[value])) for predicate, value in values if is_text(terms[value])]

    def quote(self, entity: int, named: int, cue: str = "") -> Explanation | None:
        """The words with which the entity's text names the other: after the cue, if they can be found there."""
        own = self._texts(named)
        own = [each for each in own if is_naming(self.graph.predicates[each[0]])] or own
        names = [*(name_words(text) for _, _, text in own), name_of_iri(self.graph.terms[named])]
        spellings = [r"[\W_]*".join(map(re.escape, name)) for name in sorted(names, key=len, reverse=True) if name]
        quotes = []
        for predicate, value, text in self._texts(entity) if spellings else ():
            for match in re.finditer("|".join(spellings), text, re.IGNORECASE):
                start, stop = max(match.start() - _QUOTE_MARGIN, 0), match.end() + _QUOTE_MARGIN // 3
                words = "…" * (start > 0) + " ".join(text[start:stop].split()) + "…" * (stop < len(text))
                said = f"the {self.predicate(2 * predicate)} of {self.name(entity)} says “{words}”"
                is_cued = cue in WORD.findall(text[start : match.start()].lower())
                quotes.append((not is_cued, -len(match[0]), said, self.step(entity, 2 * predicate, value).triples))
        return Explanation(*min(quotes)[2:]) if quotes else None
