"""The workbench's page, and what its script asks for. These paths are not a public interface."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from qase_grammar.parser import LONGEST_TEXT
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.curation.example_queries import example_queries
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import OptionError
from qase_sparql.graph.labels import languages_in
from qase_sparql.report.page import model_page
from qase_sparql.server.limiter import RequestLimiter
from qase_sparql.server.protocol import read_body
from qase_sparql.server.workbench import entities, judged, queries
from qase_sparql.server.workbench.lists import ListPages, Shown
from qase_sparql.server.workbench.reviews import Reviews

_STATIC = Path(__file__).parents[1] / "static"
# Nothing but this server: no other host can be asked, and no text from the data can run.
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'self'"
}


def workbench_routes(live: LiveState, limiter: RequestLimiter, about: Mapping[str, Any]) -> list[BaseRoute]:
    """None of them changes anything: the page writes through /verdicts and /update, as any client does."""

    def route[Asked](name: str, shape: type[Asked], work: Callable[[EngineState, Asked], object]) -> Route:
        """The page posts JSON of this shape, and gets the work's result as JSON."""

        async def endpoint(request: Request) -> Response:
            try:
                asked = msgspec.json.decode(
                    (await read_body(request, ["application/json"], 3 * LONGEST_TEXT))[1], type=shape
                )
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise OptionError(f"The request cannot be read: {error}.") from None
            return await with_state(
                lambda state: Response(msgspec.json.encode(work(state, asked)), media_type="application/json")
            )(request)

        return Route(f"/workbench/{name}", endpoint, methods=["POST"])

    def with_state(work: Callable[[EngineState], Response]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            def run(_: Deadline) -> Response:
                return work(
                    live.answerer.state.in_languages(languages_in(request.headers.get("accept-language", "")[:200]))
                )

            return await limiter.run(request, run)

        return endpoint

    def start(state: EngineState, _: object) -> object:
        starters = [{"title": title, "query": query} for title, query in example_queries(state)]
        return {"prefixes": state.prefixes, "starters": starters, **about}

    pages = ListPages()
    reviews = Reviews(pages)
    return [
        Route("/", lambda _: FileResponse(_STATIC / "index.html", headers=_POLICY)),
        Route("/workbench/model", with_state(lambda state: HTMLResponse(model_page(state), headers=_POLICY))),
        route("start", object, start),
        route("outline", str, partial(queries.outline, live)),
        route("may-guess", str, partial(queries.may_guess, live)),
        route("labels", list[str], queries.labels),
        route("why", str, queries.why),
        route("list", Shown, pages.page),
        route("list-as-turtle", Shown, pages.as_turtle),
        route("start-review", Shown, partial(reviews.progress, may_start=True)),
        route("review", Shown, partial(reviews.progress, may_start=False)),
        route("accept-rest", Shown, reviews.lines_accepting_rest),
        route("verdicts", list[str], judged.verdicts_on),
        route("undo-batch", str, judged.lines_undoing),
        route("accepted", judged.Export, judged.accepted_links),
        route("search", str, entities.search),
        route("entity", str, entities.entity),
        route("kinds", object, entities.kinds),
        route("try", entities.NewTerm, partial(entities.try_term, live)),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
