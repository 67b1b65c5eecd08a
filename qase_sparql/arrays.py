"""Joins and groups on integer arrays, without Python loops."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.floating[Any]]
type Bools = NDArray[np.bool_]


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Every position in the ranges [start, start + count), and the range that each is from."""
    if len(counts) == 1:  # as in the first step of most queries
        return np.zeros(counts[0], np.int64), np.arange(starts[0], starts[0] + counts[0])
    owners = np.repeat(np.arange(len(counts)), counts)
    shifts = starts - (np.cumsum(counts) - counts)
    return owners, np.arange(len(owners)) + shifts[owners]


def find(sorted_keys: Ints, keys: Ints) -> Ints:
    """The position of each key among the sorted ones, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    positions = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[positions] == keys, positions, -1)


def or_zero(values: Floats | Ints, rows: Ints) -> Floats:
    """The values in these rows, and 0 where `find` gave -1."""
    return np.where(rows >= 0, values[rows], np.float64(0)) if len(values) else np.zeros(len(rows))


def matches(sorted_keys: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """An equi-join: the pairs (index of a key, position of an equal sorted key)."""
    starts = np.searchsorted(sorted_keys, keys)
    return spread(starts, np.searchsorted(sorted_keys, keys, side="right") - starts)


def run_starts(sorted_keys: Ints) -> Ints:
    """Where each run of equal keys begins."""
    changed = np.ones(len(sorted_keys), dtype=bool)
    changed[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return np.flatnonzero(changed)


def distinct(keys: Ints) -> Ints:
    """Sorted distinct keys. Several times faster on large arrays than np.unique, which hashes first."""
    ordered = np.sort(keys)
    return ordered[run_starts(ordered)]


def rank_in_group(groups: Ints, values: Floats) -> Ints:
    """Each row's place among the rows of its group, from 0 for the highest value."""
    order = np.lexsort((-values, groups))
    starts = run_starts(groups[order])
    ranks = np.empty(len(order), dtype=np.int64)
    ranks[order] = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    return ranks


def row_keys(columns: Iterable[Ints], length: int) -> Ints:
    """One key a row, equal and ordered as the rows are. Values are -1 or more."""
    keys, bound = np.zeros(length, dtype=np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if bound * width >= 1 << 62:
            keys, bound = np.unique(keys, return_inverse=True)[1], length
        if bound * width >= 1 << 62:
            column, width = np.unique(column, return_inverse=True)[1], length + 1
        keys, bound = keys * width + (column + 1), bound * width
    return keys


def joined[Columns](parts: Sequence[Columns]) -> Columns:
    """Dataclasses whose fields are all arrays, as one."""
    return type(parts[0])(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


def chunks(rows: Ints, size: int = 20_000) -> Iterator[Ints]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def scramble(keys: Ints) -> Ints:
    """A fixed pseudo-random number for each key (the SplitMix64 finaliser), never negative."""
    mixed = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(1), dtype=np.int64)
