"""Splitting text into words, in any script."""

import re

from qase_sparql.store.terms import local_name

# Chinese and Japanese put no spaces between words, so there each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_QUALIFIER = re.compile(r"[\s_]*\([^()]*\)$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

Name = tuple[str, ...]


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def split_camel_case(text: str) -> str:
    return _CAMEL_HUMP.sub(" ", text)


def name_words(text: str) -> Name:
    """Less a qualifier in brackets at its end, which running text leaves out."""
    return tuple(words(_QUALIFIER.sub("", text[:200])))


def name_of_iri(iri: str) -> Name:
    return name_words(split_camel_case(local_name(iri)))
