"""The workbench's page, and what its script asks for. These paths are not a public interface."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyoxigraph as ox
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.answering.outline import Outline
from qase_sparql.engine.curation.example_queries import example_queries
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.suggest import PredictedLinks
from qase_sparql.engine.curation.triples import as_statements
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import decimal
from qase_sparql.errors import OptionError
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import viewed
from qase_sparql.report.page import model_page
from qase_sparql.server.limiter import RequestLimiter
from qase_sparql.server.protocol import read_operation
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.terms import shorten

_STATIC = Path(__file__).with_name("static")
_MOST_SUGGESTIONS = 1000
_MOST_TRIPLE_TERMS = 20  # a category may look like one, but deep nesting would overflow the store's stack
# Nothing but this server: no other host can be asked, and no text from the data can run.
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'self'"
}

_Work = Callable[[EngineState, Request], Response]


def workbench_routes(live: LiveState, limiter: RequestLimiter, defaults: Options) -> list[BaseRoute]:
    def gated(work: _Work) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            return await limiter.run(request, lambda _: work(live.answerer.state, request))

        return endpoint

    def start(state: EngineState, _: Request) -> Response:
        starters = [{"title": title, "query": query} for title, query in example_queries(state)]
        return JSONResponse({"prefixes": state.prefixes, "starters": starters, "defaults": asdict(defaults)})

    async def outline(request: Request) -> Response:
        text, answerer = (await read_operation(request)).text, live.answerer

        def work(deadline: Deadline) -> Response:
            found = Outline(answerer.new_plan(text, deadline=deadline), answerer.state.prefixes)
            return JSONResponse(found.as_data() | {"lines": found.as_lines()})

        return await limiter.run(request, work)

    return [
        Route("/", lambda _: FileResponse(_STATIC / "index.html", headers=_POLICY)),
        Route("/workbench/start", gated(start)),
        Route("/workbench/outline", outline, methods=["POST"]),
        Route("/workbench/why", gated(_why)),
        Route("/workbench/suggestions", gated(_suggestions)),
        Route("/workbench/suggestions.ttl", gated(_turtle)),
        Route("/workbench/model", gated(lambda state, _: HTMLResponse(model_page(state), headers=_POLICY))),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]


def _named(state: EngineState, term: str) -> dict[str, str]:
    labels = state.labels
    name = labels.say(term) if term.startswith('"') else shorten(term, state.prefixes)
    return {"term": term, "name": name, "label": labels.label(term) or name}


def _links_in(turtle: str, graph: Graph) -> list[list[int]]:
    if turtle.count("<<") > _MOST_TRIPLE_TERMS:
        raise OptionError("A predicted link has no triple term.")
    store = ox.Store()
    try:
        store.load(turtle, ox.RdfFormat.TURTLE, lenient=True)
    except SyntaxError as error:
        raise OptionError(f"The links are not Turtle: {error}") from None
    given = viewed(read_graph(EmbeddedStore(store)), graph.views)
    if len(links := graph.links_from(given)) < len(given.links):
        raise OptionError("The graph no longer has a term of that link. Run the query again.")
    return list(links.tolist())


def _why(state: EngineState, request: Request) -> Response:
    links: list[dict[str, Any]] = []
    for link in _links_in(request.query_params.get("links", ""), state.graph):
        if (score := float(decimal(state.links.score(*link)))) == 1:
            raise OptionError("That link is stored or entailed by now. Run the query again.")
        triple = state.graph.terms[link[0]], state.graph.predicates[link[1]], state.graph.terms[link[2]]
        explanation = state.explainer.of_link(*link)
        stored = [[_named(state, term) for term in cited] for cited in explanation.triples]
        links.append(
            {
                "link": [_named(state, term) for term in triple],
                "score": score,
                "why": explanation.text,
                "stored": stored,
            }
        )
    return JSONResponse(links)


def _listed(state: EngineState, request: Request) -> LinkList:
    min_score = Options().updated({"min_score": request.query_params.get("min_score")}).min_score
    return PredictedLinks(state).matching([], min_score)


def _suggestions(state: EngineState, request: Request) -> Response:
    found = _listed(state, request)
    rows = [
        {
            "link": [_named(state, term) for term in (each.subject, each.predicate_with_form, each.object)],
            "verdict": f"{each.subject} {each.predicate} {each.object}" + f" form={each.form}" * bool(each.form),
            "score": each.score,
            "why": each.reason,
            "has": [_named(state, term)["label"] for term in each.stored_values[:5]],
        }
        for each in found.first(_MOST_SUGGESTIONS)
    ]
    return JSONResponse({"total": len(found), "rows": rows, "notes": state.model.report.notes})


def _turtle(state: EngineState, request: Request) -> Response:
    turtle = "".join(as_statements(_listed(state, request).first(10 * _MOST_SUGGESTIONS)))
    return Response(
        turtle, media_type="text/turtle", headers={"Content-Disposition": "attachment; filename=suggestions.ttl"}
    )
