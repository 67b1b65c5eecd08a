"""Reading a request of the SPARQL 1.1 Protocol, and putting notes on its response."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote_to_bytes

import pyoxigraph as ox
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from qase_grammar.parser import LONGEST_TEXT
from qase_sparql.engine.planning.options import OPTION_NAMES
from qase_sparql.store.base import Dataset

_FORM = "application/x-www-form-urlencoded"
_DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}
_RDFLIB_DEFAULT_GRAPH = "urn:x-rdflib:default"
_LARGEST_BODY = 3 * LONGEST_TEXT  # percent-encoding can triple a text
_MOST_PARAMETERS = 10_000
_LONGEST_NOTE_HEADER = 2000
_PRINTABLE = "".join(map(chr, range(32, 127)))
_PIECE = 50_000
_PIECES = re.compile(rb".{1,%d}[^%%]*" % _PIECE, re.DOTALL)  # none ends inside an escape


@dataclass(frozen=True)
class Operation:
    """A query or an update, with its parameters."""

    text: str
    is_update: bool
    options: dict[str, str]
    dataset: Dataset | None
    named_format: str


async def read_operation(request: Request) -> Operation:
    parameters = ImmutableMultiDict[str, str](url_parameters(request) + await _posted(request))
    texts = parameters.getlist("query") + parameters.getlist("update")
    if len(texts) != 1:
        raise HTTPException(400, "The request must have one `query` or one `update` parameter.")
    is_update = "update" in parameters
    if is_update and request.method != "POST":
        raise HTTPException(405, "An update must be sent by POST.", {"Allow": "POST"})
    names = ("using-graph-uri", "using-named-graph-uri") if is_update else ("default-graph-uri", "named-graph-uri")
    defaults, named = (
        tuple(checked_iri(iri) for iri in parameters.getlist(name) if iri not in ("", _RDFLIB_DEFAULT_GRAPH))
        for name in names
    )
    return Operation(
        text=texts[0],
        is_update=is_update,
        options={name: parameters[name] for name in OPTION_NAMES if parameters.get(name)},
        dataset=Dataset(defaults, named) if defaults or named else None,
        named_format=parameters.get("format") or parameters.get("output") or parameters.get("results") or "",
    )


def checked_iri(iri: str) -> str:
    try:
        return ox.NamedNode(iri).value
    except ValueError as error:
        raise HTTPException(400, f"A graph's name is not a valid IRI: {error}.") from None


def url_parameters(request: Request) -> list[tuple[str, str]]:
    return _pairs(request.scope["query_string"])


def origin_of(request: Request) -> str:
    return quote(f"{request.scope['scheme']}://{request.headers.get('host', 'localhost')}", safe=":/[]")


def with_notes(response: Response, notes: Sequence[str]) -> Response:
    if notes:
        response.headers["Qase-Note"] = quote(" ".join(notes), safe=_PRINTABLE)[:_LONGEST_NOTE_HEADER].strip()
    return response


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise HTTPException(400, "The request is not UTF-8 text.") from None


def _pairs(encoded: bytes) -> list[tuple[str, str]]:
    if encoded.count(b"&") > _MOST_PARAMETERS:
        raise HTTPException(400, "The request has too many parameters.")
    fields = (field.partition(b"=") for field in encoded.replace(b"+", b" ").split(b"&") if field)
    return [(_unquoted(name), _unquoted(value)) for name, _, value in fields]


def _unquoted(encoded: bytes) -> str:
    """In pieces, because unquoting takes some 200 bytes of memory for each escape."""
    return _text(b"".join(unquote_to_bytes(piece[0]) for piece in _PIECES.finditer(encoded)))


async def _posted(request: Request) -> list[tuple[str, str]]:
    if request.method != "POST":
        return []
    content_type, body = await read_body(request, (*_DIRECT, _FORM), _LARGEST_BODY)
    if content_type != _FORM:
        return [(_DIRECT[content_type], _text(body))]
    return _pairs(body) if len(body) < _PIECE else await run_in_threadpool(_pairs, body)


async def read_body(request: Request, content_types: Sequence[str], limit: int) -> tuple[str, bytes]:
    """With its type, which must be one of these."""
    content_type, _, rest = request.headers.get("content-type", "").lower().replace(" ", "").partition(";")
    if content_type not in content_types or ("charset=" in rest and "utf-8" not in rest and "utf8" not in rest):
        raise HTTPException(
            415, f"A {request.method} must be UTF-8, with the Content-Type {' or '.join(content_types)}."
        )
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        body += chunk
        if max(declared, len(body)) > limit:
            raise HTTPException(413, f"The request is larger than the limit of {limit:,} bytes.")
    return content_type, bytes(body)
