"""Tab-separated subject, predicate and object, as embedding tools keep their graphs."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pyoxigraph as ox

from qase_sparql.errors import SourceError
from qase_sparql.store.files import read_text
from qase_sparql.store.repair import valid_iri

NAME_BASE = "urn:qase:name:"
_HEADERS = (["subject", "predicate", "object"], ["head", "relation", "tail"])
_WRITTEN_AS_IRI = re.compile(r"<([a-z][a-z0-9+.-]*:.*)>|((?:https?://|urn:).*)", re.IGNORECASE)


def read_table(path: Path) -> Iterator[ox.Quad]:
    reader = csv.reader(io.StringIO(read_text(path), newline=""), delimiter="\t", strict=True)
    try:
        for row in reader:
            names = [name.strip() for name in row]
            while names and not names[-1]:
                names.pop()
            if not names or [name.lower() for name in names] in _HEADERS:
                continue
            if len(names) != 3 or not all(names):
                raise ValueError("expected a subject, a predicate and an object, separated by tabs")
            yield ox.Quad(_node(names[0]), _node(names[1]), _node(names[2]))
    except (csv.Error, ValueError) as error:
        raise SourceError(f"{path}, line {reader.line_num}: {error}.") from None


def _node(name: str) -> ox.NamedNode:
    if written := _WRITTEN_AS_IRI.fullmatch(name):
        return valid_iri(written[1] or written[2])
    return ox.NamedNode(NAME_BASE + quote(name, safe="/:"))
