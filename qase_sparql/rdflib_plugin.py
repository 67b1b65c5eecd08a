"""`qase:score()` and `SERVICE qase:predict` in a plain `graph.query()`.

rdflib itself evaluates a query that only calls the function, and a BIND of it is scored in batches. A query with a
predict block is handed to the engine, which answers the block for all its solutions at once.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import rdflib
from rdflib import plugin
from rdflib.plugins.sparql import CUSTOM_EVALS, operators
from rdflib.plugins.sparql.evaluate import evalPart
from rdflib.plugins.sparql.parserutils import value
from rdflib.plugins.sparql.processor import SPARQLProcessor
from rdflib.plugins.sparql.sparql import FrozenBindings, Query, SPARQLError
from rdflib.query import Processor, Result

from qase_grammar import parse_query
from qase_grammar.tree import children, substituted, write
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.answering.values import values_block
from qase_sparql.engine.planning.plan import PREDICT_SERVICE
from qase_sparql.engine.state.engine_state import NAMESPACE
from qase_sparql.store.base import SCORE_FUNCTION
from qase_sparql.store.rdflib_terms import from_rdflib

_FUNCTION = rdflib.URIRef(SCORE_FUNCTION)
_DECIMAL = rdflib.XSD.decimal
_FIRST_BATCH, _LARGEST_BATCH = 8, 2048  # rows; it grows, since a LIMIT may want only a few
_lock = threading.Lock()
_registrations: list[Registration] = []


@dataclass(eq=False)
class Registration:
    """Undone by `close`, or at the end of a `with` block."""

    graphs: Sequence[rdflib.Graph]  # none means every graph
    live: LiveState
    catch_up: Callable[[], None]  # brings `live` up to date with the graphs
    query: Callable[[str], Result]

    def __post_init__(self) -> None:
        with _lock:
            _registrations.append(self)
            plugin.register("sparql", Processor, __name__, PredictingProcessor.__name__)
            operators.register_custom_function(_FUNCTION, _score, override=True, raw=True)
            CUSTOM_EVALS[NAMESPACE] = _bind_scores

    def close(self) -> None:
        with _lock:
            if self in _registrations:
                _registrations.remove(self)
                if not _registrations:
                    plugin.register("sparql", Processor, SPARQLProcessor.__module__, SPARQLProcessor.__name__)
                    operators.unregister_custom_function(_FUNCTION)
                    del CUSTOM_EVALS[NAMESPACE]

    def __enter__(self) -> Registration:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _registration_for(graph: rdflib.Graph) -> Registration | None:
    for registration in reversed(_registrations):
        for own in registration.graphs or [graph]:
            if graph is own or (graph.store is own.store and _is_part_of(graph, own)):
                return registration
    return None


def _is_part_of(graph: rdflib.Graph, whole: rdflib.Graph) -> bool:
    return isinstance(whole, rdflib.ConjunctiveGraph) or graph.identifier == whole.identifier


@lru_cache(maxsize=100_000)
def _written(term: rdflib.term.Node) -> str:
    return str(from_rdflib(term))


def _evaluated(argument: Any, bindings: Any) -> Any:
    if type(argument) is rdflib.URIRef:
        return argument
    if type(argument) is rdflib.Variable:
        return bindings[argument]
    return value(bindings, argument)


def _score(call: Any, bindings: Any) -> rdflib.Literal:
    # `call.expr` gives the same, but takes as long as the scoring.
    arguments = dict.get(call, "expr") or ()
    registration = _registration_for(bindings.ctx.graph)
    try:
        if registration and len(arguments) == 3:
            terms = [_written(_evaluated(each, bindings)) for each in arguments]
            return _literal(registration.live.answerer.state.score_as_decimal(*terms))
    except KeyError, ValueError:
        pass
    raise SPARQLError("qase:score takes three bound terms, in a graph for which an engine is registered")


def _bind_scores(context: Any, part: Any) -> Iterator[FrozenBindings]:
    """Takes over `BIND(qase:score(?s, :p, ?o) AS ?x)`, or the same in a projection. rdflib evaluates all the rest."""
    call = dict.get(part, "expr") if part.name == "Extend" else None
    if not isinstance(call, dict) or dict.get(call, "iri") != _FUNCTION:
        raise NotImplementedError

    def is_simple(argument: Any) -> bool:
        """rdflib hides from a BIND what was bound outside its group."""
        if type(argument) is rdflib.Variable:
            return argument in (part._vars or ()) or context[argument] is None
        return type(argument) is rdflib.URIRef

    arguments = list(dict.get(call, "expr") or ())
    if len(arguments) != 3 or not all(map(is_simple, arguments)) or type(arguments[1]) is not rdflib.URIRef:
        raise NotImplementedError
    if not (registration := _registration_for(context.graph)):
        raise NotImplementedError
    return _with_scores(evalPart(context, part.p), registration.live, arguments, part.var)


def _with_scores(
    solutions: Iterator[FrozenBindings], live: LiveState, arguments: Sequence[Any], variable: rdflib.Variable
) -> Iterator[FrozenBindings]:
    """A row with an argument that is unbound, or no RDF term, leaves the variable unbound."""
    (subject, predicate, value), size, solutions = arguments, _FIRST_BATCH, iter(solutions)

    def written(argument: Any, row: FrozenBindings) -> str:
        try:
            return _written(_evaluated(argument, row))
        except KeyError, ValueError:
            return ""

    while rows := list(islice(solutions, size)):
        subjects, values = ([written(each, row) for row in rows] for each in (subject, value))
        scores = live.answerer.state.scores_as_decimals(subjects, own := written(predicate, rows[0]), values)
        for row, score, *terms in zip(rows, scores, subjects, values, strict=True):
            yield row.merge({variable: _literal(score)}) if own and all(terms) else row
        size = min(4 * size, _LARGEST_BATCH)


@lru_cache(maxsize=256)
def _literal(score: str) -> rdflib.Literal:
    return rdflib.Literal(score, datatype=_DECIMAL, normalize=False)


class PredictingProcessor(SPARQLProcessor):
    """rdflib's own processor, except that it hands a query with a predict block to the engine."""

    def query(  # type: ignore[override]
        self,
        strOrQuery: str | Query,
        initBindings: Mapping[str, rdflib.term.Identifier] | None = None,
        initNs: Mapping[str, Any] | None = None,
        base: str | None = None,
        DEBUG: bool = False,
    ) -> Mapping[str, Any]:
        text = strOrQuery
        if isinstance(text, Query):
            text, initNs, base = getattr(text, "_original_args", ("", initNs, base))
        assert isinstance(text, str)
        if "qase:" in text and (registration := _registration_for(self.graph)):
            registration.catch_up()
            initNs = {"qase": NAMESPACE, **(initNs or {})}
            if "service" in text.lower() and PREDICT_SERVICE in (
                whole := _standalone(text, initBindings or {}, initNs, base)
            ):
                result = registration.query(whole)
                return {
                    "type_": result.type,
                    "vars_": result.vars,
                    "bindings": result.bindings,
                    "askAnswer": result.askAnswer,
                    "graph": result.graph,
                }
        return super().query(strOrQuery, initBindings, initNs, base, DEBUG)


def _standalone(
    text: str, bindings: Mapping[str, rdflib.term.Identifier], prefixes: Mapping[str, Any], base: str | None
) -> str:
    """The query with its prefixes resolved and its initial bindings written in."""
    tree = parse_query(text, {name: str(iri) for name, iri in prefixes.items()}, base)
    values = values_block({f"?{name.lstrip('?')}": [_written(term)] for name, term in bindings.items()})
    groups = children(children(tree)[1], "group") if bindings else []
    return write(substituted(tree, {id(group.children[0]): "{ " + values for group in groups}, {}))
