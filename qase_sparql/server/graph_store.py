"""The SPARQL 1.1 Graph Store Protocol: reading, replacing, adding to and deleting one graph. It never guesses."""

import string
import uuid
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from functools import partial
from urllib.parse import quote

import pyoxigraph as ox
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.answerer import Answer
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.server.limiter import RequestLimiter, response_of
from qase_sparql.server.negotiation import GRAPH_TYPES, negotiate
from qase_sparql.server.protocol import checked_iri, origin_of, read_body, url_parameters, with_notes
from qase_sparql.server.updating import Updater
from qase_sparql.store.base import TSV, Call
from qase_sparql.store.sources.uploads import Upload
from qase_sparql.store.updating.staging import DEFAULT, Step

STORE = "/store"
_METHODS = ["GET", "PUT", "POST", "DELETE"]
_FORM = "multipart/form-data"
_LARGEST_BODY, _MOST_PARTS = 64 << 20, 1000


class GraphStore:
    """`allowed_updater` raises unless the request may change the data."""

    def __init__(self, live: LiveState, limiter: RequestLimiter, allowed_updater: Callable[[Request], Updater]) -> None:
        self._live, self._limiter, self._allowed_updater = live, limiter, allowed_updater
        self.routes = [Route(path, self._serve, methods=_METHODS) for path in (STORE, STORE + "/{name:path}")]

    async def _serve(self, request: Request) -> Response:
        if request.method in ("GET", "HEAD"):
            media_type = negotiate("construct", request.headers.get("accept", ""), "")
            return await self._limiter.run(request, partial(self._read, _graph_of(request), media_type))
        updater = self._allowed_updater(request)
        if request.method == "DELETE":
            work = partial(_delete, updater, _graph_of(request))
        else:
            is_new = request.method == "POST" and request.scope["path"] == STORE and not request.scope["query_string"]
            graph = f"{origin_of(request)}{STORE}/{uuid.uuid4().hex}" if is_new else _graph_of(request)
            body = await read_body(request, [*GRAPH_TYPES, _FORM], _LARGEST_BODY)
            work = partial(_write, updater, request, graph, body)
        return await self._limiter.run(request, work, may_abandon=False)

    def _read(self, graph: str | None, media_type: str, deadline: Deadline) -> Response:
        store, call = self._live.latest.state.store, Call(deadline)
        if graph and store.query(f"ASK {{ GRAPH <{graph}> {{}} }}", TSV, call).strip() != b"true":
            raise _not_found(graph)
        pattern = f"GRAPH <{graph}> {{ ?s ?p ?o }}" if graph else "?s ?p ?o"
        answer = Answer(
            store.stream(f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {pattern} }}", media_type, call), media_type, ()
        )
        return with_notes(response_of(answer.chunks, media_type, {"Vary": "Accept"}, deadline), answer.notes)


def _graph_of(request: Request) -> str | None:
    """Its IRI, or None for the default graph."""
    parameters = url_parameters(request)
    graphs = [value for name, value in parameters if name == "graph"]
    if request.scope["path"] != STORE:
        graphs.append(origin_of(request) + quote(request.scope["raw_path"], safe="%/:@!$&'()*+,;="))
    if len(graphs) + any(name == "default" for name, _ in parameters) != 1:
        raise HTTPException(400, f"Name one graph: {STORE}?graph=IRI, or {STORE}?default.")
    return checked_iri(graphs[0]) if graphs else None


def _not_found(graph: str) -> HTTPException:
    return HTTPException(404, f"There is no graph <{graph}>.")


def _delete(updater: Updater, graph: str | None, deadline: Deadline) -> Response:
    step = Step(f"DROP SILENT GRAPH <{graph}>", empties=f"<{graph}>") if graph else _emptying(None)
    if not updater.run([step], Call(deadline)).change.dropped_graphs and graph:
        raise _not_found(graph)
    return Response(status_code=204)


def _emptying(graph: str | None) -> Step:
    return Step(f"CLEAR GRAPH <{graph}>", empties=f"<{graph}>") if graph else Step("CLEAR DEFAULT", empties=DEFAULT)


def _write(
    updater: Updater, request: Request, graph: str | None, body: tuple[str, bytes], deadline: Deadline
) -> Response:
    steps: list[Step | Upload] = [Step(f"CREATE SILENT GRAPH <{graph}>", creates=f"<{graph}>")] if graph else []
    steps += [_emptying(graph)] * (request.method == "PUT")
    documents = _parts(request.headers["content-type"], body[1]) if body[0] == _FORM else [body]
    base = graph or origin_of(request) + STORE
    steps += [Upload(content, GRAPH_TYPES[media_type], graph, base) for media_type, content in documents]
    outcome = updater.run(steps, Call(deadline))
    if graph and outcome.change.created_graphs:
        return with_notes(
            Response(status_code=201, headers={"Location": quote(graph, safe=string.punctuation)}), outcome.notes
        )
    return with_notes(Response(status_code=204), outcome.notes)


def _parts(content_type: str, body: bytes) -> Iterator[tuple[str, bytes]]:
    """The media type and the content of each file in a form."""
    if body.count(b"\n--") > _MOST_PARTS:
        raise HTTPException(413, f"The form has more than the limit of {_MOST_PARTS:,} files.")
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode("latin-1") + body, policy=policy.HTTP)
    if form.defects or not form.is_multipart():
        raise HTTPException(400, "The form is cut short, or its boundary is not the one that its Content-Type names.")
    for part in form.iter_parts():
        by_name = ox.RdfFormat.from_extension((part.get_filename() or "").rpartition(".")[2])
        media_type = (
            part.get_content_type() if part.get_content_type() in GRAPH_TYPES else by_name and by_name.media_type
        )
        if media_type not in GRAPH_TYPES or not isinstance(content := part.get_payload(decode=True), bytes):
            raise HTTPException(415, "Each file in the form needs the Content-Type or the extension of an RDF syntax.")
        yield media_type, content
