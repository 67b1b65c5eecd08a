"""The workbench's page, and what its script asks for. These paths are not a public interface."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from qase_sparql.deadline import Deadline
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.engine.live import Live
from qase_sparql.engine.options import Options
from qase_sparql.engine.outline import Outline
from qase_sparql.engine.starters import starter_queries
from qase_sparql.engine.suggest import LinkList, as_statements, predicted_links
from qase_sparql.errors import OptionError
from qase_sparql.report.page import model_page
from qase_sparql.server.gate import Gate
from qase_sparql.server.protocol import read_operation
from qase_sparql.store.terms import shorten

_STATIC = Path(__file__).with_name("static")
_MOST_SUGGESTIONS = 1000
# Nothing but this server: no other host can be asked, and no text from the data can run.
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'self'"
}

_Work = Callable[[Knowledge, Request], Response]


def workbench_routes(live: Live, gate: Gate, defaults: Options) -> list[BaseRoute]:
    def gated(work: _Work) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            return await gate.run(request, lambda _: work(live.answerer.knowledge, request))

        return endpoint

    def start(knowledge: Knowledge, _: Request) -> Response:
        starters = [{"title": title, "query": query} for title, query in starter_queries(knowledge)]
        return JSONResponse({"prefixes": knowledge.prefixes, "starters": starters, "defaults": asdict(defaults)})

    async def outline(request: Request) -> Response:
        text, answerer = (await read_operation(request)).text, live.answerer

        def work(deadline: Deadline) -> Response:
            found = Outline(answerer.new_plan(text, deadline=deadline), answerer.knowledge.prefixes)
            return JSONResponse(found.as_data() | {"lines": found.as_lines()})

        return await gate.run(request, work)

    return [
        Route("/", lambda _: FileResponse(_STATIC / "index.html", headers=_POLICY)),
        Route("/workbench/start", gated(start)),
        Route("/workbench/outline", outline, methods=["POST"]),
        Route("/workbench/why", gated(_why)),
        Route("/workbench/suggestions", gated(_suggestions)),
        Route("/workbench/suggestions.ttl", gated(_turtle)),
        Route("/workbench/model", gated(lambda knowledge, _: HTMLResponse(model_page(knowledge), headers=_POLICY))),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]


def _named(knowledge: Knowledge, term: str) -> dict[str, str]:
    labels = knowledge.labels
    name = labels.say(term) if term.startswith('"') else shorten(term, knowledge.prefixes)
    return {"term": term, "name": name, "label": labels.label(term) or name}


def _why(knowledge: Knowledge, request: Request) -> Response:
    links: list[dict[str, Any]] = []
    for triple in re.findall(r"(<\S+>) (<\S+>) (<\S+>)", request.query_params.get("links", "")):
        if (score := knowledge.score(*triple)) == 1:
            raise OptionError("That link is stored by now. Run the query again.")
        explanation = knowledge.explainer.of_link(*(each or 0 for each in knowledge.link_pattern(*triple)))
        stored = [[_named(knowledge, term) for term in cited] for cited in explanation.triples]
        links.append(
            {
                "link": [_named(knowledge, term) for term in triple],
                "score": score,
                "why": explanation.text,
                "stored": stored,
            }
        )
    return JSONResponse(links)


def _listed(knowledge: Knowledge, request: Request) -> LinkList:
    min_score = Options().updated({"min_score": request.query_params.get("min_score")}).min_score
    return predicted_links(knowledge).matching([], min_score)


def _suggestions(knowledge: Knowledge, request: Request) -> Response:
    found = _listed(knowledge, request)
    rows = [
        {
            "link": [_named(knowledge, term) for term in (each.subject, each.predicate, each.object)],
            "score": each.score,
            "why": each.reason,
            "has": [_named(knowledge, term)["label"] for term in each.stored_values[:5]],
        }
        for each in found.first(_MOST_SUGGESTIONS)
    ]
    return JSONResponse({"total": len(found), "rows": rows, "notes": knowledge.model.report.notes})


def _turtle(knowledge: Knowledge, request: Request) -> Response:
    turtle = "".join(as_statements(_listed(knowledge, request).first(10 * _MOST_SUGGESTIONS)))
    return Response(
        turtle, media_type="text/turtle", headers={"Content-Disposition": "attachment; filename=suggestions.ttl"}
    )
