"""A name's words, less the case, accents and punctuation in which two spellings of it may differ."""

import re
import unicodedata
from typing import NamedTuple

_PLAIN = {"&": " and ", "'": "", "\u2019": "", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"}
_SIGNS = "+#%*\u2032\u2033"  # these tell names apart, as in C++ and C#
_ACCENTS = range(0x300, 0x370)  # other scripts' marks are vowels, and stay
_BRACKETS = re.compile(r"\([^()]*\)")
_CAPITALS = re.compile(r"\b[A-Z]{1,4}\b")
_BEFORE_STOP = re.compile(r"(\w+)\.")


class _Folding(dict[int, str]):
    """What each character becomes, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        category = unicodedata.category(letter)
        is_unspaced = category == "Lo" and unicodedata.name(letter, "").startswith("CJK")
        if letter in _PLAIN or code in _ACCENTS:
            letter = _PLAIN.get(letter, "")
        elif letter in _SIGNS or category in ("Sm", "Sc", "So") or is_unspaced:
            letter = f" {letter} "
        elif category[0] not in "LMN":
            letter = " "
        return self.setdefault(code, letter)


_FOLDING = _Folding()


def folded_words(text: str) -> list[str]:
    if text.isascii():
        return text.lower().translate(_FOLDING).split()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold().translate(_FOLDING)).split()


class Spelling(NamedTuple):
    """One name, as written and as it is compared."""

    text: str
    words: list[str]
    letters: str  # the words, with nothing between them

    @classmethod
    def of(cls, text: str) -> Spelling:
        words = folded_words(text)
        return cls(" ".join(text.split()), words, "".join(words))

    @property
    def bracketed_words(self) -> list[str]:
        return folded_words(" ".join(_BRACKETS.findall(self.text))) if "(" in self.text else []

    @property
    def codes(self) -> list[str]:
        """The short words in capitals, as in "RGB photometry"."""
        return folded_words(" ".join(_CAPITALS.findall(self.text)))

    @property
    def abbreviations(self) -> list[str]:
        """The words that a full stop follows."""
        return folded_words(" ".join(_BEFORE_STOP.findall(self.text)))
