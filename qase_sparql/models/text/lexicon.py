"""Strings as numbered words. It remembers each one, so that after a change only the new strings are split."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import cast

import numpy as np

from qase_sparql.models.text.mentions import Phrases


class Memo[Value](dict[str, Value]):
    """A function's value for each string that it is asked for."""

    def __init__(self, work: Callable[[str], Value]) -> None:
        self._work = work

    def __missing__(self, text: str) -> Value:
        value = self[text] = self._work(text)
        return value


class Lexicon:
    """Words are numbered as they come."""

    def __init__(self) -> None:
        self.numbers = defaultdict[str, int](count().__next__)
        self._memos: dict[object, Memo[object]] = {}

    def memo[Value](self, work: Callable[[str], Value]) -> Memo[Value]:
        """The same one each time for the same function."""
        return cast(Memo[Value], self._memos.setdefault(work, Memo(work)))

    def phrases(self, split: Callable[[str], Iterable[str]], texts: Iterable[str]) -> Phrases:
        numbers = self.numbers
        memo = self._memos.setdefault(
            split, Memo(lambda text: array("i", map(numbers.__getitem__, split(text))).tobytes())
        )
        packed = cast(list[bytes], list(map(memo.__getitem__, texts)))
        words = np.frombuffer(b"".join(packed), np.intc)
        return Phrases(words.astype(np.int64), np.fromiter(map(len, packed), np.int64) // words.itemsize)
