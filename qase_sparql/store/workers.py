"""The store in worker processes, because a query can be stopped only by killing its process."""

import contextlib
import multiprocessing
import queue
import select
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from multiprocessing import reduction, resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from qase_sparql.errors import StoreError, TooCostlyError
from qase_sparql.store.base import Call, Chunks, Store
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.fork_server import MEMORY_A_QUERY, STOP_SIGNALS, Done, Job, QueryJob, run_fork_server, send
from qase_sparql.store.updating.versions import Version
from qase_sparql.store.updating.writer import Outcome, UpdateJob

_POLL_SECONDS, _AT_ONCE = 0.05, 0.002
_MOST_FOLLOWED = 2000  # changed quads; each takes memory of the worker's own, which a new worker shares with the rest


class _Worker:
    """The server's end of one worker process."""

    def __init__(self, pid: int, pipe: Connection, version: Version) -> None:
        self.pid, self.pipe, self._poller = pid, pipe, select.poll()
        self.version, self._first_position = version, version.position
        self._poller.register(pipe, select.POLLIN)

    def is_worn_at(self, version: Version) -> bool:
        return version.position - self._first_position > _MOST_FOLLOWED

    def has_message(self, seconds: float) -> bool:
        return bool(self._poller.poll(1000 * seconds))


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """A process that is left half started, or is signalled while it imports, would print a traceback."""
    resource_tracker.ensure_running()  # starting it would let the signals through again
    caught: list[int] = []
    # The mask is for the child, which inherits it. Here another thread may still take the signal.
    held = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    handlers = {each: signal.signal(each, lambda number, _: caught.append(number)) for each in held}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in caught:
            signal.raise_signal(number)


def start_apart(process: BaseProcess) -> None:
    """It starts with the signals blocked that stop the server, which decides when it ends."""
    with _signals_held():
        process.start()


class ForkServer:
    """The server's handle on the process that holds the data, and forks and kills the workers."""

    def __init__(self, load: Callable[[], EmbeddedStore]) -> None:
        """`load` runs in the fork server's process, so it must be picklable."""
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=run_fork_server, args=(far_end, load), daemon=True)
        self._lock, self.version = threading.Lock(), Version()
        try:
            start_apart(self._process)
            far_end.close()
            loaded = self._pipe.recv()
            if isinstance(loaded, Exception):
                raise loaded
            self.prefixes, self.notes = loaded
        except BaseException as error:
            if self._process.pid:
                self._process.kill()
            raise (
                StoreError("The store ended while loading the data.") if isinstance(error, EOFError) else error
            ) from None

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def advance(self, committed: Version) -> None:
        """So that new workers start out near this version."""
        with self._lock, contextlib.suppress(EOFError, OSError):
            if committed.position > self.version.position:
                send(self._pipe, self.version.changes_to(committed))
                self._pipe.recv()
                self.version = committed

    def fork(self) -> _Worker:
        ours, theirs = socket.socketpair()
        with self._lock, ours, theirs:
            try:
                self._pipe.send(None)
                reduction.send_handle(self._pipe, theirs.fileno(), self._process.pid)
                return _Worker(self._pipe.recv(), Connection(ours.detach()), self.version)
            except EOFError, OSError:
                raise StoreError("The store's process has ended. Restart the server.") from None

    def kill(self, worker: _Worker) -> None:
        """Returns once it is gone, and its locks with it."""
        worker.pipe.close()
        with self._lock, contextlib.suppress(EOFError, OSError):
            self._pipe.send(worker.pid)
            self._pipe.recv()

    def close(self) -> None:
        self._pipe.close()
        self._process.join(2)
        self._process.kill()


class Pool:
    """Workers are forked as jobs need them."""

    def __init__(self, fork_server: ForkServer, size: int) -> None:
        self.fork_server = fork_server
        self._idle: queue.LifoQueue[_Worker | None] = queue.LifoQueue()
        for _ in range(size):
            self._idle.put(None)

    def run(self, job: Job, call: Call, version: Version | None, outcomes: list[Outcome] | None = None) -> Chunks:
        """On this version of the data, if that can change. An update makes the next version, and gives an outcome.

        An empty chunk comes before any wait: see `Store.starts_at_once`.
        """
        if not (worker := self._ready_worker(version)):
            yield b""
            worker = self._take(call)
        is_reusable = False
        try:
            if worker and worker.has_message(0):  # an idle worker has nothing to say, unless it has died
                self.fork_server.kill(worker)
                worker = None
            worker = worker or self.fork_server.fork()
            send(worker.pipe, (worker.version.changes_to(version) if version else [], job))
            worker.version = version or worker.version
            if not worker.has_message(_AT_ONCE):
                yield b""
            while not isinstance(message := self._receive(worker, call), Done):
                yield from (b"", message)
            if message.outcome and outcomes is not None:
                worker.version = worker.version.followed_by(message.outcome.change)
                outcomes.append(message.outcome)
            is_reusable = not message.must_be_replaced
        except EOFError, OSError:
            cause = f"The request crashed the store, or needed more than {MEMORY_A_QUERY >> 30} GB of memory."
            raise TooCostlyError(cause) from None
        finally:
            if worker and not is_reusable:
                self.fork_server.kill(worker)
            self._idle.put(worker if is_reusable else None)
        if message.error:
            raise message.error
        yield message.last_chunk

    def update(self, job: UpdateJob, call: Call, version: Version) -> tuple[Outcome, Version]:
        outcomes: list[Outcome] = []
        list(self.run(job, call, version, outcomes))
        assert version.next
        return outcomes[0], version.next

    def retire(self, is_unwanted: Callable[[_Worker], bool]) -> None:
        """Among the idle workers."""
        with self._idle.mutex:
            idle = self._idle.queue
            unwanted = [each for each in idle if each and is_unwanted(each)]
            idle[:] = [None] * len(unwanted) + [each for each in idle if each not in unwanted]
        for worker in unwanted:
            self.fork_server.kill(worker)

    def retire_worn(self, version: Version) -> None:
        self.retire(lambda worker: worker.is_worn_at(version))

    def _ready_worker(self, version: Version | None) -> _Worker | None:
        """An idle one that is alive, and has no changes to follow."""
        with self._idle.mutex:
            last = self._idle.queue[-1] if self._idle.queue else None
            is_ready = last and version in (None, last.version) and not last.has_message(0)
            return self._idle.queue.pop() if is_ready else None

    def _take(self, call: Call) -> _Worker | None:
        while True:
            call.deadline.check()
            with contextlib.suppress(queue.Empty):
                return self._idle.get(timeout=_POLL_SECONDS)

    @staticmethod
    def _receive(worker: _Worker, call: Call) -> bytes | Done:
        while True:
            call.deadline.check()
            if worker.has_message(_POLL_SECONDS):
                message: bytes | Done | list[str] = worker.pipe.recv()
                if not isinstance(message, list):
                    return message
                worker.pipe.send(call.score and call.score(*message))


class WorkerStore(Store):
    """One version of the fork server's data, read by a pool of workers."""

    starts_at_once = True

    def __init__(self, pool: Pool, prefixes: Mapping[str, str], version: Version | None = None) -> None:
        self._pool, self._version, self.prefixes = pool, version, prefixes

    def stream(self, text: str, media_type: str, call: Call) -> Chunks:
        yield from self._pool.run(QueryJob(text, media_type, call.dataset, call.score is not None), call, self._version)
