"""What the query page asks besides the query itself."""

import pyoxigraph as ox

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.answering.outline import Outline
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import decimal
from qase_sparql.errors import OptionError
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import viewed
from qase_sparql.graph.views.restrictions import as_n_triples
from qase_sparql.models.verdicts.lines import parse_line
from qase_sparql.server.workbench.rows import Row, named
from qase_sparql.store.embedded import EmbeddedStore

_MOST_TRIPLE_TERMS = 20  # a category may look like one, but deep nesting would overflow the store's stack
_SECONDS_TO_PARSE = 10


def outline(live: LiveState, state: EngineState, query: str) -> object:
    found = Outline(live.answerer.new_plan(query, deadline=Deadline(_SECONDS_TO_PARSE)), state.prefixes)
    return found.as_data() | {"lines": found.as_lines()}


def may_guess(live: LiveState, _: EngineState, query: str) -> bool:
    """Whether the query takes guesses in by itself, where no column of ours can label them."""
    plan = live.answerer.plan(query, Deadline(_SECONDS_TO_PARSE))
    return bool(plan.blocks or plan.uses_score)


def labels(state: EngineState, iris: list[str]) -> dict[str, str]:
    return {iri: label for iri in iris if (label := state.labels.beside(f"<{iri}>"))}


def why(state: EngineState, turtle: str) -> list[Row]:
    """Of predicted links, which a verdict's key may name too."""
    links = []
    for link in _links_in(turtle, state.graph):
        if (score := float(decimal(state.links.score(*link)))) == 1:
            raise OptionError("That link is stored or entailed by now.")
        triple = state.graph.terms[link[0]], state.graph.predicates[link[1]], state.graph.terms[link[2]]
        explanation = state.explainer.of_link(*link)
        stored = [[named(state, term) for term in cited] for cited in explanation.triples]
        links.append(
            {"link": [named(state, term) for term in triple], "score": score, "why": explanation.text, "stored": stored}
        )
    return links


def _links_in(turtle: str, graph: Graph) -> list[list[int]]:
    if verdict := parse_line(f"accept {turtle}"):
        turtle = as_n_triples(*verdict.link)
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
