"""Running an update, in the worker process that writes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from qase_sparql.errors import QueryError
from qase_sparql.store.base import Call
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.guess_graphs import PREDICTED_GRAPH, guess_graphs
from qase_sparql.store.updating.source_graphs import SourceGraphs, triples_in
from qase_sparql.store.updating.staging import ADDED, REMOVED, STAGING_FUNCTION, Step, staging_graph, target_of


class UpdateJob(NamedTuple):
    """An update, and the three folders that it goes through."""

    steps: list[Step]
    scores: bool  # whether it may call back for `qase:score`
    committed: Path
    workspace: Path  # a copy of that, made if it is not there
    draft: Path  # to be made: a copy of the workspace after the update


class Writer:
    """Keeps the workspace open from one update to the next. After a failure, neither is used again."""

    def __init__(self, job: UpdateJob) -> None:
        self.workspace = job.workspace
        if not job.workspace.exists():
            ox.Store.read_only(str(job.committed)).backup(job.workspace)
        self._store, self._graphs = EmbeddedStore(ox.Store(job.workspace)), SourceGraphs.read(job.committed)

    def run(self, job: UpdateJob, call: Call) -> None:
        store = self._store.quads
        for step in job.steps:
            self._run_step(step, call)
        self._graphs.forget_dropped(store)
        check_guesses(store, self._graphs)
        store.flush()
        store.backup(job.draft)
        self._graphs.save(job.draft)

    def _run_step(self, step: Step, call: Call) -> None:
        store, staged = self._store.quads, set(step.staged)
        if step.empties:
            self._graphs.before_emptying(store, step.empties)
        self._store.update(step.text, call, {STAGING_FUNCTION: _staging_function(staged)})
        changes: dict[str, list[ox.Quad]] = {REMOVED: [], ADDED: []}
        for graph in map(ox.NamedNode, staged):
            change, target = target_of(graph.value)
            changes[change] += [ox.Quad(s, p, o, target) for s, p, o in triples_in(store, graph)]
            store.remove_graph(graph)
        self._graphs.remove(store, changes[REMOVED])
        self._graphs.add(store, changes[ADDED])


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
