"""Literals as evidence: whose names an entity's texts mention, and after which words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import chain, compress, count

import numpy as np

from qase_sparql.arrays import Floats, Ints, distinct, find, joined, matches, row_keys
from qase_sparql.models.mentions import NO_CUE, Phrases, find_mentions
from qase_sparql.store.graph import Graph
from qase_sparql.store.terms import is_text, lexical_form, local_name

# Chinese and Japanese put no spaces between words, so there each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_QUALIFIER = re.compile(r"[\s_]*\([^()]*\)$")
_LONGEST_NAME = 8
_MOST_CUES = 150

Name = tuple[str, ...]


@dataclass(frozen=True)
class TextEvidence:
    mentions: Ints  # [mentions, 3]: entity, 0 or 1 + the number of a cue, mentioned entity
    cues: list[str]  # words that often come shortly before a mention
    word_count: int
    words_used: Ints  # sorted keys: entity * word_count + word
    name_owners: Ints  # sorted; with the next two, one row for each word of an entity's names
    name_words: Ints
    name_weights: Floats

    def name_overlap(self, sources: Ints, targets: Ints) -> Floats:
        """How much of each target's name is in the source's words. Rare words count for more."""
        pairs, rows = matches(self.name_owners, targets)
        used = find(self.words_used, sources[pairs] * self.word_count + self.name_words[rows]) >= 0
        return np.bincount(pairs, self.name_weights[rows] * used, len(sources)).astype(np.float32)


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def name_words(text: str) -> Name:
    """Less a qualifier in brackets at its end, which running text leaves out."""
    return tuple(words(_QUALIFIER.sub("", text[:200])))


def name_of_iri(iri: str) -> Name:
    return name_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", local_name(iri)))


class _Vocabulary:
    def __init__(self) -> None:
        self.numbers = defaultdict[str, int](count().__next__)

    def phrases(self, sequences: Iterable[Sequence[str]]) -> Phrases:
        numbered = [[self.numbers[word] for word in sequence] for sequence in sequences]
        return Phrases(np.fromiter(chain.from_iterable(numbered), np.int64), np.fromiter(map(len, numbered), np.int64))


def read_text_evidence(graph: Graph) -> TextEvidence:
    """Each distinct string is split into words once. All else is done on arrays."""
    vocabulary, literals = _Vocabulary(), graph.terms[graph.entity_count :]
    are_texts = np.fromiter(map(is_text, literals), bool)
    strings = list(map(lexical_form, compress(literals, are_texts)))
    entities, predicates, values = graph.values[are_texts[graph.values[:, 2] - graph.entity_count]].T
    rows = np.cumsum(are_texts)[values - graph.entity_count] - 1
    texts = vocabulary.phrases(map(words, strings)).take(rows)
    names, bearers = _names(
        graph, vocabulary, vocabulary.phrases(map(name_words, strings)).take(rows), entities, predicates
    )

    found = find_mentions(texts, names, bearers)
    found[:, 0] = entities[found[:, 0]]
    mentions, cues = _with_common_cues(found[found[:, 0] != found[:, 2]], list(vocabulary.numbers))

    size = max(len(vocabulary.numbers), 1)
    of_names = distinct(bearers[names.phrase_of] * size + names.words)
    words_used = distinct(np.append(of_names, entities[texts.phrase_of] * size + texts.words))
    name_owners, words_of_names = np.divmod(of_names, size)
    rarity = np.log((graph.entity_count + 1) / np.bincount(words_used % size)[words_of_names])
    return TextEvidence(
        mentions=mentions,
        cues=cues,
        word_count=size,
        words_used=words_used,
        name_owners=name_owners,
        name_words=words_of_names,
        name_weights=rarity / np.bincount(name_owners, rarity)[name_owners],
    )


def _names(
    graph: Graph, vocabulary: _Vocabulary, texts: Phrases, entities: Ints, predicates: Ints
) -> tuple[Phrases, Ints]:
    """With their bearers. An entity is named by the predicates with short and mostly unique texts, or by its IRI."""
    short = np.flatnonzero((texts.lengths > 0) & (texts.lengths <= _LONGEST_NAME))
    hashes = np.unique(texts.take(short).hashes, return_inverse=True)[1]
    kinds = distinct(predicates[short] * len(short) + hashes) // max(len(short), 1)
    different, every = (np.bincount(each, minlength=len(graph.predicates)) for each in (kinds, predicates))
    rows = short[(different >= 0.7 * every)[predicates[short]]]
    is_unnamed = np.bincount(entities[rows], minlength=graph.iri_count)[: graph.iri_count] == 0
    of_iris = vocabulary.phrases(map(name_of_iri, compress(graph.terms, is_unnamed)))
    worded = np.flatnonzero(of_iris.lengths)
    return joined([texts.take(rows), of_iris.take(worded)]), np.append(
        entities[rows], np.flatnonzero(is_unnamed)[worded]
    )


def _with_common_cues(found: Ints, spellings: list[str]) -> tuple[Ints, list[str]]:
    """The distinct mentions that have no cue or a common one, numbered as `TextEvidence` has them, and those cues."""
    found = found[np.unique(row_keys(found.T, len(found)), return_index=True)[1]]
    counts = np.bincount(found[found[:, 1] != NO_CUE, 1])
    common = nsmallest(_MOST_CUES, np.flatnonzero(counts).tolist(), lambda word: (-counts[word], spellings[word]))
    numbers = np.full(len(spellings) + 1, -1)
    numbers[[NO_CUE, *common]] = np.arange(len(common) + 1)
    found[:, 1] = numbers[found[:, 1]]
    return found[found[:, 1] >= 0], [spellings[word] for word in common]
