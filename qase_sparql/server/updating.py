"""Updates, one at a time. Each is on disk, and in every later answer, before it is acknowledged."""

import threading
from collections.abc import Callable

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answerer import placed_errors
from qase_sparql.engine.live import Live
from qase_sparql.engine.options import Options
from qase_sparql.engine.updates import standard_update
from qase_sparql.errors import QueryTimeoutError, StoreError, TooCostlyError
from qase_sparql.server.protocol import Operation
from qase_sparql.store.base import Call, Store
from qase_sparql.store.graph import read_graph

_QUIET_SECONDS = 2


class Updater:
    def __init__(self, live: Live, updated: Callable[[str, Call], Store]) -> None:
        """`updated` runs an update, and gives the store as it is afterwards."""
        self._live, self._updated = live, updated
        self._timer: threading.Timer | None = None

    def update(self, operation: Operation, options: Options, base: str | None, deadline: Deadline) -> None:
        plan = self._live.answerer.new_plan(operation.text, is_update=True, deadline=deadline, base=base)
        while not self._live.lock.acquire(timeout=0.05):
            deadline.check()
        try:
            answerer = self._live.answerer
            plan.is_link, call = answerer.knowledge.is_link, answerer.call(plan, deadline, operation.dataset)
            with placed_errors(plan):
                self._apply(standard_update(plan, options, answerer.knowledge, call), call)
        finally:
            self._live.lock.release()

    def _apply(self, text: str, call: Call) -> None:
        self._live.stop_refining()
        try:
            store = self._updated(text, call)
        except (QueryTimeoutError, TooCostlyError, StoreError) as error:
            # The writer may have been stopped just after it committed, so look at what is there.
            self._publish(self._updated("", Call()))
            raise type(error)(f"{error} The update was applied either whole or not at all.") from None
        else:
            self._publish(store)
        finally:
            self._refine_when_quiet()

    def _publish(self, store: Store) -> None:
        self._live.follow(store, read_graph(store))

    def _refine_when_quiet(self) -> None:
        self.close()
        self._timer = threading.Timer(_QUIET_SECONDS, self._live.refine)
        self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._live.stop_refining()
