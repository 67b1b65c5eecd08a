"""Updates, one at a time. Each is on disk, and in every later answer, before it is acknowledged."""

import threading

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.answerer import placed_errors
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.answering.updates import update_steps
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import QueryTimeoutError, StoreError, TooCostlyError
from qase_sparql.graph.reading import read_graph
from qase_sparql.server.protocol import Operation
from qase_sparql.store.disk.folder import StoreFolder

_SECONDS_TO_GATHER = 2  # updates come in bursts, and one full pass serves a whole burst


class Updater:
    """Applies updates to a store folder, and has a full pass over the predictions follow in the background."""

    def __init__(self, live: LiveState, folder: StoreFolder) -> None:
        self._live, self._folder = live, folder
        self._has_changed, self._is_closed, self._lifetime = threading.Event(), threading.Event(), Deadline()
        self._refining = threading.Thread(target=self._refine, name="full pass")
        self._refining.start()

    def update(self, operation: Operation, options: Options, base: str | None, deadline: Deadline) -> list[str]:
        """Gives its notes. If it raises, nothing was changed."""
        plan = self._live.answerer.new_plan(operation.text, is_update=True, deadline=deadline, base=base)
        while not self._live.lock.acquire(timeout=0.05):
            deadline.check()
        try:
            answerer = self._live.answerer
            plan.vocabulary, call = answerer.state.vocabulary, answerer.call(plan, deadline, operation.dataset)
            try:
                with placed_errors(plan):
                    steps, notes = update_steps(plan, options, answerer.state, call, self._folder.has_merged_graphs)
                    with self._folder.updating(steps, call) as store:
                        graph = read_graph(store)
            except (QueryTimeoutError, TooCostlyError, StoreError) as error:
                raise type(error)(f"{str(error).rstrip('.')}. The update was not applied.") from None
            self._live.follow(store, graph)
            self._has_changed.set()
            return notes
        finally:
            self._live.lock.release()

    def _refine(self) -> None:
        while not self._is_closed.wait(_SECONDS_TO_GATHER):
            if self._has_changed.is_set():
                self._has_changed.clear()
                self._live.refine(self._lifetime)

    def close(self) -> None:
        self._lifetime.cancel()
        self._is_closed.set()
        self._refining.join()
