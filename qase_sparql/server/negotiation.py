"""Choosing the format of an answer."""

import re
from functools import lru_cache

import mimeparse
from starlette.exceptions import HTTPException

from qase_sparql.store.base import TSV

# Each media type that a client may ask for, and the one that it means. The first is the default.
_RESULTS = {
    "application/sparql-results+json": "application/sparql-results+json",
    "application/sparql-results+xml": "application/sparql-results+xml",
    "application/json": "application/sparql-results+json",
    "text/csv": "text/csv",
    TSV: TSV,
    "application/xml": "application/sparql-results+xml",
    "text/xml": "application/sparql-results+xml",
}
GRAPH_TYPES = {
    "text/turtle": "text/turtle",
    "application/n-triples": "application/n-triples",
    "application/rdf+xml": "application/rdf+xml",
    "application/ld+json": "application/ld+json",
    "application/n-quads": "application/n-quads",
    "application/trig": "application/trig",
    "text/n3": "text/n3",
    "application/x-turtle": "text/turtle",
    "application/turtle": "text/turtle",
    "application/json": "application/ld+json",
    "application/xml": "application/rdf+xml",
    "text/plain": "application/n-triples",
}
_NAMES = {
    "json": "application/json",
    "xml": "application/xml",
    "csv": "text/csv",
    "tsv": TSV,
    "turtle": "text/turtle",
    "ttl": "text/turtle",
    "nt": "application/n-triples",
    "n3": "text/n3",
    "rdf+xml": "application/rdf+xml",
    "json-ld": "application/ld+json",
}
# All but the weight. A profile or a charset narrows a media type, and does not name another.
_PARAMETER = re.compile(r';(?!\s*q\s*=)(?:"[^"]*"|[^,;"])*')


@lru_cache(maxsize=256)
def negotiate(form: str, accept: str, named_format: str) -> str:
    """A `format` parameter wins over the Accept header, where it suits the query's form."""
    offered = GRAPH_TYPES if form in ("construct", "describe") else _RESULTS
    named = _NAMES.get(named_format.lower(), named_format.replace(" ", "+"))
    if named in offered:
        return offered[named]
    ranges = [part for part in _PARAMETER.sub("", accept.lower()).split(",") if part.count("/") == 1] or ["*/*"]
    try:
        best = mimeparse.best_match(list(offered)[::-1], ",".join(ranges))
    except ValueError:
        raise HTTPException(400, "The Accept header is not a list of media types.") from None
    if not best:
        raise HTTPException(
            406, f"The answer to this query can be given as: {', '.join(dict.fromkeys(offered.values()))}."
        )
    return offered[best]
