"""The processes that run the store. None of them imports torch.

A fresh process, the fork server, loads the data once and forks each worker from it. It has no threads, so it can
fork safely at any time, and the workers share its memory.
"""

import contextlib
import io
import os
import pickle
import resource
import signal
import time
from collections.abc import Callable
from multiprocessing import reduction
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from qase_sparql.errors import QaseError, StoreError
from qase_sparql.store.base import Call, Dataset
from qase_sparql.store.disk.snapshot import write_snapshot
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.updating.change import Change, UpdatableStore
from qase_sparql.store.updating.writer import Outcome, UpdateJob, Writer

MEMORY_A_QUERY = 2 << 30
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GROWTH_TO_RETIRE = 100 << 20
_CHUNK = 1 << 20
_FEWEST_WORTH_FREEING = 20_000  # deleted quads


class QueryJob(NamedTuple):
    """A query for a worker."""

    text: str
    media_type: str
    dataset: Dataset | None
    scores: bool  # whether it may call back for `qase:score`


class SnapshotJob(NamedTuple):
    """Has a worker write its data to a new folder."""

    folder: Path


Job = QueryJob | UpdateJob | SnapshotJob


class Done(NamedTuple):
    """A worker's last message about a job."""

    last_chunk: bytes
    error: Exception | None
    must_be_replaced: bool  # it holds on to much memory, or its update failed
    outcome: Outcome | None = None  # of an update


def send(pipe: Connection, message: object) -> None:
    """As `pipe.send`, which sets up a pickler of its own each time."""
    pipe.send_bytes(pickle.dumps(message))


def run_fork_server(pipe: Connection, load: Callable[[], EmbeddedStore]) -> None:
    """Forks a worker for each None that it is sent, kills one for each process id, and applies each list of changes."""
    # A terminal or a service manager signals the whole group, but the server decides when these end.
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    workers, deleted = set[int](), 0

    def kill(pid: int) -> None:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)

    with contextlib.suppress(EOFError, OSError):
        try:
            store = load()
        except QaseError as error:
            pipe.send(error)
            return
        pipe.send((store.prefixes, store.notes))
        size = len(store.quads) if isinstance(store, UpdatableStore) else 0
        while True:
            new_worker = None
            match pipe.recv():
                case list(changes):
                    assert isinstance(store, UpdatableStore)
                    _apply(store, changes)
                    deleted += sum(change.removed.count("\n") for change in changes)
                    if deleted > _FEWEST_WORTH_FREEING and 4 * deleted > size:
                        store, deleted = store.rebuilt(), 0
                        size = len(store.quads)
                case int(pid):
                    workers.remove(pid)
                    kill(pid)
                case None:
                    workers.add(new_worker := _fork_worker(pipe, store))
            pipe.send(new_worker)
    for pid in workers:
        kill(pid)


def _fork_worker(pipe: Connection, store: EmbeddedStore) -> int:
    """The server sends the worker's end of a pipe. Gives the process id."""
    with Connection(reduction.recv_handle(pipe)) as worker_pipe:
        if not (pid := os.fork()):
            try:
                pipe.close()
                _Worker(worker_pipe, store).run()
            finally:
                os._exit(0)
    return pid


def _apply(store: EmbeddedStore, changes: list[Change]) -> None:
    for change in changes:
        assert isinstance(store, UpdatableStore)
        store.apply(change)


class _Worker(io.BytesIO):
    """It is also the file that results are written to, so that they leave in chunks as they are made."""

    def __init__(self, pipe: Connection, store: EmbeddedStore) -> None:
        super().__init__()
        self._pipe, self._store = pipe, store
        self._process = psutil.Process()

    def run(self) -> None:
        memory = self._process.memory_info()
        with contextlib.suppress(ValueError, OSError):  # not every system has these limits
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_DATA, (memory.vms + MEMORY_A_QUERY,) * 2)
        while True:
            (changes, job), failure, outcome, started = self._pipe.recv(), None, None, time.monotonic()
            _apply(self._store, changes)
            try:
                outcome = self._do(job)
            except (QaseError, SyntaxError) as error:
                failure = error
            except (OSError, RuntimeError) as error:
                failure = StoreError(f"The store failed: {error}")
            was_slow = time.monotonic() - started > 0.05
            has_grown = was_slow and self._process.memory_info().rss > memory.rss + _GROWTH_TO_RETIRE
            is_spoiled = bool(failure and isinstance(job, UpdateJob))
            send(self._pipe, Done(self._drained(), failure, has_grown or is_spoiled, outcome))

    def _do(self, job: Job) -> Outcome | None:
        if isinstance(job, QueryJob):
            call = Call(dataset=job.dataset, score=self._score if job.scores else None)
            self._store.write(job.text, job.media_type, call, self)
            return None
        assert isinstance(self._store, UpdatableStore)
        if isinstance(job, UpdateJob):
            return Writer(self._store, Call(score=self._score if job.scores else None)).run(job.steps)
        write_snapshot(self._store, job.folder)
        return None

    def _score(self, *triple: str) -> str:
        send(self._pipe, list(triple))
        return str(self._pipe.recv())

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        if self.tell() >= _CHUNK:
            self._pipe.send(self._drained())
        return written

    def _drained(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data
