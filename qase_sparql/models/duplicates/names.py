"""The names by which duplicates are sought, as they are written."""

import re
from collections import Counter, defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct
from qase_sparql.graph.graph import Graph
from qase_sparql.models.duplicates.spelling import Spelling, folded_words
from qase_sparql.models.text.words import split_camel_case
from qase_sparql.store.terms import is_text, lexical_form, local_name

# The predicates that give a name, the best first. A part of a name, or the title of something else, is none.
_NAMING = (
    re.compile(r"(?i)pref(erred)?_?(label|name|title|term)"),
    re.compile(r"(?i)(has|full|display|official)?_?(label|name|title)"),
    re.compile(r"(?i)(alt(ernat(e|ive))?|hidden)_?(label|name|title)|(has)?(exact)?_?synonym|alias|IAO_0000118"),
)
_ALTERNATIVE = len(_NAMING) - 1
_MAY_BE_NAMING = re.compile(r"(?i).*(label|name|title)")  # used if there is no better one, and its texts seldom repeat
_SELDOM_REPEATS = 0.9  # the share of its texts that are distinct
_ENGLISH_OR_UNTAGGED = re.compile(r'"(@en(-[\w-]+)?)?$')
_CODE = re.compile(r"\d{3}|^[\W\d]*$|[0-9a-f]{4}-[0-9a-f]{4}")  # such a local name says nothing of its entity
_LONGEST_NAME, _MOST_NAMES, _LONGEST_TEXT = 300, 8, 200


class _Written(NamedTuple):
    """A name as the graph has it. The best sorts first."""

    rank: int
    is_translation: bool
    text: str


class Names:
    """A row for each name of the entities that may be listed. An entity with none goes by its IRI's last part.

    A *main* name is the first, or one that is neither an alternative nor a translation.
    """

    def __init__(self, graph: Graph, values: Ints, is_eligible: Bools) -> None:
        ranks = _ranks(graph, values)
        self.is_naming: Bools = (ranks >= 0) & (ranks <= _ALTERNATIVE)  # for each predicate
        values = values[is_eligible[values[:, 0]]]
        is_name = ranks[values[:, 1]] >= 0
        written = _written_names(graph, values[is_name], ranks)

        self.spellings: list[Spelling] = []
        self.is_from_iri = np.zeros(graph.entity_count, bool)
        rows: list[tuple[int, int, bool]] = []
        for entity in np.flatnonzero(is_eligible).tolist():
            self.is_from_iri[entity] = entity not in written
            for name in written.get(entity) or _name_from_iri(graph.terms[entity]):
                if (spelling := Spelling.of(name.text)).letters:
                    self.spellings.append(spelling)
                    rows.append((entity, name.rank, name.is_translation))
        self.entities, name_ranks, is_translation = np.array(rows, np.int64).reshape(-1, 3).T
        is_first = np.diff(self.entities, prepend=-1) > 0
        self.is_preferred: Bools = is_first | (name_ranks < _ALTERNATIVE)
        self.is_main: Bools = is_first | (self.is_preferred & (is_translation == 0))
        self.first_rows = np.full(graph.entity_count, -1)
        self.first_rows[self.entities[is_first]] = np.flatnonzero(is_first)

        prose = (graph.terms[value][:_LONGEST_TEXT] for value in distinct(values[~is_name, 2]).tolist())
        self.word_counts = Counter(chain.from_iterable(each.words for each in self.spellings))
        self.word_counts.update(chain.from_iterable(folded_words(text) for text in prose if " " in text))


def _ranks(graph: Graph, values: Ints) -> Ints:
    """For each predicate, the place of its pattern, or -1 if it gives no names."""
    patterns, count = list(enumerate((*_NAMING, _MAY_BE_NAMING))), len(graph.predicates)
    local = map(local_name, graph.predicates)
    ranks = np.array([next((at for at, each in patterns if each.fullmatch(name)), -1) for name in local], np.int64)
    texts = np.bincount(distinct(values[:, 2] * count + values[:, 1]) % count, minlength=count)
    repeats = texts < _SELDOM_REPEATS * np.bincount(values[:, 1], minlength=count)
    return np.where((ranks > _ALTERNATIVE) & repeats, -1, ranks)


def _written_names(graph: Graph, values: Ints, ranks: Ints) -> dict[int, list[_Written]]:
    found = defaultdict[int, list[_Written]](list)
    for (entity, _, value), rank in zip(values.tolist(), ranks[values[:, 1]].tolist(), strict=True):
        if is_text(term := graph.terms[value]) and (text := lexical_form(term)[:_LONGEST_NAME]).strip():
            found[entity].append(_Written(rank, not _ENGLISH_OR_UNTAGGED.search(term), text))
    return {entity: _best(names) for entity, names in found.items()}


def _best(names: list[_Written]) -> list[_Written]:
    best: dict[str, _Written] = {}
    for name in sorted(names):
        if name.rank <= _ALTERNATIVE or not best:
            best.setdefault(name.text, name)
    return list(best.values())[:_MOST_NAMES]


def _name_from_iri(iri: str) -> list[_Written]:
    name = local_name(iri)[:_LONGEST_NAME]
    return [] if _CODE.search(name) else [_Written(0, False, split_camel_case(name).replace("_", " "))]
