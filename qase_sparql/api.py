"""The public Python interface."""

import os
import threading
from collections.abc import Sequence
from functools import lru_cache

import pyoxigraph as ox
import rdflib

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.curation.lists import ListName, listed
from qase_sparql.engine.curation.wanted import Wanted
from qase_sparql.engine.planning.options import OPTION_NAMES, Method, MinScore, Mode, Options
from qase_sparql.errors import OptionError
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts.lines import read_verdicts
from qase_sparql.rdflib_plugin import Registration
from qase_sparql.results import QueryResult, Suggestions
from qase_sparql.store.base import TSV
from qase_sparql.store.rdflib_terms import from_rdflib, read_rows, to_rdflib
from qase_sparql.store.rdflib_watch import GraphWatch
from qase_sparql.store.repair import valid_iri
from qase_sparql.store.sources import Sources, load
from qase_sparql.store.sources.git import release_sources
lazy from qase_sparql.engine.curation.check import Check  # it needs scipy

Term = rdflib.term.Node | ox.NamedNode | ox.BlankNode | ox.Literal | str
Namespaces = str | Sequence[str]


class Engine:
    """Stored and predicted answers over the sources, which it never writes. Safe to share between threads."""

    def __init__(
        self,
        sources: Sources,
        model: Model | str | os.PathLike[str] | None = None,
        *,
        verdicts: str | os.PathLike[str] | None = None,
        merge_graphs: bool = True,
        device: str = "auto",
    ) -> None:
        self._sources, self._merge_graphs = sources, merge_graphs
        self._watch, self._lock = GraphWatch(sources), threading.RLock()
        self._state_read: list[int] | None = self._watch.state()
        self._store = store = load(sources, merge_graphs)
        judged, notes = read_verdicts(verdicts) if verdicts else ({}, [])
        graph, self.notes = read_graph(store), (*store.notes, *notes)
        if model is None:
            model = Model.absent(graph, "Nothing is predicted without a model: qase_trainer.train makes one.")
        trained = model if isinstance(model, Model) else Model.load(model)
        self._live = LiveState(store, graph, trained, judged, device)
        self._registrations: list[Registration] = []

    @property
    def model(self) -> Model:
        """The model as it applies to the present data."""
        return self._answerer.state.model

    @property
    def _answerer(self) -> Answerer:
        self._catch_up()
        return self._live.answerer

    def _catch_up(self) -> None:
        with self._lock:
            if (state := self._watch.state()) != (before := self._state_read):
                self._state_read = None
                if before and (change := self._watch.follow(self._store, before)):
                    self._live.note_update(self._store, change)
                    self._live.refine_if_needed()
                    self._state_read = state
                else:
                    self.refresh()

    def refresh(self) -> None:
        """Reads the sources again, and lets the predictions follow. For an rdflib graph, this happens by itself.

        If it fails, each later call on the engine tries again, so that none answers from outdated data.
        """
        with self._lock:
            self._state_read, state = None, self._watch.state()
            self._watch.before_loading()
            self._store = store = load(self._sources, self._merge_graphs)
            self._live.replace_data(store, read_graph(store))
            self._state_read, self.notes = state, store.notes

    def register_rdflib(self, *graphs: rdflib.Graph) -> Registration:
        """Lets `graph.query()` use qase:score() and SERVICE qase:predict.

        That holds for these graphs, or else for those that the engine was made from, or else for all.
        """
        self._registrations.append(Registration(graphs or self._watch.graphs, self._live, self._catch_up, self.query))
        return self._registrations[-1]

    def unregister_rdflib(self) -> None:
        while self._registrations:
            self._registrations.pop().close()

    def query(
        self,
        query: str,
        *,
        mode: Mode = "hybrid",
        min_score: MinScore = 0.5,
        top_k: int = 1000,
        method: Method = "auto",
        explain: bool = False,
    ) -> QueryResult:
        options = _options(*(None if each is None else str(each) for each in (mode, min_score, top_k, method, explain)))
        self._catch_up()
        plan = (latest := self._live.latest).plan(query)
        if not (answerer := self._live.answerer_for(plan, options)).has_plans_of(latest):
            plan = answerer.plan(query)
        is_graph = plan.form in ("construct", "describe")
        answer = answerer.answer(plan, options, "application/n-triples" if is_graph else TSV)
        result = QueryResult(plan.form.upper())
        result.notes = tuple(answer.notes)
        if is_graph:
            result.graph = rdflib.Graph()
            for quad in ox.parse(answer.body, ox.RdfFormat.N_TRIPLES):
                result.graph.add((to_rdflib(quad.subject), to_rdflib(quad.predicate), to_rdflib(quad.object)))
        elif plan.form == "ask":
            result.askAnswer = answer.body.strip() == b"true"
        else:
            result.vars, result.bindings = read_rows(answer.body)
        return result

    def score(self, subject: Term, predicate: Term, object: Term) -> float:
        """1 for a stored or entailed triple, and else the chance that the link is true. A plain string is an IRI."""
        return self._answerer.state.score(_written(subject), _written(predicate), _written(object))

    def suggest(
        self,
        *,
        min_score: MinScore = 0.5,
        subject: Term | None = None,
        predicate: Term | None = None,
        object: Term | None = None,
        within: Namespaces = (),
        limit: int | None = None,
    ) -> Suggestions:
        """The graph's predicted links, best first. In every list, a string is an IRI, a prefixed name or a label."""
        return self._listed("suggest", min_score, (subject, predicate, object), within, limit)

    def entailed(
        self,
        *,
        subject: Term | None = None,
        predicate: Term | None = None,
        object: Term | None = None,
        within: Namespaces = (),
        limit: int | None = None,
    ) -> Suggestions:
        """The links that follow from the graph's axioms, and are not stored."""
        return self._listed("entailed", 0, (subject, predicate, object), within, limit)

    def accepted(
        self,
        *,
        subject: Term | None = None,
        predicate: Term | None = None,
        within: Namespaces = (),
        limit: int | None = None,
    ) -> Suggestions:
        """The links that the verdicts accept, and that are not yet stored."""
        return self._listed("accepted", 0, (subject, predicate, None), within, limit)

    def gaps(
        self,
        *,
        min_score: MinScore = 0,
        subject: Term | None = None,
        predicate: Term | None = None,
        within: Namespaces = (),
        limit: int | None = None,
    ) -> Suggestions:
        """Entities that lack a predicate which their kind nearly always has. With no guess, the object is empty."""
        return self._listed("gaps", min_score, (subject, predicate, None), within, limit)

    def duplicates(
        self,
        *,
        min_score: MinScore = 0.1,
        subject: Term | None = None,
        within: Namespaces = (),
        limit: int | None = None,
    ) -> Suggestions:
        """Entities that are probably one thing under two IRIs, as owl:sameAs links."""
        return self._listed("duplicates", min_score, (subject, None, None), within, limit)

    def audit(
        self,
        *,
        subject: Term | None = None,
        predicate: Term | None = None,
        within: Namespaces = (),
        limit: int | None = None,
        time_limit: float | None = None,
    ) -> Suggestions:
        """Stored triples that contradict each other, and then, with a model, the links that look wrong."""
        return self._listed("audit", 0, (subject, predicate, None), within, limit, Deadline(time_limit))

    def check(self, against: Sources, *, within: Namespaces = ()) -> Suggestions:
        """What the engine's data brings, compared with these earlier sources. A path may be REV:PATH in git."""
        store, state = load(release_sources(against), self._merge_graphs), self._answerer.state
        old = LiveState(store, read_graph(store), self._live.trained, {}, state.device).answerer.state
        return Suggestions(Check(old, state, _listed_namespaces(within)).lists, None, state.labels)

    def _listed(
        self,
        name: ListName,
        min_score: MinScore,
        terms: Sequence[Term | None],
        within: Namespaces,
        limit: int | None,
        deadline: Deadline | None = None,
    ) -> Suggestions:
        state, lowest = self._answerer.state, Options().updated({"min_score": min_score}).min_score
        subject, predicate, value = (each if each is None or type(each) is str else _written(each) for each in terms)
        wanted = Wanted(subject, predicate, value, _listed_namespaces(within))
        return Suggestions([listed(state, name, wanted, lowest, deadline)], limit, state.labels)


def _listed_namespaces(within: Namespaces) -> list[str]:
    return [str(within)] if isinstance(within, str) else list(map(str, within))


@lru_cache(maxsize=256)
def _options(*values: str | None) -> Options:
    return Options().updated(dict(zip(OPTION_NAMES, values, strict=True)))


def _written(term: Term) -> str:
    try:
        if isinstance(term, rdflib.term.Node):
            return str(from_rdflib(term))
        return str(valid_iri(term.removeprefix("<").removesuffix(">")) if isinstance(term, str) else term)
    except ValueError as error:
        raise OptionError(f"{error}.") from None
