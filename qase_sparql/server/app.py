"""The endpoint's routes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import NotReadyError, QaseError, QueryTimeoutError, StoreError, TooCostlyError, UpstreamError
from qase_sparql.server.access import check_update, check_verdicts
from qase_sparql.server.description import EXACT, HYBRID, STANDARD, UPDATE, service_description
from qase_sparql.server.graph_store import GraphStore
from qase_sparql.server.limiter import RequestLimiter, response_of
from qase_sparql.server.monitoring import Metrics, Monitoring
from qase_sparql.server.negotiation import negotiate
from qase_sparql.server.protocol import Operation, origin_of, read_body, read_operation, with_notes
from qase_sparql.server.updating import Updater
from qase_sparql.server.verdict_file import VerdictFile
from qase_sparql.server.workbench import workbench_routes
from qase_sparql.store.sources.files import decoded

_MOST_VERDICT_BYTES = 64 << 20
_SECONDS_UNTIL_RETRY = "5"
_LONGEST_QUICK = 1000  # characters
_EXACT, _VARY = Options("exact"), {"Vary": "Accept"}
_STATUS: dict[type[Exception], int] = {
    NotReadyError: 503,
    QueryTimeoutError: 504,
    TooCostlyError: 422,
    UpstreamError: 502,
    StoreError: 500,
}


@dataclass(frozen=True)
class ServerSettings:
    """What the command line sets."""

    defaults: Options
    has_default_mode: bool  # whether `serve --mode` was given, which then holds on /sparql too
    timeout: float
    allowed_hosts: tuple[str, ...]
    origins: tuple[str, ...] = ()  # whose pages may read answers
    update_token: str = field(default="", repr=False)
    is_healthy: Callable[[], bool] = lambda: True
    is_local: bool = False  # whether only this machine can reach it


class _Endpoint:
    """Answers queries, updates and health checks."""

    def __init__(
        self, live: LiveState, updater: Updater | None, limiter: RequestLimiter, settings: ServerSettings
    ) -> None:
        self._live, self._updater, self._limiter, self._settings = live, updater, limiter, settings

    async def sparql(self, request: Request) -> Response:
        path = request.scope["path"]
        if request.method != "POST" and not request.scope["query_string"]:
            return self._describe(request)
        operation = await read_operation(request)
        options = self._settings.defaults
        if path == EXACT:
            options = _EXACT
        else:
            options = (replace(options, mode="hybrid") if path == HYBRID else options).updated(operation.options)
        if operation.is_update:
            return await self._update(request, operation, options)
        if path == UPDATE:
            raise HTTPException(400, "This path takes updates. Queries go to /sparql.")
        is_standard = path == STANDARD and not operation.options and not self._settings.has_default_mode
        # Where the answer need not be standard, a relative IRI is more likely a slip than meant.
        base = _base(request) if is_standard or path == EXACT else None
        accept = request.headers.get("accept", "")
        may_be_exact = is_standard or options.mode == "exact"
        if may_be_exact and (response := await self._quick_exact(request, operation, options, base, accept)):
            return response
        return await self._limiter.run(request, partial(self._answer, operation, options, is_standard, base, accept))

    async def _quick_exact(
        self, request: Request, query: Operation, options: Options, base: str | None, accept: str
    ) -> Response | None:
        """An idle server starts a short query in this thread, since a change of threads takes longer than most do."""
        answerer, deadline = self._live.latest, Deadline(self._settings.timeout)
        if self._limiter.admitted or len(query.text) > _LONGEST_QUICK or not answerer.state.store.starts_at_once:
            return None
        # A query that may turn out to ask for guesses gets the plan that those need, or it would be parsed twice.
        plan = (answerer.exact_plan if options.mode == "exact" else answerer.plan)(query.text, deadline, base)
        if plan.asks_for_guesses or (media_type := negotiate(plan.form, accept, query.named_format)).endswith("xml"):
            return None
        chunks = answerer.answer(plan, _EXACT, media_type, deadline, query.dataset).chunks
        if whole := next(chunks):
            return Response(whole, headers=_VARY, media_type=media_type)
        return await self._limiter.run(request, partial(response_of, chunks, media_type, _VARY), deadline=deadline)

    def _describe(self, request: Request) -> Response:
        media_type, path = negotiate("construct", request.headers.get("accept", ""), ""), request.scope["path"]
        mode = self._settings.defaults.mode if self._settings.has_default_mode else None
        description = service_description(origin_of(request), path, mode, bool(self._updater), media_type)
        return Response(description, media_type=media_type)

    def _answer(
        self, query: Operation, options: Options, is_standard: bool, base: str | None, accept: str, deadline: Deadline
    ) -> Response:
        """A client that writes its own queries drops our columns, so it gets a guess only by asking for one."""
        answerer = self._live.latest
        plan = answerer.plan(query.text, deadline, base)
        if is_standard and not plan.asks_for_guesses:
            options = replace(options, mode="exact")
        media_type = negotiate(plan.form, accept, query.named_format)
        notes = self._live.notes_on_training(plan, options)
        with self._live.activity.request():
            if options.mode != "exact":
                first, answerer = answerer, self._live.answerer_for(plan, options)
                plan = plan if answerer.has_plans_of(first) else answerer.plan(query.text, deadline, base)
            answer = answerer.answer(plan, options, media_type, deadline, query.dataset)
        response = response_of(answer.chunks, media_type, _VARY, deadline)
        return with_notes(response, notes + answer.notes)

    def allowed_updater(self, request: Request) -> Updater:
        if not self._updater:
            raise HTTPException(403, "Updates are off. The server takes them with --store and --allow-updates.")
        check_update(request, self._settings.update_token, self._settings.origins)
        return self._updater

    async def _update(self, request: Request, operation: Operation, options: Options) -> Response:
        updater = self.allowed_updater(request)

        def update(deadline: Deadline) -> Response:
            return with_notes(Response(status_code=204), updater.update(operation, options, _base(request), deadline))

        return await self._limiter.run(request, update, may_abandon=False)

    def health(self, request: Request) -> Response:
        """It does not wait for the predictions to follow an update."""
        if not self._settings.is_healthy():
            return JSONResponse({"status": "the store's process has ended"}, 503)
        graph, model = self._live.latest.state.graph, self._live.latest.state.model
        if training := self._live.training:
            about = asdict(training) | {"predicts": bool(model.adapter), "note": training.note(bool(model.adapter))}
            if "ready" in request.query_params:
                return JSONResponse(
                    {"status": "not ready", "training": about}, 503, {"Retry-After": _SECONDS_UNTIL_RETRY}
                )
        size = {"triples": self._live.triple_count, "links": len(graph.links), "entities": graph.entity_count}
        figures = {"graph": size, "drift": self._live.drift(), "model": asdict(model.report)}
        return JSONResponse({"status": "ok", "training": about if training else None} | figures)


async def _verdicts(
    file: VerdictFile | None, limiter: RequestLimiter, settings: ServerSettings, request: Request
) -> Response:
    if not file:
        cause = "This server keeps no verdicts. Start it with --verdicts FILE."
        raise HTTPException(403 if request.method == "POST" else 404, cause)
    if request.method != "POST":
        return await limiter.run(request, lambda _: PlainTextResponse(file.text()))
    check_verdicts(request, settings.update_token, settings.is_local)
    _, body = await read_body(request, ["text/plain"], _MOST_VERDICT_BYTES)

    def append(_: Deadline) -> Response:
        file.append(decoded(body, "The request"))
        return Response(status_code=204)

    return await limiter.run(request, append, may_abandon=False)


def _base(request: Request) -> str:
    return f"{origin_of(request)}{request.scope['path']}"


async def _error_response(_: Request, error: Exception) -> Response:
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)
    return PlainTextResponse(f"{error}\n", status, {"Retry-After": _SECONDS_UNTIL_RETRY} if status == 503 else None)


def create_app(
    live: LiveState, updater: Updater | None, verdicts: VerdictFile | None, settings: ServerSettings
) -> ASGIApp:
    limiter = RequestLimiter(settings.timeout)
    endpoint = _Endpoint(live, updater, limiter, settings)
    metrics = Metrics(
        {
            ("qase_requests_in_progress", "Requests that are running or waiting."): lambda: limiter.admitted,
            ("qase_triples", "Triples in the default graph."): lambda: live.triple_count,
            ("qase_predicted_links", "At the default score."): lambda: live.latest.state.model.report.overall.predicted,
            ("qase_drift", "Links added or removed since training, as a share."): lambda: live.drift()["share"],
        }
    )
    routes = [
        *(Route(path, endpoint.sparql, methods=["GET", "POST"]) for path in (STANDARD, HYBRID, EXACT)),
        Route(UPDATE, endpoint.sparql, methods=["POST"]),
        *GraphStore(live, limiter, endpoint.allowed_updater).routes,
        Route("/verdicts", partial(_verdicts, verdicts, limiter, settings), methods=["GET", "POST"]),
        Route("/health", endpoint.health),
        Route("/metrics", metrics.page),
    ]
    about = {"defaults": asdict(settings.defaults), "keeps_verdicts": bool(verdicts), "takes_updates": bool(updater)}
    app: ASGIApp = Starlette(
        routes=[*routes, *workbench_routes(live, limiter, about)],
        exception_handlers={QaseError: _error_response, ClientDisconnect: _error_response},
    )
    if settings.origins:
        app = CORSMiddleware(
            app,
            settings.origins,
            ["GET", "POST", "PUT", "DELETE"],
            ["Authorization"],
            expose_headers=["Qase-Note", "Location"],
        )
    app = TrustedHostMiddleware(app, settings.allowed_hosts, www_redirect=False)
    return Monitoring(app, metrics, {route.path for route in routes})
