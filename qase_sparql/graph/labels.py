"""Terms as people know them."""

from collections.abc import Mapping

import numpy as np

from qase_sparql.graph.graph import Graph
from qase_sparql.store.terms import is_text, lexical_form, local_name, shorten

_NAMING = ("preflabel", "label", "name", "title")
_LONGEST = 80


class Labels:
    """Finds an entity's literals, and the name by which to call it."""

    def __init__(self, graph: Graph, prefixes: Mapping[str, str]) -> None:
        self._graph, self._prefixes = graph, prefixes
        self._values = graph.values[np.argsort(graph.values[:, 0], kind="stable")]
        self._subjects = self._values[:, 0].copy()
        names = (local_name(iri).lower() for iri in graph.predicates)
        self._naming = {number: _NAMING.index(name) for number, name in enumerate(names) if name in _NAMING}

    def values_of(self, entity: int) -> list[list[int]]:
        """Its literals, each as [predicate, term]."""
        start, stop = self._subjects.searchsorted([entity, entity + 1])
        return list(self._values[start:stop, 1:].tolist())

    def label(self, term: str) -> str | None:
        """English or untagged first."""
        terms = self._graph.terms
        found = [
            (not terms[value].endswith(('"', '"@en')), self._naming[predicate], terms[value])
            for predicate, value in self.values_of(self._graph.term_ids.get(term, -1))
            if predicate in self._naming and is_text(terms[value])
        ]
        return _clipped(lexical_form(min(found)[2])) if found else None

    def say(self, term: str) -> str:
        """The prefixed name, and the label too where the name does not give it away."""
        if term.startswith('"'):
            return f"“{_clipped(lexical_form(term))}”"
        short, label = shorten(term, self._prefixes), self.label(term)
        is_plain = not label or _letters(label) in _letters(local_name(term)) or term in self._graph.predicate_ids
        return short if is_plain else f"{short} ({label})"


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _clipped(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
