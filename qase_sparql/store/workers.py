"""The store in worker processes, because a query can be stopped only by killing its process."""

import contextlib
import multiprocessing
import queue
import select
import shutil
import socket
import threading
import weakref
from collections.abc import Callable, Mapping
from multiprocessing import reduction
from multiprocessing.connection import Connection
from pathlib import Path

from qase_sparql.errors import StoreError, TooCostlyError
from qase_sparql.store.base import Call, Chunks, Store
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.nursery import MEMORY_A_QUERY, Done, Job, run_nursery, send

_POLL_SECONDS = 0.05


class _Worker:
    def __init__(self, pid: int, pipe: Connection) -> None:
        self.pid, self.pipe, self._poller = pid, pipe, select.poll()
        self._poller.register(pipe, select.POLLIN)

    def has_message(self, seconds: float) -> bool:
        return bool(self._poller.poll(1000 * seconds))


class Nursery:
    def __init__(self, load: Callable[[], EmbeddedStore]) -> None:
        """`load` runs in the nursery's process, so it must be picklable."""
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=run_nursery, args=(far_end, load), daemon=True)
        self._process.start()
        far_end.close()
        self._lock = threading.Lock()
        try:
            loaded = self._pipe.recv()
            if isinstance(loaded, Exception):
                raise loaded
            self.prefixes, self.notes = loaded
        except BaseException as error:
            self._process.kill()
            raise (
                StoreError("The store ended while loading the data.") if isinstance(error, EOFError) else error
            ) from None

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def fork(self) -> _Worker:
        ours, theirs = socket.socketpair()
        with self._lock, ours, theirs:
            try:
                self._pipe.send(None)
                reduction.send_handle(self._pipe, theirs.fileno(), self._process.pid)
                return _Worker(self._pipe.recv(), Connection(ours.detach()))
            except (EOFError, OSError):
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

    def __init__(self, nursery: Nursery, size: int) -> None:
        self.nursery = nursery
        self._idle: queue.LifoQueue[_Worker | None] = queue.LifoQueue()
        for _ in range(size):
            self._idle.put(None)

    def run(self, job: Job, call: Call) -> Chunks:
        worker, is_reusable = self._take(call), False
        try:
            if worker and worker.has_message(0):  # an idle worker has nothing to say, unless it has died
                self.nursery.kill(worker)
                worker = None
            worker = worker or self.nursery.fork()
            send(worker.pipe, job)
            while not isinstance(message := self._receive(worker, call), Done):
                yield message
            is_reusable = not message.is_worn_out
        except (EOFError, OSError):
            cause = f"The request crashed the store, or needed more than {MEMORY_A_QUERY >> 30} GB of memory."
            raise TooCostlyError(cause) from None
        finally:
            if worker and not is_reusable:
                self.nursery.kill(worker)
            self._idle.put(worker if is_reusable else None)
        if message.error:
            raise message.error
        yield message.last_chunk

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
    def __init__(self, pool: Pool, prefixes: Mapping[str, str], snapshot: Path | None = None) -> None:
        """Reads the nursery's data, or else a snapshot, which is deleted when no request needs it any more."""
        self._pool, self._snapshot, self.prefixes = pool, snapshot, prefixes
        if snapshot:
            weakref.finalize(self, shutil.rmtree, snapshot, ignore_errors=True)

    def stream(self, text: str, media_type: str, call: Call) -> Chunks:
        yield from self._pool.run(Job(text, media_type, call.dataset, call.score is not None, self._snapshot), call)
