"""How two names differ: as two spellings of one name do, or as the names of siblings do."""

import re
from collections.abc import Mapping
from enum import IntEnum

from qase_sparql.models.duplicates.spelling import Spelling

_SHORTEST_WITH_PLURAL = 3  # letters
_SHORTEST_WITH_TWO_TYPOS = 6
_MINOR_WORDS = ("the", "a", "an", "and", "of", "der", "die", "das", "von", "van", "le", "la", "les", "el", "de")
_NUMBER = re.compile(r"\d+")
_NUMBERING = re.compile(r".|(?!.*\D{4}).*\d.*|(?=[ivx])x{0,3}(ix|iv|v?i{0,3})[a-z]?")
_PLURALS = (("", "s"), ("", "es"), ("y", "ies"), ("a", "ae"), ("um", "a"), ("on", "a"), ("us", "i"), ("is", "es"))


class Likeness(IntEnum):
    """From the closest to the farthest."""

    SAME = 0
    PUNCTUATION = 1  # or case, accents or spaces
    INVERTED = 2  # as in "Smith, John"
    PLURAL = 3
    ABBREVIATED = 4  # with a full stop
    TYPO = 5
    REORDERED = 6  # which may change the meaning, as in "metre per second"
    MINOR_WORD_ADDED = 7  # such as an article or a middle initial
    SHORTENED = 8  # with no full stop, as in "B stars" and "Binary stars"
    QUALIFIED = 9  # by words in brackets
    TWO_TYPOS = 10
    OTHER_REAL_WORD = 11  # a typo apart, but the graph uses both words elsewhere
    WORD_ADDED = 12
    OTHER_NUMBER = 13  # or letter, sign or code
    DIFFERENT = 14


def compare(first: Spelling, second: Spelling, word_counts: Mapping[str, int]) -> Likeness:
    """`word_counts` says how often the graph's texts use each word."""
    if first.text == second.text:
        return Likeness.SAME
    left, right = _less(first.words, second.words), _less(second.words, first.words)
    numbers, other_numbers = (_NUMBER.findall(" ".join(each.words)) for each in (first, second))
    if numbers != other_numbers:
        return Likeness.OTHER_NUMBER
    if first.letters == second.letters:
        return Likeness.PUNCTUATION
    if "".join(left) == "".join(right):
        return Likeness.INVERTED if second.letters in 2 * first.letters else Likeness.REORDERED
    if not left or not right:
        return _of_added_words(left or right, first if left else second)
    if set(left) <= set(first.codes) and set(right) <= set(second.codes):
        return Likeness.OTHER_NUMBER
    if len(left) == len(right):
        return _of_changed_words(left, right, first.abbreviations + second.abbreviations, word_counts)
    return _of_joined_words(*sorted((left, right), key=len))


def _less(words: list[str], others: list[str]) -> list[str]:
    left = words.copy()
    for word in others:
        if word in left:
            left.remove(word)
    return left


def _of_added_words(added: list[str], name: Spelling) -> Likeness:
    if added == name.bracketed_words:
        return Likeness.QUALIFIED
    initials = [word for word in name.abbreviations if len(word) == 1]
    if all(word in ("jr", "dr") or (word in (*_MINOR_WORDS, *initials) and word != name.words[-1]) for word in added):
        return Likeness.MINOR_WORD_ADDED
    return Likeness.OTHER_NUMBER if any(map(_NUMBERING.fullmatch, added)) else Likeness.WORD_ADDED


def _of_changed_words(left: list[str], right: list[str], abbreviated: list[str], counts: Mapping[str, int]) -> Likeness:
    found = [_of_two_words(*pair, abbreviated, counts) for pair in zip(sorted(left), sorted(right), strict=True)]
    return max(*found, Likeness.TWO_TYPOS) if found.count(Likeness.TYPO) > 1 else max(found)


def _of_two_words(first: str, second: str, abbreviated: list[str], counts: Mapping[str, int]) -> Likeness:
    short, long = sorted((first, second), key=lambda word: (len(word), word))
    if _NUMBERING.fullmatch(short) and _NUMBERING.fullmatch(long):
        return Likeness.OTHER_NUMBER
    if len(short) >= _SHORTEST_WITH_PLURAL and (_is_plural(short, long) or _is_plural(long, short)):
        return Likeness.PLURAL
    if short in abbreviated and short[0] == long[0] and _is_left_of(short, long):
        return Likeness.ABBREVIATED
    typos = _typos(short, long)
    if typos > 1 and long.startswith(short):
        return Likeness.SHORTENED
    if typos > (2 if len(short) >= _SHORTEST_WITH_TWO_TYPOS else 1):
        return Likeness.DIFFERENT
    if min(counts.get(short, 0), counts.get(long, 0)) > 1:
        return Likeness.OTHER_REAL_WORD if typos == 1 else Likeness.DIFFERENT
    return Likeness.TYPO if typos == 1 else Likeness.TWO_TYPOS


def _of_joined_words(fewer: list[str], more: list[str]) -> Likeness:
    if _typos("".join(fewer), "".join(more)) == 1:  # one that hit a space
        return Likeness.TYPO
    if "".join(fewer) == "".join(word[0] for word in more):
        return Likeness.SHORTENED
    drops_middle_name = len(fewer) == 1 and (more[0].startswith(fewer[0]) or fewer[0][0] == more[0])
    return Likeness.WORD_ADDED if drops_middle_name else Likeness.DIFFERENT


def _is_plural(singular: str, plural: str) -> bool:
    return any(singular.endswith(old) and singular.removesuffix(old) + new == plural for old, new in _PLURALS)


def _is_left_of(short: str, long: str) -> bool:
    """Whether dropping letters from the long word gives the short one."""
    letters = iter(long)
    return all(letter in letters for letter in short)


def _typos(first: str, second: str) -> int:
    """The length of the stretch in which they differ. Two swapped letters count as one."""
    start = _common_start(first, second)
    first, second = first[start:][::-1], second[start:][::-1]
    end = _common_start(first, second)
    first, second = first[end:], second[end:]
    return 1 if len(first) == 2 and first == second[::-1] else max(len(first), len(second))


def _common_start(first: str, second: str) -> int:
    shorter = min(len(first), len(second))
    return next((place for place in range(shorter) if first[place] != second[place]), shorter)
