"""Each IRI's names and descriptions, and the vectors by which entities with similar text are found."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import count

import numpy as np

from qase_sparql.arrays import Ints, distinct, scramble
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import is_naming
from qase_sparql.graph.text_nodes import own_values
from qase_sparql.models.text.vectors import SparseVectors
from qase_sparql.models.text.words import split_camel_case, words
from qase_sparql.store.terms import is_text, lexical_form, local_name

_PREFERRED = re.compile(r"(?i)(pref(erred)?_?)?(label|name|title)")
_CODE = re.compile(r"\d{3}|^\d+$|[0-9a-f]{4}-[0-9a-f]{4}")  # such a local name says nothing of its entity
_DISTINCT_TEXTS = 0.3  # a predicate with fewer distinct texts than this share is a category, and no description
_LONGEST_TEXT, _LONGEST_NAME, _MOST_NAMES = 2000, 100, 12  # what lies beyond adds cost, and little meaning
_STEM = 6  # letters kept of a word, which joins most of its forms in any language
_GRAMS = (3, 4)


class Documents:
    """An entity's main name comes first among its names. Entities without any text have none."""

    def __init__(self, graph: Graph) -> None:
        self._count = graph.entity_count
        self.names: dict[int, list[str]] = defaultdict(list)
        self.descriptions: dict[int, list[str]] = defaultdict(list)
        values = own_values(graph)
        values = values[values[:, 0] < graph.named_count]
        kinds = np.bincount(distinct(values[:, 1] * len(graph.terms) + values[:, 2]) // max(len(graph.terms), 1))
        is_varied = kinds >= _DISTINCT_TEXTS * np.bincount(values[:, 1])
        ranks = np.array(
            [0 if _PREFERRED.fullmatch(local_name(iri)) else 2 - is_naming(iri) for iri in graph.predicates]
        )
        for entity, predicate, value in values[np.argsort(ranks[values[:, 1]], kind="stable")].tolist():
            if is_text(term := graph.terms[value]):
                if ranks[predicate] < 2:
                    self.names[entity].append(split_camel_case(lexical_form(term)[:_LONGEST_NAME]))
                elif is_varied[predicate]:
                    self.descriptions[entity].append(lexical_form(term)[:_LONGEST_TEXT])
        for entity, iri in enumerate(graph.terms[: graph.named_count]):
            names = self.names.pop(entity, [])[:_MOST_NAMES]
            if not _CODE.search(name := local_name(iri)) or (not names and len(words(name)) > 2):
                names.append(split_camel_case(name[:_LONGEST_NAME]))
            if spelled := [each for each in dict.fromkeys(" ".join(words(name)) for name in names) if each]:
                self.names[entity] = spelled
        self._stems = defaultdict[str, int](count().__next__)

    def _stemmed(self, texts: Iterable[tuple[int, str]]) -> tuple[Ints, Ints]:
        """A row for each word of these entities' texts: the entity, and the word's stem."""
        entities, stems, numbers = list[int](), list[int](), self._stems
        for entity, text in texts:
            own = [numbers[word[:_STEM].removesuffix("s") or word] for word in words(text)]
            entities += [entity] * len(own)
            stems += own
        return np.array(entities, np.int64), np.array(stems, np.int64)

    @cached_property
    def _words(self) -> tuple[tuple[Ints, Ints], ...]:
        """Of the main names, of all names, and of the descriptions. Stems are numbered in alphabetical order."""
        parts = [
            self._stemmed((entity, names[0]) for entity, names in self.names.items()),
            self._stemmed((entity, name) for entity, names in self.names.items() for name in names),
            self._stemmed((entity, text) for entity, texts in self.descriptions.items() for text in texts),
        ]
        numbers = np.argsort([self._stems[stem] for stem in sorted(self._stems)])
        return tuple((entities, numbers[stems]) for entities, stems in parts)

    @property
    def main_name_words(self) -> tuple[Ints, Ints]:
        """In the order of entity, and then of the words in its name."""
        return self._words[0]

    @property
    def name_words(self) -> tuple[Ints, Ints]:
        return self._words[1]

    @cached_property
    def all_words(self) -> tuple[Ints, Ints]:
        """The main name's come twice."""
        entities, stems = map(np.concatenate, zip(*self._words, strict=True))
        return entities, stems

    @cached_property
    def word_vectors(self) -> SparseVectors:
        return SparseVectors.tf_idf(*self.all_words, self._count)

    @cached_property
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

    @cached_property
    def text_vectors(self) -> SparseVectors:
        return self.word_vectors.beside(self.character_vectors)
