"""Terms as people know them."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from qase_sparql.graph.graph import Graph
from qase_sparql.store.terms import is_text, lexical_form, local_name, shorten, split_form

_NAMING = ("preflabel", "label", "name", "title")
_XL_LABEL = "<http://www.w3.org/2008/05/skos-xl#prefLabel>"
_ANY_NAME = re.compile(r"(?i).*(label|name|title|synonym|term|alias)|IAO_0000118")
_CODE = re.compile(r"[A-Za-z]*[_.-]?\d+|.*\d{3}.*")
_LANGUAGE = re.compile(r"(?<![\w.@=-])[a-z]{2,3}(?:[-_][a-z0-9]{2,8})*(?![\w=])")
_LONGEST = 80


def languages_in(text: str) -> tuple[str, ...]:
    """The tags in a locale's name or an Accept-Language header, each followed by its language alone."""
    tags = [tag.replace("_", "-") for tag in _LANGUAGE.findall(text.lower())]
    return tuple(dict.fromkeys(each for tag in tags for each in (tag, tag.partition("-")[0])))


def user_languages() -> tuple[str, ...]:
    return languages_in(next(filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), ""))


def is_preferred_naming(predicate: str) -> bool:
    return local_name(predicate).lower() in _NAMING


def is_naming(predicate: str) -> bool:
    """Whether its values are names of its subjects, preferred or not."""
    return bool(_ANY_NAME.fullmatch(local_name(predicate)))


class Labels:
    """Finds an entity's literals, and the name by which to call it."""

    def __init__(self, graph: Graph, prefixes: Mapping[str, str], languages: Sequence[str] = ()) -> None:
        """`languages` are the tags that the reader prefers to English and to untagged text, best first."""
        self._graph, self._prefixes, self._languages = graph, prefixes, languages
        self._values = graph.values[np.argsort(graph.values[:, 0], kind="stable")]
        self._subjects = self._values[:, 0].copy()
        names = (local_name(iri).lower() for iri in graph.predicates)
        self._naming = {number: _NAMING.index(name) for number, name in enumerate(names) if name in _NAMING}

    def values_of(self, entity: int) -> list[list[int]]:
        """Its literals, each as [predicate, term]."""
        start, stop = self._subjects.searchsorted([entity, entity + 1])
        return list(self._values[start:stop, 1:].tolist())

    def label(self, term: str) -> str | None:
        terms, entity = self._graph.terms, self._graph.term_ids.get(term, -1)
        found = [(self._naming[used], terms[value]) for used, value in self.values_of(entity) if used in self._naming]
        if not found and self._to_label_node is not None and 0 <= entity < self._graph.entity_count:
            nodes = self._graph.adjacency.follow(np.array([entity]), 2 * self._to_label_node)[1].tolist()
            found = [(0, terms[value]) for node in nodes for _, value in self.values_of(node)]
        ranked = [(self._language_rank(text), rank, text) for rank, text in found if is_text(text)]
        return _clipped(lexical_form(min(ranked)[2])) if ranked else None

    @cached_property
    def _to_label_node(self) -> int | None:
        return self._graph.link_predicate_ids.get(_XL_LABEL)

    def _language_rank(self, text: str) -> int:
        tag = text.rpartition('"')[2].removeprefix("@").lower() or "en"
        wanted = [*self._languages, "en"]
        return next((wanted.index(each) for each in (tag, tag.partition("-")[0]) if each in wanted), len(wanted))

    def beside(self, term: str) -> str:
        """The label, if the IRI does not give it away. A predicate named by words is left to speak for itself."""
        name = local_name(term)
        is_worded = term in self._graph.predicate_ids and not _CODE.fullmatch(name)
        return "" if is_worded or not (label := self.label(term)) or _letters(label) in _letters(name) else label

    def say(self, term: str) -> str:
        """The prefixed name, and the label too where the name does not give it away."""
        if term.startswith('"'):
            return f"“{_clipped(lexical_form(term))}”"
        if term.startswith("[") or split_form(term)[1]:  # a predicate that a view has made of others
            return re.sub("<[^<>]*>", lambda iri: self.in_prose(iri[0]), term)
        short, label = shorten(term, self._prefixes), self.beside(term)
        return f"{short} ({label})" if label else short

    def in_prose(self, term: str) -> str:
        """As `say`, but an IRI with no prefix, which would drown a sentence, goes by its label or its last part."""
        if not (said := self.say(term)).startswith("<") or not term.endswith(">"):
            return said
        if label := self.beside(term) if term in self._graph.predicate_ids else self.label(term):
            return f"‘{label}’"  # noqa: RUF001
        return name if _letters(name := local_name(term)) and not name.isdecimal() else said


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _clipped(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
