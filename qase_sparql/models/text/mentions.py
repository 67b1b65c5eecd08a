"""Finding names in texts. Both are sequences of numbered words, and a name is known by a hash of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct, find, matches, scramble, spread

_MOST_NAMESAKES = 4  # a name that more entities share singles none out
_CUE_WINDOW = 4  # words before a name, enough for "written by X and Y"
NO_CUE = -1


@dataclass(frozen=True)
class Phrases:
    """Many sequences of words, end to end."""

    words: Ints
    lengths: Ints

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def phrase_of(self) -> Ints:
        """For each word."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def take(self, rows: Ints) -> Phrases:
        return Phrases(self.words[spread(self.starts[rows], self.lengths[rows])[1]], self.lengths[rows])

    @cached_property
    def prefix_hashes(self) -> Ints:
        """For each word, of its phrase up to there."""
        starts = self.starts[self.phrase_of]
        sums = np.append(0, np.cumsum(_hashes(self.words, np.arange(len(self.words)) - starts)))
        return np.asarray(sums[1:] - sums[starts])

    @property
    def hashes(self) -> Ints:
        """Of each phrase, none of which may be empty."""
        return self.prefix_hashes[self.starts + self.lengths - 1]


def _hashes(words: Ints, places: Ints | int) -> Ints:
    return scramble(words + (places << 32))


def find_mentions(texts: Phrases, names: Phrases, bearers: Ints) -> Ints:
    """Rows of (text, cue, bearer of a name in it): one with NO_CUE, and one for each word shortly before the name.

    From left to right, the longest name at each place counts. No word of a longer name is a cue.
    """
    hashes, named = np.unique(names.hashes, return_inverse=True)
    stride = int(bearers.max(initial=0)) + 1
    named, bearers = np.divmod(distinct(named * stride + bearers), stride)
    is_telling = np.bincount(named, minlength=len(hashes)) <= _MOST_NAMESAKES
    lengths, which = _longest_names(texts, distinct(names.prefix_hashes), hashes, is_telling)

    starts = _without_overlaps(np.flatnonzero(lengths > 1), lengths)
    is_free = np.ones(len(lengths), dtype=bool)
    is_free[spread(starts, lengths[starts])[1]] = False
    starts = np.append(starts, np.flatnonzero(is_free & (lengths == 1)))
    rows, positions = matches(named, which[starts])
    starts, free = starts[rows], np.flatnonzero(is_free)
    found = np.column_stack([texts.phrase_of[starts], np.full(len(starts), NO_CUE), bearers[positions]])
    parts, following = [found], free.searchsorted(starts)
    for back in range(1, _CUE_WINDOW + 1):
        rows = np.flatnonzero(following >= back)
        before = free[following[rows] - back]
        cued = np.column_stack([found[rows, 0], texts.words[before], found[rows, 2]])
        is_in_same_text = texts.phrase_of[before] == cued[:, 0]
        parts.append(cued[is_in_same_text])
    return np.concatenate(parts)


def _longest_names(texts: Phrases, prefixes: Ints, hashes: Ints, is_telling: Bools) -> tuple[Ints, Ints]:
    """For each word, the length of the longest name that starts there, or 0, and its place among the hashes."""
    lengths, which = np.zeros((2, len(texts.words)), dtype=np.int64)
    stops = (texts.starts + texts.lengths)[texts.phrase_of]
    starts, sums, length = np.arange(len(texts.words)), np.zeros(len(texts.words), np.int64), 0
    while len(starts):
        sums, length = sums + _hashes(texts.words[starts + length], length), length + 1
        fits = find(prefixes, sums) >= 0
        starts, sums = starts[fits], sums[fits]
        places = find(hashes, sums)
        is_name = (places >= 0) & is_telling[places]
        lengths[starts[is_name]], which[starts[is_name]] = length, places[is_name]
        goes_on = starts + length < stops[starts]
        starts, sums = starts[goes_on], sums[goes_on]
    return lengths, which


def _without_overlaps(starts: Ints, lengths: Ints) -> Ints:
    """Less each name that starts inside one that counts. Only the few in doubt are looked at one by one."""
    reach, counts = starts + lengths[starts], np.ones(len(starts), dtype=bool)
    for row in (np.flatnonzero(starts[1:] < np.maximum.accumulate(reach)[:-1]) + 1).tolist():
        if starts[row] < reach[row - 1]:
            counts[row], reach[row] = False, reach[row - 1]
    return starts[counts]
