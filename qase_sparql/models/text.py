"""Literals as evidence: whose names an entity's texts mention, and after which words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Floats, Ints, distinct, find, matches
from qase_sparql.store.graph import Graph
from qase_sparql.store.terms import is_text, lexical_form, local_name

# Chinese and Japanese put no spaces between words, so there each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_QUALIFIER = re.compile(r"[\s_]*\([^()]*\)$")
_LONGEST_NAME = 8
_MOST_NAMESAKES = 4
_CUE_WINDOW = 4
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


def read_text_evidence(graph: Graph) -> TextEvidence:
    texts = [
        (entity, predicate, lexical_form(graph.terms[value]))
        for entity, predicate, value in graph.values.tolist()
        if is_text(graph.terms[value])
    ]
    names = _names(graph, texts)
    finder = _NameFinder(names)
    vocabulary: defaultdict[str, int] = defaultdict(lambda: len(vocabulary))
    used: list[list[int]] = [[] for _ in range(graph.entity_count)]
    found: set[tuple[int, str, int]] = set()
    for entity, _, text in texts:
        sequence = words(text)
        used[entity] += map(vocabulary.__getitem__, sequence)
        for cues, mentioned in finder.mentions(sequence):
            found.update((entity, cue, other) for other in mentioned if other != entity for cue in ("", *cues))
    named = [sorted({vocabulary[word] for name in sorted(own) for word in name}) for own in names]

    counts = Counter(cue for _, cue, _ in found if cue)
    cues = sorted(counts, key=lambda cue: (-counts[cue], cue))[:_MOST_CUES]
    numbers = {cue: number for number, cue in enumerate(["", *cues])}
    mentions = sorted((entity, numbers[cue], other) for entity, cue, other in found if cue in numbers)

    name_owners, words_of_names = _flatten(named)
    owners, used_words = _flatten([own + more for own, more in zip(named, used, strict=True)])
    words_used = distinct(owners * len(vocabulary) + used_words)
    rarity = np.log((graph.entity_count + 1) / np.bincount(words_used % max(len(vocabulary), 1)))[words_of_names]
    return TextEvidence(
        mentions=np.array(mentions, dtype=np.int64).reshape(-1, 3),
        cues=cues,
        word_count=len(vocabulary),
        words_used=words_used,
        name_owners=name_owners,
        name_words=words_of_names,
        name_weights=rarity / np.bincount(name_owners, rarity)[name_owners],
    )


def _flatten(lists: list[list[int]]) -> tuple[Ints, Ints]:
    owners = np.repeat(np.arange(len(lists)), [len(items) for items in lists])
    return owners, np.fromiter((item for items in lists for item in items), np.int64, len(owners))


def _names(graph: Graph, texts: list[tuple[int, int, str]]) -> list[set[Name]]:
    """An entity is named by the predicates whose texts are short and mostly unique, or else by its IRI."""
    by_predicate: defaultdict[int, list[tuple[int, Name]]] = defaultdict(list)
    for entity, predicate, text in texts:
        by_predicate[predicate].append((entity, name_words(text)))
    names: list[set[Name]] = [set() for _ in range(graph.entity_count)]
    for rows in by_predicate.values():
        short = [(entity, name) for entity, name in rows if 0 < len(name) <= _LONGEST_NAME]
        if len({name for _, name in short}) >= 0.7 * len(rows):
            for entity, name in short:
                names[entity].add(name)
    for entity, iri in enumerate(graph.terms[: graph.iri_count]):
        if not names[entity]:
            names[entity].add(name_of_iri(iri))
    return names


class _NameFinder:
    def __init__(self, names: list[set[Name]]) -> None:
        bearers: defaultdict[Name, list[int]] = defaultdict(list)
        for entity, own in enumerate(names):
            for name in own:
                bearers[name].append(entity)
        self._bearers = {name: all_ for name, all_ in bearers.items() if name and len(all_) <= _MOST_NAMESAKES}
        self._starts = {name[:length] for name in self._bearers for length in range(1, len(name) + 1)}

    def mentions(self, sequence: list[str]) -> Iterator[tuple[list[str], list[int]]]:
        """The longest name at each place: the words before it, less other names, and who bears it."""
        before: list[str] = []
        position = 0
        while position < len(sequence):
            name: Name = ()
            stop = position + 1
            while stop <= len(sequence) and (start := tuple(sequence[position:stop])) in self._starts:
                name = start if start in self._bearers else name
                stop += 1
            if name:
                yield before[-_CUE_WINDOW:], self._bearers[name]
            if len(name) < 2:
                before.append(sequence[position])
            position += len(name) or 1
