"""A graph's strings, split into numbered words once for all the evidence that reads them."""

from collections.abc import Callable, Hashable
from itertools import compress

import numpy as np
lazy import torch

from qase_sparql.arrays import Floats, Ints, distinct, find, joined, matches, row_keys
from qase_sparql.graph.graph import Graph
from qase_sparql.models.text.documents import Documents
from qase_sparql.models.text.lexicon import Lexicon
from qase_sparql.models.text.mentions import Phrases, find_mentions
from qase_sparql.models.text.vectors import Vectors
from qase_sparql.models.text.words import Name, name_of_iri, name_words, words
from qase_sparql.once import once, shared_property
from qase_sparql.store.terms import is_text, lexical_form
lazy from qase_sparql.models.text.encoder import encode  # it needs torch

_LONGEST_NAME = 8  # words; a longer text is a description
_DISTINCT_NAMES = 0.7  # a predicate names its subjects if this share of its texts differ; else it is a category


class GraphText:
    """Each entity's texts and names. It reads no link that can be hidden, so one serves every fold of a graph."""

    def __init__(self, graph: Graph, earlier: GraphText | None = None) -> None:
        """With the text of an `earlier` state of the graph, only the new strings are split."""
        self._graph, self._entity_count = graph, graph.entity_count
        self._derived: dict[Hashable, object] = {}
        self._encoded: dict[str, Vectors] = {}
        self._lexicon: Lexicon = earlier._lexicon if earlier else Lexicon()
        self._stems: Lexicon = earlier._stems if earlier else Lexicon()
        literals, places = np.unique(graph.values[:, 2], return_inverse=True)
        terms = [graph.terms[literal] for literal in literals.tolist()]
        are_texts = np.fromiter(map(is_text, terms), bool)
        texts, phrases = list(compress(terms, are_texts)), self._lexicon.phrases
        self._owners, predicates, _ = graph.values[are_texts[places]].T
        rows = np.cumsum(are_texts)[places[are_texts[places]]] - 1
        self._texts = phrases(_words_of, texts).take(rows)
        self._names, self._bearers = self._find_names(graph, phrases(_name_of, texts).take(rows), predicates)
        self.spellings = list(self._lexicon.numbers)  # of each word

    def _find_names(self, graph: Graph, texts: Phrases, predicates: Ints) -> tuple[Phrases, Ints]:
        """With their bearers. An entity is named by the predicates with short, distinct texts, or else by its IRI."""
        short = np.flatnonzero((texts.lengths > 0) & (texts.lengths <= _LONGEST_NAME))
        hashes = np.unique(texts.take(short).hashes, return_inverse=True)[1]
        kinds = distinct(predicates[short] * len(short) + hashes) // max(len(short), 1)
        different, every = (np.bincount(each, minlength=len(graph.predicates)) for each in (kinds, predicates))
        rows = short[(different >= _DISTINCT_NAMES * every)[predicates[short]]]
        is_unnamed = np.bincount(self._owners[rows], minlength=graph.named_count)[: graph.named_count] == 0
        of_iris = self._lexicon.phrases(name_of_iri, compress(graph.terms, is_unnamed))
        worded = np.flatnonzero(of_iris.lengths)
        bearers = np.append(self._owners[rows], np.flatnonzero(is_unnamed)[worded])
        return joined([texts.take(rows), of_iris.take(worded)]), bearers

    @shared_property
    def documents(self) -> Documents:
        return Documents(self._graph, self._stems)

    def encoded(self, text_model: str, device: torch.device) -> Vectors:
        return once(self._encoded, text_model, lambda: encode(self.documents, self._entity_count, text_model, device))

    def derived[Result](self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """`work(self, *arguments)`, worked out once. It must depend on nothing but the text and the terms."""
        return once(self._derived, (work, *arguments), lambda: work(self, *arguments))

    def word_number(self, word: str) -> int:
        """-1 if no text has it."""
        return number if (number := self._lexicon.numbers.get(word, -1)) < len(self.spellings) else -1

    @shared_property
    def mentions(self) -> Ints:
        """Distinct rows of (entity, a word shortly before the name or NO_CUE, another entity that its text names)."""
        found = find_mentions(self._texts, self._names, self._bearers)
        found[:, 0] = self._owners[found[:, 0]]
        found = found[found[:, 0] != found[:, 2]]
        return np.asarray(found[np.unique(row_keys(found.T, len(found)), return_index=True)[1]])

    @shared_property
    def _word_index(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The sorted keys (entity, word) of all text. Then each word of a name: its bearer, itself, and its weight."""
        size = max(len(self.spellings), 1)
        of_names = distinct(self._bearers[self._names.phrase_of] * size + self._names.words)
        used = distinct(np.append(of_names, self._owners[self._texts.phrase_of] * size + self._texts.words))
        bearers, name_parts = np.divmod(of_names, size)
        rarity = np.log((self._entity_count + 1) / np.bincount(used % size)[name_parts])
        return used, bearers, name_parts, rarity / np.bincount(bearers, rarity)[bearers]

    def name_overlap(self, sources: Ints, targets: Ints) -> Floats:
        """How much of each target's name is in the source's words. Rare words count for more."""
        used, bearers, name_parts, weights = self._word_index
        pairs, rows = matches(bearers, targets)
        is_used = find(used, sources[pairs] * max(len(self.spellings), 1) + name_parts[rows]) >= 0
        return np.bincount(pairs, weights[rows] * is_used, len(sources)).astype(np.float32)


def _words_of(literal: str) -> list[str]:
    return words(lexical_form(literal))


def _name_of(literal: str) -> Name:
    return name_words(lexical_form(literal))
