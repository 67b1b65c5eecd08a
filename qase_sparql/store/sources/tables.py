"""Tab-separated subject, predicate and object, as embedding tools keep their graphs."""

import csv
import io
import re
import unicodedata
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
    columns, width = [0, 1, 2], 3
    try:
        for row in reader:
            names = [unicodedata.normalize("NFC", name.strip()) for name in row]
            titles = [name.lower() for name in names]
            if header := next((header for header in _HEADERS if set(header) <= set(titles)), None):
                columns, width = list(map(titles.index, header)), len(titles)
            elif any(names):
                if any(names[width:]) or not all(column < len(names) and names[column] for column in columns):
                    raise ValueError("expected a subject, a predicate and an object, separated by tabs")
                subject, predicate, value = (_node(names[column]) for column in columns)
                yield ox.Quad(subject, predicate, value)
    except (csv.Error, ValueError) as error:
        raise SourceError(f"{path}, line {reader.line_num}: {error}.") from None


def _node(name: str) -> ox.NamedNode:
    if written := _WRITTEN_AS_IRI.fullmatch(name):
        return valid_iri(written[1] or written[2])
    return valid_iri(NAME_BASE + re.sub("[%#?]", lambda found: quote(found[0]), name))
