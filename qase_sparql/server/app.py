"""The endpoint's routes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from qase_sparql.deadline import Deadline
from qase_sparql.engine.live import Live
from qase_sparql.engine.options import Options
from qase_sparql.errors import QaseError, QueryTimeoutError, StoreError, TooCostlyError, UpstreamError
from qase_sparql.server.access import check_update
from qase_sparql.server.description import service_description
from qase_sparql.server.gate import Gate, response_of
from qase_sparql.server.monitoring import Metrics, Monitoring
from qase_sparql.server.negotiation import negotiate
from qase_sparql.server.protocol import Operation, read_operation
from qase_sparql.server.updating import Updater
from qase_sparql.server.workbench import workbench_routes

_LONGEST_NOTE_HEADER = 2000
_PRINTABLE = "".join(map(chr, range(32, 127)))
_STATUS: dict[type[Exception], int] = {QueryTimeoutError: 504, TooCostlyError: 422, UpstreamError: 502, StoreError: 500}


@dataclass(frozen=True)
class ServerSettings:
    defaults: Options
    timeout: float
    allowed_hosts: tuple[str, ...]
    origins: tuple[str, ...] = ()  # whose pages may read answers
    update_token: str = field(default="", repr=False)
    is_healthy: Callable[[], bool] = lambda: True


class _Endpoint:
    def __init__(self, live: Live, updater: Updater | None, gate: Gate, settings: ServerSettings) -> None:
        self._live, self._updater, self._gate, self._settings = live, updater, gate, settings

    async def sparql(self, request: Request) -> Response:
        is_exact = request.scope["path"].endswith("/exact")
        if request.method != "POST" and not request.scope["query_string"]:
            return self._describe(request, is_exact)
        operation = await read_operation(request)
        options = self._settings.defaults
        options = replace(options, mode="exact") if is_exact else options.updated(operation.options)
        base = _base(request) if is_exact or operation.is_update else None  # elsewhere a relative IRI is a slip
        if operation.is_update:
            return await self._update(request, operation, options, base)
        if request.scope["path"].endswith("/update"):
            raise HTTPException(400, "This path takes updates. Queries go to /sparql.")
        return await self._gate.run(
            request, partial(self._answer, operation, options, base, request.headers.get("accept", ""))
        )

    def _describe(self, request: Request, is_exact: bool) -> Response:
        media_type = negotiate("construct", request.headers.get("accept", ""), "")
        return Response(
            service_description(_base(request), media_type, not is_exact, bool(self._updater)), media_type=media_type
        )

    def _answer(
        self, query: Operation, options: Options, base: str | None, accept: str, deadline: Deadline
    ) -> Response:
        answerer = self._live.answerer
        plan = answerer.plan(query.text, deadline, base)
        media_type = negotiate(plan.form, accept, query.named_format)
        answer = answerer.answer(plan, options, media_type, deadline, query.dataset)
        headers = {"Vary": "Accept"}
        if answer.notes:
            headers["Qase-Note"] = quote(" ".join(answer.notes), safe=_PRINTABLE)[:_LONGEST_NOTE_HEADER].strip()
        return response_of(answer.chunks, media_type, headers, deadline)

    async def _update(self, request: Request, operation: Operation, options: Options, base: str | None) -> Response:
        if not (updater := self._updater):
            raise HTTPException(403, "Updates are off. The server takes them with --store and --allow-updates.")
        check_update(request, self._settings.update_token, self._settings.origins)

        def update(deadline: Deadline) -> Response:
            updater.update(operation, options, base, deadline)
            return Response(status_code=204)

        return await self._gate.run(request, update, may_abandon=False)

    def health(self, _: Request) -> Response:
        if not self._settings.is_healthy():
            return JSONResponse({"status": "the store's process has ended"}, 503)
        graph, model = self._live.answerer.knowledge.graph, self._live.answerer.knowledge.model
        size = {"triples": graph.triple_count, "links": len(graph.links), "entities": graph.entity_count}
        return JSONResponse({"status": "ok", "graph": size, "drift": self._live.drift(), "model": asdict(model.report)})


def _base(request: Request) -> str:
    return quote(
        f"{request.scope['scheme']}://{request.headers.get('host', 'localhost')}{request.scope['path']}", safe=":/[]"
    )


async def _error_response(_: Request, error: Exception) -> Response:
    return PlainTextResponse(f"{error}\n", _STATUS.get(type(error), 400))


def create_app(live: Live, updater: Updater | None, settings: ServerSettings) -> ASGIApp:
    gate = Gate(settings.timeout)
    endpoint = _Endpoint(live, updater, gate, settings)
    metrics = Metrics(
        {
            ("qase_requests_in_progress", "Requests that are running or waiting."): lambda: gate.admitted,
            ("qase_triples", "Triples in the default graph."): lambda: live.answerer.knowledge.graph.triple_count,
            ("qase_predicted_links", "At the default score."): lambda: (
                live.answerer.knowledge.model.report.overall.predicted
            ),
            ("qase_drift", "Links added or removed since training, as a share."): lambda: live.drift()["share"],
        }
    )
    routes = [
        Route("/sparql", endpoint.sparql, methods=["GET", "POST"]),
        Route("/sparql/exact", endpoint.sparql, methods=["GET", "POST"]),
        Route("/update", endpoint.sparql, methods=["POST"]),
        Route("/health", endpoint.health),
        Route("/metrics", metrics.page),
    ]
    app: ASGIApp = Starlette(
        routes=[*routes, *workbench_routes(live, gate, settings.defaults)],
        exception_handlers={QaseError: _error_response, ClientDisconnect: _error_response},
    )
    if settings.origins:
        app = CORSMiddleware(app, settings.origins, ["GET", "POST"], ["Authorization"], expose_headers=["Qase-Note"])
    app = TrustedHostMiddleware(app, settings.allowed_hosts, www_redirect=False)
    return Monitoring(app, metrics, {route.path for route in routes})
