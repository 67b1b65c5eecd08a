"""Invalid terms, which published data does contain. An IRI is percent-encoded if that makes it valid.

Left as they are, they could not be named in a query, and would break the parsers of our clients.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import pyoxigraph as ox

from qase_sparql.wording import counted, some_of

_FORBIDDEN = re.compile(r'%(?![0-9A-Fa-f]{2})|[\x00-\x20<>"{}|\\^`\[\]\x7f-\x9f\ue000-\uf8ff\ufff0-\uffff]')
_LANGUAGE_STRING = "http://www.w3.org/1999/02/22-rdf-syntax-ns#langString"
# The datatype of a stand-in for a literal that could not be parsed. Its value is the literal as it was written.
UNREADABLE = "urn:qase:unreadable"


def valid_iri(iri: str) -> ox.NamedNode:
    try:
        return ox.NamedNode(iri)
    except ValueError:
        start, mark, fragment = _FORBIDDEN.sub(lambda found: quote(found[0]), iri).partition("#")
    try:
        return ox.NamedNode(start + mark + fragment.replace("#", "%23"))
    except ValueError as error:
        raise ValueError(f"<{iri}> is not a valid IRI ({error})") from None


class Repairs:
    """Makes one source's terms valid, and keeps count for the notes."""

    def __init__(self) -> None:
        self.encoded: dict[str, str] = {}  # each IRI that had to change, and what it became
        self.left_out: list[str] = []  # for each triple, what was wrong with it
        self._encoded_in = defaultdict[str, set[ox.Quad]](set)

    def iri(self, iri: str) -> ox.NamedNode:
        if (valid := valid_iri(iri)).value != iri:
            self.encoded[iri] = valid.value
        return valid

    def quads(self, quads: Iterable[ox.Quad]) -> Iterator[ox.Quad]:
        """Leniently parsed quads, less those with a term that cannot be made valid."""
        for quad in quads:
            try:
                valid = ox.Quad(*map(self._term, quad))
            except ValueError as error:
                self.left_out.append(str(error))
                continue
            if valid != quad:
                for before, after in zip(quad, valid, strict=True):
                    if before != after and isinstance(after, ox.NamedNode):
                        self._encoded_in[after.value].add(valid)
            yield valid

    def _term(self, term: Any) -> Any:
        if isinstance(term, ox.NamedNode):
            return self.iri(term.value)
        if isinstance(term, ox.Triple):
            return ox.Triple(*map(self._term, term))
        return self._literal(term) if isinstance(term, ox.Literal) else term

    def _literal(self, literal: ox.Literal) -> ox.Literal:
        if literal.language:
            try:
                return ox.Literal(literal.value, language=literal.language, direction=literal.direction)
            except ValueError:
                raise ValueError(f"{literal} has an invalid language tag") from None
        if (datatype := literal.datatype.value) == UNREADABLE:
            raise ValueError(f"{literal.value} is not a valid literal")
        # With no tag it is a plain string, as xml:lang="" makes it.
        return ox.Literal(literal.value, datatype=None if datatype == _LANGUAGE_STRING else self.iri(datatype))

    def notes(self, store: ox.Store | None = None) -> Iterator[str]:
        """`store` holds all that was loaded, among which an encoded IRI may have met its like."""
        if self.encoded:
            before, after = min(self.encoded.items())
            yield f"{counted(len(self.encoded), 'invalid IRI was', 'invalid IRIs were')} " + (
                f"percent-encoded, such as <{before}>, now <{after}>."
            )
        if store is not None and (merged := [f"<{iri}>" for iri in self._merged(store)]):
            yield f"By that, two IRIs became one in {counted(len(merged), 'case')}: {some_of(merged)}."
        if self.left_out:
            yield f"{counted(len(self.left_out), 'triple was', 'triples were')} left out: {some_of(self.left_out)}."

    def _merged(self, store: ox.Store) -> Iterator[str]:
        spellings = defaultdict[str, int](int)
        for iri in self.encoded.values():
            spellings[iri] += 1
        for iri, own in sorted(self._encoded_in.items()):
            node = ox.NamedNode(iri)
            patterns = (node, None, None), (None, node, None), (None, None, node)
            stored = {quad.triple for pattern in patterns for quad in store.quads_for_pattern(*pattern)}
            if spellings[iri] > 1 or len(stored) > len({quad.triple for quad in own}):
                yield iri
