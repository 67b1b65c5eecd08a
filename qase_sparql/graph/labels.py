"""Terms as people know them."""

import re
from collections.abc import Mapping

import numpy as np

from qase_sparql.graph.graph import Graph
from qase_sparql.store.terms import is_text, lexical_form, local_name, shorten, split_form

_NAMING = ("preflabel", "label", "name", "title")
_XL_LABEL = "<http://www.w3.org/2008/05/skos-xl#prefLabel>"
_ANY_NAME = re.compile(r"(?i).*(label|name|title|synonym|term|alias)|IAO_0000118")
_LONGEST = 80


def is_naming(predicate: str) -> bool:
    """Whether its values are names of its subjects, preferred or not."""
    return bool(_ANY_NAME.fullmatch(local_name(predicate)))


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
        terms, entity = self._graph.terms, self._graph.term_ids.get(term, -1)
        found = [
            (not terms[value].endswith(('"', '"@en')), self._naming[predicate], terms[value])
            for predicate, value in self.values_of(entity)
            if predicate in self._naming and is_text(terms[value])
        ]
        if (
            not found
            and (to_node := self._graph.link_predicate_ids.get(_XL_LABEL)) is not None
            and 0 <= entity < self._graph.entity_count
        ):
            nodes = self._graph.adjacency.follow(np.array([entity]), 2 * to_node)[1].tolist()
            texts = (terms[value] for node in nodes for _, value in self.values_of(node) if is_text(terms[value]))
            found = [(not text.endswith(('"', '"@en')), 0, text) for text in texts]
        return _clipped(lexical_form(min(found)[2])) if found else None

    def say(self, term: str) -> str:
        """The prefixed name, and the label too where the name does not give it away."""
        if term.startswith('"'):
            return f"“{_clipped(lexical_form(term))}”"
        if term.startswith("[") or split_form(term)[1]:  # a predicate that a view has made of others
            return re.sub("<[^<>]*>", lambda iri: self.in_prose(iri[0]), term)
        short, label = shorten(term, self._prefixes), self.label(term)
        is_plain = not label or _letters(label) in _letters(local_name(term)) or term in self._graph.predicate_ids
        return short if is_plain else f"{short} ({label})"

    def in_prose(self, term: str) -> str:
        """As `say`, but an IRI with no prefix, which would drown a sentence, goes by its label or its last part."""
        if not (said := self.say(term)).startswith("<") or not term.endswith(">"):
            return said
        if term not in self._graph.predicate_ids and (label := self.label(term)):
            return f"‘{label}’"  # noqa: RUF001
        return name if _letters(name := local_name(term)) and not name.isdecimal() else said


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _clipped(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
