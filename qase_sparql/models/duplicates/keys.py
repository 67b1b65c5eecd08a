"""The pairs of names worth comparing: those with a key in common, so that none is compared with all."""

from collections.abc import Iterable, Iterator
from zlib import crc32

import numpy as np

from qase_sparql.arrays import Bools, Ints, chunks, distinct, rank_in_group, scramble, spread
from qase_sparql.models.duplicates.names import Names
from qase_sparql.models.duplicates.spelling import Spelling

_MOST_WITH_A_KEY = 12  # a commoner key picks out no pair
_MOST_KEYS_A_NAME = 6  # of each sort, among those that it shares
_FEWEST_LETTERS = 3  # of an acronym, or of a name less one letter
_MOST_WORDS_OF_A_PERSON = 3


def similar_names(names: Names) -> Ints:
    """[pairs, 2] rows of `names`, the lower first. An alternative name must match in all its letters or words."""
    spellings, rows = names.spellings, np.arange(len(names.spellings))
    preferred = np.flatnonzero(names.is_preferred)
    letters, in_any_order = _hashes(each.letters for each in spellings), _word_sums([each.words for each in spellings])
    bracketed = _word_sums([each.bracketed_words for each in spellings])
    qualified = preferred[bracketed[preferred] != 0]
    long = np.array([row for row in preferred.tolist() if len(spellings[row].words) >= _FEWEST_LETTERS], np.int64)
    acronyms = _hashes("".join(word[0] for word in spellings[row].words) for row in long.tolist())
    found = [
        _within(rows, letters),
        _within(rows, in_any_order),
        _within(*_less_a_letter(spellings, preferred)),
        _between(qualified, (in_any_order - bracketed)[qualified], preferred, in_any_order[preferred]),
        _between(long, acronyms, preferred, letters[preferred]),
        *_with_changed_words([spellings[row].words for row in preferred.tolist()], preferred, in_any_order[preferred]),
    ]
    pairs: Ints = np.column_stack(np.divmod(distinct(np.concatenate(found)), 1 << 31))
    first, second = names.entities[pairs].T
    return np.asarray(pairs[first != second])


def _with_changed_words(names: list[list[str]], rows: Ints, in_any_order: Ints) -> Iterator[Ints]:
    """The pairs in which words are dropped, or changed but for their first letters."""
    sizes = np.fromiter(map(len, names), np.int64)
    owners, places = spread(np.zeros(len(names), np.int64), sizes)
    words = _hashes(word for name in names for word in name)
    letters = np.fromiter((ord(word[0]) for name in names for word in name), np.int64)
    initials, has_several = scramble(letters), sizes[owners] > 1
    is_first, is_last = places == 0, places == sizes[owners] - 1

    changed = has_several & ~_are_digits(letters)
    less_a_word = in_any_order[owners] - words
    yield _between(rows[owners[changed]], less_a_word[changed], rows, in_any_order)
    yield _within(rows[owners[changed]], (less_a_word + initials)[changed])
    # "J. R. R. Tolkien" and "Tolkien, J. R. R."
    whole = changed & (is_first | is_last)
    yield _within(rows[owners[whole]], (_sums(owners, initials, len(names))[owners] - initials + words)[whole])
    # "J. Tolkien"
    is_short = (sizes > 1) & (sizes <= _MOST_WORDS_OF_A_PERSON)
    yield _within(rows[is_short], (initials[is_first] + words[is_last])[is_short])


def _are_digits(codes: Ints) -> Bools:
    return (codes >= ord("0")) & (codes <= ord("9"))


def _hashes(texts: Iterable[str]) -> Ints:
    return scramble(np.fromiter((crc32(text.encode(errors="replace")) for text in texts), np.int64))


def _sums(owners: Ints, hashes: Ints, count: int) -> Ints:
    sums = np.zeros(count, np.int64)
    np.add.at(sums, owners, hashes)
    return sums


def _word_sums(lists: list[list[str]]) -> Ints:
    owners = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
    return _sums(owners, _hashes(word for words in lists for word in words), len(lists))


def _less_a_letter(spellings: list[Spelling], rows: Ints) -> tuple[Ints, Ints]:
    """Keys that two names share if they are one typo apart, and have the same digits."""

    def parts() -> Iterator[tuple[Ints, Ints]]:
        yield rows[:0], rows[:0]
        for some in chunks(rows):
            texts = [spellings[row].letters for row in some.tolist()]
            sizes = np.fromiter(map(len, texts), np.int64)
            owners, places = spread(np.zeros(len(some), np.int64), sizes)
            codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32).astype(np.int64)
            # A text's hash is the sum over its letters and their places. After the dropped one, all move up by one.
            here, moved = scramble(codes << 16 | places + 1), scramble(codes << 16 | places)
            whole, shifts = _sums(owners, here, len(some)), np.cumsum(moved - here)
            keys = whole[owners] - here + shifts[np.cumsum(sizes) - 1][owners] - shifts
            is_repeat = (np.diff(codes, prepend=-1) == 0) & (places > 0)
            kept = (sizes[owners] > _FEWEST_LETTERS) & ~is_repeat & ~_are_digits(codes)
            yield np.append(some, some[owners[kept]]), np.append(whole, keys[kept])

    owners, keys = map(np.concatenate, zip(*parts(), strict=True))
    return owners, keys


def _within(rows: Ints, keys: Ints) -> Ints:
    """As `_between` the rows and themselves. Most keys are one row's alone, and are dropped first."""
    order = np.argsort(keys)
    is_equal = np.diff(keys[order]) == 0
    shared = order[distinct(np.append(np.flatnonzero(is_equal), np.flatnonzero(is_equal) + 1))]
    return _between(rows[shared], keys[shared], rows[shared], keys[shared])


def _between(rows: Ints, keys: Ints, other_rows: Ints, other_keys: Ints) -> Ints:
    """The pairs with equal keys, each as one number. A row keeps the pairs of its rarest keys."""
    order = np.lexsort((other_rows, other_keys))
    starts, stops = (other_keys[order].searchsorted(keys, side) for side in ("left", "right"))
    sizes = stops - starts
    usable = np.flatnonzero((sizes > 0) & (sizes <= _MOST_WITH_A_KEY))
    usable = usable[np.argsort(keys[usable], kind="stable")]
    usable = usable[rank_in_group(rows[usable], 1 / sizes[usable]) < _MOST_KEYS_A_NAME]
    owners, places = spread(starts[usable], sizes[usable])
    first, second = rows[usable][owners], other_rows[order[places]]
    return distinct(np.minimum(first, second) << 31 | np.maximum(first, second))
