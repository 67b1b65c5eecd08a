"""One log line a request, and Prometheus metrics. Neither holds a query, a parameter or a header."""

import sys
import time
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    """What `/metrics` shows."""

    def __init__(self, gauges: Mapping[tuple[str, str], Callable[[], float]]) -> None:
        """`gauges` are keyed by name and description."""
        self._registry = registry = CollectorRegistry()
        self.requests = Counter("qase_requests", "Requests answered.", ["path", "status"], registry=registry)
        self.seconds = Histogram("qase_request_seconds", "Time to answer a request.", ["path"], registry=registry)
        ProcessCollector(registry=registry)
        for (name, description), read in gauges.items():
            Gauge(name, description, registry=registry).set_function(read)

    def page(self, _: Request) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)


class Monitoring:
    """Middleware that logs and counts each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, paths: Collection[str]) -> None:
        self._app, self._metrics, self._paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, size, is_whole = time.perf_counter(), 500, 0, False

        async def watched(message: Message) -> None:
            nonlocal status, size, is_whole
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            else:
                size, is_whole = size + len(message.get("body", b"")), not message.get("more_body")
            await send(message)

        try:
            await self._app(scope, receive, watched)
        finally:
            seconds, outcome = time.perf_counter() - started, str(status) if is_whole else "aborted"
            path = scope["path"] if scope["path"] in self._paths else "other"
            self._metrics.requests.labels(path, outcome).inc()
            self._metrics.seconds.labels(path).observe(seconds)
            now, client = datetime.now(UTC).isoformat(timespec="seconds"), (scope["client"] or "-")[0]
            asked = f"{scope['method']} {quote(scope['path'][:100])}"
            sys.stderr.write(f"{now} {client} {asked} {outcome} {size} B {1000 * seconds:.1f} ms\n")
