"""What a server does in the background."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import QaseError
from qase_sparql.models.compute.memory import give_memory_back
from qase_sparql.store.base import TSV
from qase_sparql.store.terms import split_form

_SHARE_OF_TIME = 0.05  # for following updates that do not pause
_LEAST_REST = 10  # in pauses
_PAUSE_TO_CATCH_UP, _PAUSE_FOR_FULL_PASS = 0.2, 2  # seconds; updates come in bursts, and one pass serves a whole burst


def once(seconds: float, work: Callable[[Deadline], object]) -> AbstractContextManager[None]:
    return _in_background([seconds], work)


def repeating(seconds: float, work: Callable[[Deadline], object]) -> AbstractContextManager[None]:
    return _in_background(itertools.repeat(seconds), work)


@contextlib.contextmanager
def _in_background(rests: Iterable[float], work: Callable[[Deadline], object]) -> Iterator[None]:
    """In a thread of its own, after each of these rests in seconds. The deadline passes when the block ends."""
    stop, lifetime = threading.Event(), Deadline()

    def repeat() -> None:
        for _ in itertools.takewhile(lambda seconds: not stop.wait(seconds), rests):
            work(lifetime)

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        lifetime.cancel()
        stop.set()
        thread.join()


class _Paced:
    """Work that follows changes. It runs once they pause, or else as often as its share of the time allows."""

    def __init__(
        self, live: LiveState, pause: float, is_due: Callable[[], bool], work: Callable[[Deadline], object]
    ) -> None:
        self._live, self._pause, self._is_due, self._work = live, pause, is_due, work
        self._rest, self._due_since = _LEAST_REST * pause, 0.0

    def __call__(self, lifetime: Deadline) -> None:
        now = time.monotonic()
        self._due_since = (self._due_since or now) if self._is_due() else 0
        if self._due_since and (
            self._live.activity.seconds_at_rest > self._pause or now - self._due_since > self._rest
        ):
            self._work(lifetime)
            self._rest, self._due_since = max((time.monotonic() - now) / _SHARE_OF_TIME, _LEAST_REST * self._pause), 0


@contextlib.contextmanager
def following_changes(live: LiveState) -> Iterator[None]:
    def refine(lifetime: Deadline) -> None:
        live.refine(lifetime)
        give_memory_back()

    give_memory_back()
    with (
        repeating(0.1, _Paced(live, _PAUSE_TO_CATCH_UP, lambda: live.is_behind, live.catch_up)),
        repeating(0.2, _Paced(live, _PAUSE_FOR_FULL_PASS, lambda: not live.is_refined, refine)),
    ):
        yield


def warm_up_cones(live: LiveState, lifetime: Deadline) -> None:
    """Their libraries take seconds to import, which the first query for them should not wait for."""
    answerer = live.latest
    graph = answerer.state.graph
    if answerer.state.model.cones and len(links := graph.links[graph.links[:, 0] < graph.named_count]):
        query = f"SELECT ?o {{ {graph.terms[links[0, 0]]} {split_form(graph.predicates[links[0, 1]])[0]} ?o }}"
        with contextlib.suppress(QaseError):
            answerer.answer(answerer.plan(query), Options(method="qase"), TSV, lifetime)
