"""RDF that a client sends, to be put into one graph. It is read as a file would be."""

from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from qase_sparql.errors import SourceError
from qase_sparql.store.sources.files import SourceFile
from qase_sparql.store.sources.rdf import parse_rdf


class Upload(NamedTuple):
    """One document."""

    content: bytes
    media_type: str
    graph: str | None  # its IRI, or None for the default graph
    base: str


class _Body(SourceFile):
    """Names the document in an error."""

    def __str__(self) -> str:
        return "The request"


def read_upload(upload: Upload, notes: list[str]) -> list[ox.Quad]:
    """Adds notes on whatever was repaired or left out."""
    syntax, store = ox.RdfFormat.from_media_type(upload.media_type), ox.Store()
    assert syntax
    parsed = parse_rdf(_Body(Path(), ""), upload.content, syntax, store.extend, upload.base)
    if other := next(store.named_graphs(), None):
        raise SourceError(f"The request has triples in the graph {other}. Send one graph at a time, without its name.")
    notes += [*parsed.notes, *parsed.repairs.notes()]
    graph = ox.NamedNode(upload.graph) if upload.graph else ox.DefaultGraph()
    return [ox.Quad(quad.subject, quad.predicate, quad.object, graph) for quad in store]
