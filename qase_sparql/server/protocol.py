"""Reading a request of the SPARQL 1.1 Protocol."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request

from qase_grammar.parser import LONGEST_TEXT
from qase_sparql.engine.options import OPTION_NAMES
from qase_sparql.store.base import Dataset

_FORM = "application/x-www-form-urlencoded"
_QUERY = "application/sparql-query"
_UPDATE = "application/sparql-update"
_RDFLIB_DEFAULT_GRAPH = "urn:x-rdflib:default"


@dataclass(frozen=True)
class QueryRequest:
    text: str
    options: dict[str, str]
    dataset: Dataset | None
    named_format: str


async def read_request(request: Request) -> QueryRequest:
    content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        pairs = _parameters(request.scope["query_string"])
        if request.method == "POST":
            if content_type not in (_FORM, _QUERY, _UPDATE):
                raise HTTPException(415, f"A POST must have the Content-Type {_QUERY} or {_FORM}.")
            body = await _body(request)
            name = "query" if content_type == _QUERY else "update"
            pairs += _parameters(body) if content_type == _FORM else [(name, body.decode())]
    except UnicodeDecodeError:
        raise HTTPException(400, "The request is not UTF-8 text.") from None
    parameters = ImmutableMultiDict[str, str](pairs)
    if "update" in parameters:
        raise HTTPException(403, "This endpoint is read-only: it takes no updates.")
    if len(parameters.getlist("query")) != 1:
        raise HTTPException(400, "The request must have one `query` parameter.")
    defaults = [iri for iri in parameters.getlist("default-graph-uri") if iri not in ("", _RDFLIB_DEFAULT_GRAPH)]
    named = list(filter(None, parameters.getlist("named-graph-uri")))
    return QueryRequest(
        text=parameters["query"],
        options={name: parameters[name] for name in OPTION_NAMES if parameters.get(name)},
        dataset=Dataset(tuple(defaults), tuple(named)) if defaults or named else None,
        named_format=parameters.get("format") or parameters.get("output") or parameters.get("results") or "",
    )


def _parameters(encoded: bytes) -> list[tuple[str, str]]:
    return parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict")


async def _body(request: Request) -> bytes:
    body = bytearray()
    declared = int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        body += chunk
        if max(declared, len(body)) > LONGEST_TEXT:
            raise HTTPException(413, f"The request is larger than the limit of {LONGEST_TEXT:,} bytes.")
    return bytes(body)
