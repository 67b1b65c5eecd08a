"""Running an update, in the worker process that writes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyoxigraph as ox

from qase_sparql.errors import QueryError
from qase_sparql.store.base import Call
from qase_sparql.store.embedded import graph_named
from qase_sparql.store.guess_graphs import PREDICTED_GRAPH, guess_graphs
from qase_sparql.store.sources.uploads import Upload, read_upload
from qase_sparql.store.updating.change import Change, ChangeRecorder, TripleChange, UpdatableStore
from qase_sparql.store.updating.source_graphs import SourceGraphs, triples_in
from qase_sparql.store.updating.staging import ADDED, DEFAULT, REMOVED, STAGING_FUNCTION, Step, staging_graph, target_of


class UpdateJob(NamedTuple):
    """An update for a worker."""

    steps: list[Step | Upload]
    scores: bool = False  # whether it may call back for `qase:score`


class Outcome(NamedTuple):
    """Of an update."""

    change: Change
    triples: TripleChange
    notes: list[str]


class Writer:
    """For one update. If that fails, the store is left half changed, and must not be used again."""

    def __init__(self, store: UpdatableStore, call: Call) -> None:
        self._store, self._quads, self._graphs, self._call = store, store.quads, store.graphs, call
        self._recorder, self._notes = ChangeRecorder(store), list[str]()

    def run(self, steps: list[Step | Upload]) -> Outcome:
        for step in steps:
            if isinstance(step, Upload):
                self._write([], read_upload(step, self._notes))
            else:
                self._run_step(step)
        change, triples = self._recorder.changes()
        # If a later update makes a graph of such a name, it is not a source's.
        self._graphs.names.difference_update(change.dropped_graphs)
        check_guesses(self._quads, self._graphs)
        return Outcome(change, triples, self._notes)

    def _run_step(self, step: Step) -> None:
        if step.creates:
            self._recorder.watch_graph(step.creates)
        if step.empties:
            self._before_emptying(step.empties)
        staged = set(step.staged)
        self._store.update(step.text, self._call, {STAGING_FUNCTION: _staging_function(staged)})
        changes: dict[str, list[ox.Quad]] = {REMOVED: [], ADDED: []}
        for graph in map(ox.NamedNode, staged):
            change, target = target_of(graph.value)
            changes[change] += [ox.Quad(s, p, o, target) for s, p, o in triples_in(self._quads, graph)]
            self._quads.remove_graph(graph)
        self._write(changes[REMOVED], changes[ADDED])

    def _write(self, removed: list[ox.Quad], added: list[ox.Quad]) -> None:
        self._recorder.watch([*removed, *added])
        self._graphs.remove(self._quads, removed)
        self._graphs.add(self._quads, added)

    def _before_emptying(self, target: str) -> None:
        names: Iterable[str] = map(str, self._quads.named_graphs()) if target in ("NAMED", "ALL") else [target]
        for name in () if target == DEFAULT else names:
            self._recorder.watch_graph(name)
            self._recorder.watch(self._quads.quads_for_pattern(None, None, None, graph_named(name)))
        if target in (DEFAULT, "ALL"):
            self._recorder.watch(self._quads.quads_for_pattern(None, None, None, ox.DefaultGraph()))
        self._graphs.before_emptying(self._quads, target)


def _staging_function(staged: set[str]) -> Callable[[ox.Literal, object], ox.NamedNode | None]:
    def stage(change: ox.Literal, graph: object) -> ox.NamedNode | None:
        if not isinstance(graph, ox.NamedNode | ox.BlankNode):
            return None
        staged.add(iri := staging_graph(change.value, str(graph)))
        return ox.NamedNode(iri)

    return stage


def check_guesses(store: ox.Store, graphs: SourceGraphs) -> None:
    """There they would pass for facts, and become evidence for more guesses."""
    for name in guess_graphs(store):
        if name == str(ox.DefaultGraph()) or name in graphs.names:
            where = f"{name}, whose triples came from a source" if name in graphs.names else "the default graph"
            raise QueryError(
                f"This would put guesses into {where}. Write them to a graph of their own. To accept them as facts, "
                f"copy them without their graph's mark: FILTER(?o != {PREDICTED_GRAPH})."
            )
