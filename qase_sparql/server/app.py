"""The endpoint's routes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answerer import Answerer
from qase_sparql.engine.options import Options
from qase_sparql.errors import QaseError, QueryTimeoutError, StoreError
from qase_sparql.server.negotiation import negotiate
from qase_sparql.server.protocol import QueryRequest, read_request

CONCURRENT_QUERIES = 16
_QUICK_SECONDS = 0.05
_LONGEST_NOTE_HEADER = 2000
_PRINTABLE = "".join(map(chr, range(32, 127)))


@dataclass(frozen=True)
class ServerSettings:
    defaults: Options
    timeout: float
    allowed_hosts: tuple[str, ...] = ("*",)


class _Endpoint:
    def __init__(self, answerer: Answerer, settings: ServerSettings) -> None:
        self._answerer, self._settings = answerer, settings
        self._threads = ThreadPoolExecutor(CONCURRENT_QUERIES, "query")

    async def hybrid(self, request: Request) -> Response:
        query = await read_request(request)
        return await self._respond(request, query, self._settings.defaults.updated(query.options))

    async def exact(self, request: Request) -> Response:
        return await self._respond(request, await read_request(request), replace(self._settings.defaults, mode="exact"))

    async def _respond(self, request: Request, query: QueryRequest, options: Options) -> Response:
        deadline, accept = Deadline(self._settings.timeout), request.headers.get("accept", "")
        work = asyncio.get_running_loop().run_in_executor(self._threads, self._answer, query, options, accept, deadline)
        await asyncio.wait([work], timeout=_QUICK_SECONDS)
        if not work.done():
            watcher = asyncio.ensure_future(_cancel_on_hang_up(request, deadline))
            work.add_done_callback(lambda _: watcher.cancel())
        return await work

    def _answer(self, query: QueryRequest, options: Options, accept: str, deadline: Deadline) -> Response:
        deadline.check()
        plan = self._answerer.plan(query.text)
        media_type = negotiate(plan.form, accept, query.named_format)
        answer = self._answerer.answer(plan, options, media_type, deadline, query.dataset)
        headers = {"Vary": "Accept", "X-Content-Type-Options": "nosniff"}
        if answer.notes:
            headers["Qase-Note"] = quote(" ".join(answer.notes), safe=_PRINTABLE)[:_LONGEST_NOTE_HEADER].strip()
        return Response(answer.body, headers=headers, media_type=media_type)

    async def health(self, _: Request) -> Response:
        graph, model = self._answerer.knowledge.graph, self._answerer.knowledge.model
        size = {"triples": graph.triple_count, "links": len(graph.links), "entities": graph.entity_count}
        return JSONResponse({"status": "ok", "graph": size, "model": asdict(model.report)})


async def _cancel_on_hang_up(request: Request, deadline: Deadline) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    deadline.cancel()


def _error_response(_: Request, error: Exception) -> Response:
    status = 504 if isinstance(error, QueryTimeoutError) else 500 if isinstance(error, StoreError) else 400
    return PlainTextResponse(f"{error}\n", status, {"X-Content-Type-Options": "nosniff"})


def create_app(answerer: Answerer, settings: ServerSettings) -> Starlette:
    endpoint = _Endpoint(answerer, settings)
    return Starlette(
        routes=[
            Route("/sparql", endpoint.hybrid, methods=["GET", "POST"]),
            Route("/sparql/exact", endpoint.exact, methods=["GET", "POST"]),
            Route("/health", endpoint.health),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=settings.allowed_hosts, www_redirect=False)],
        exception_handlers={QaseError: _error_response, ClientDisconnect: _error_response},
    )
