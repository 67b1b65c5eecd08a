"""Each IRI's names and descriptions, and the vectors by which entities with similar text are found."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain

import numpy as np

from qase_sparql.arrays import Ints, distinct, scramble
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import is_naming
from qase_sparql.graph.text_nodes import own_values
from qase_sparql.models.text.lexicon import Lexicon
from qase_sparql.models.text.vectors import SparseVectors
from qase_sparql.models.text.words import split_camel_case, words
from qase_sparql.once import shared_property
from qase_sparql.store.terms import is_text, lexical_form, local_name

_PREFERRED = re.compile(r"(?i)(pref(erred)?_?)?(label|name|title)")
_CODE = re.compile(r"\d{3}|^\d+$|[0-9a-f]{4}-[0-9a-f]{4}")  # such a local name says nothing of its entity
_DISTINCT_TEXTS = 0.3  # a predicate with fewer distinct texts than this share is a category, and no description
_LONGEST_TEXT, _LONGEST_NAME, _MOST_NAMES = 2000, 100, 12  # what lies beyond adds cost, and little meaning
_STEM = 6  # letters kept of a word, which joins most of its forms in any language
_GRAMS = (3, 4)


class Documents:
    """An entity's main name comes first among its names. Entities without any text have none."""

    def __init__(self, graph: Graph, stems: Lexicon) -> None:
        self._count, self._stems = graph.entity_count, stems
        self.names: dict[int, list[str]] = defaultdict(list)
        self.descriptions: dict[int, list[str]] = defaultdict(list)
        values = own_values(graph)
        values = values[values[:, 0] < graph.named_count]
        kinds = np.bincount(distinct(values[:, 1] * len(graph.terms) + values[:, 2]) // max(len(graph.terms), 1))
        is_varied = kinds >= _DISTINCT_TEXTS * np.bincount(values[:, 1])
        ranks = np.array(
            [0 if _PREFERRED.fullmatch(local_name(iri)) else 2 - is_naming(iri) for iri in graph.predicates]
        )
        as_name, as_description, as_own_name = map(stems.memo, (_as_name, _as_description, _as_own_name))
        is_name, is_description = (ranks < 2).tolist(), is_varied.tolist()
        for entity, predicate, value in values[np.argsort(ranks[values[:, 1]], kind="stable")].tolist():
            if is_text(term := graph.terms[value]):
                if is_name[predicate]:
                    self.names[entity].append(as_name[term])
                elif is_description[predicate]:
                    self.descriptions[entity].append(as_description[term])
        is_coded, is_wordy = map(stems.memo, (_is_coded, _is_wordy))
        for entity, iri in enumerate(graph.terms[: graph.named_count]):
            names = self.names.pop(entity, [])[:_MOST_NAMES]
            if not is_coded[iri] or (not names and is_wordy[iri]):
                names.append(as_own_name[iri])
            if spelled := list(filter(None, dict.fromkeys(names))):
                self.names[entity] = spelled

    def _stemmed(self, texts: Mapping[int, list[str]]) -> tuple[Ints, Ints]:
        """A row for each word of these entities' texts: the entity, and the word's stem."""
        phrases = self._stems.phrases(_stems_of, chain.from_iterable(texts.values()))
        owners = np.repeat(np.fromiter(texts, np.int64), np.fromiter(map(len, texts.values()), np.int64))
        return np.repeat(owners, phrases.lengths), phrases.words

    @shared_property
    def _words(self) -> tuple[tuple[Ints, Ints], ...]:
        """Of the main names, of all names, and of the descriptions. Stems are numbered in alphabetical order."""
        main_names = {entity: names[:1] for entity, names in self.names.items()}
        parts = list(map(self._stemmed, (main_names, self.names, self.descriptions)))
        numbers = np.argsort([number for _, number in sorted(self._stems.numbers.copy().items())])
        return tuple((entities, numbers[stems]) for entities, stems in parts)

    @property
    def main_name_words(self) -> tuple[Ints, Ints]:
        """In the order of entity, and then of the words in its name."""
        return self._words[0]

    @property
    def name_words(self) -> tuple[Ints, Ints]:
        return self._words[1]

    @shared_property
    def all_words(self) -> tuple[Ints, Ints]:
        """The main name's come twice."""
        entities, stems = map(np.concatenate, zip(*self._words, strict=True))
        return entities, stems

    @shared_property
    def word_vectors(self) -> SparseVectors:
        return SparseVectors.tf_idf(*self.all_words, self._count)

    @shared_property
    def character_vectors(self) -> SparseVectors:
        """Of the runs of three and four characters in the names."""
        texts = [" " + " \0 ".join(names) + " \0" for names in self.names.values()]
        letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.int64)
        owners = np.repeat(np.fromiter(self.names, np.int64), np.fromiter(map(len, texts), np.int64))
        entities, grams, hashes, is_whole = [], [], letters, letters > 0
        for length in range(2, max(_GRAMS) + 1):
            last = letters[length - 1 :]
            hashes, is_whole = scramble(hashes[: len(last)]) ^ last, is_whole[: len(last)] & (last > 0)
            if length in _GRAMS:
                entities.append(owners[: len(last)][is_whole])
                grams.append(hashes[is_whole])
        return SparseVectors.tf_idf(np.concatenate(entities), np.concatenate(grams), self._count)

    @shared_property
    def text_vectors(self) -> SparseVectors:
        return self.word_vectors.beside(self.character_vectors)


def _spelled(name: str) -> str:
    return " ".join(words(split_camel_case(name[:_LONGEST_NAME])))


def _as_name(literal: str) -> str:
    return _spelled(lexical_form(literal))


def _as_own_name(iri: str) -> str:
    return _spelled(local_name(iri))


def _as_description(literal: str) -> str:
    return lexical_form(literal)[:_LONGEST_TEXT]


def _is_coded(iri: str) -> bool:
    return bool(_CODE.search(local_name(iri)))


def _is_wordy(iri: str) -> bool:
    return len(words(local_name(iri))) > 2


def _stems_of(text: str) -> list[str]:
    return [word[:_STEM].removesuffix("s") or word for word in words(text)]
