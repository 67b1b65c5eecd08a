"""Mending the store's XML, which holds a literal's control characters as they are."""

import codecs
import contextlib
import re
from collections.abc import Callable

from qase_sparql.errors import QueryError
from qase_sparql.store.base import Chunks

_NOT_IN_XML = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ufffe\\uffff]")
_CONTROL_PICTURES = 0x2400
_NAMELESS = "<oxprefix: "  # how the store writes a predicate whose IRI does not end in an XML name
_NOTE = "XML cannot hold control characters, so pictures such as U+241B stand for them. JSON and Turtle are exact."


def well_formed(chunks: Chunks, note: Callable[[str], None]) -> Chunks:
    decoder, tail, was_noted = codecs.getincrementaldecoder("utf-8")(), "", False
    with contextlib.closing(chunks):
        for chunk in chunks:
            text, count = _NOT_IN_XML.subn(_picture, decoder.decode(chunk))
            if count and not was_noted:
                note(_NOTE)
                was_noted = True
            if _NAMELESS in tail + text:
                raise QueryError("RDF/XML cannot hold a predicate that does not end in a name. Ask for Turtle.")
            tail = text[-len(_NAMELESS) :]
            yield text.replace("\r", "&#13;").encode()  # a parser would read a plain one as a line feed


def _picture(found: re.Match[str]) -> str:
    return chr(_CONTROL_PICTURES + ord(found[0])) if found[0] < " " else "\ufffd"
