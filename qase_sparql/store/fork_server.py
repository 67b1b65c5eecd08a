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
import pyoxigraph as ox

from qase_sparql.errors import QaseError, StoreError
from qase_sparql.store.base import Call, Dataset
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.updating.writer import UpdateJob, Writer

MEMORY_A_QUERY = 2 << 30
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GROWTH_TO_RETIRE = 100 << 20
_CHUNK = 1 << 20


class QueryJob(NamedTuple):
    """A query for a worker."""

    text: str
    media_type: str
    dataset: Dataset | None
    scores: bool  # whether it may call back for `qase:score`
    folder: Path | None = None  # a store on disk, in place of the fork server's data


class Done(NamedTuple):
    """A worker's last message about a job."""

    last_chunk: bytes
    error: Exception | None
    must_be_replaced: bool  # it holds on to much memory, or its update failed


def send(pipe: Connection, message: object) -> None:
    """As `pipe.send`, which sets up a pickler of its own each time."""
    pipe.send_bytes(pickle.dumps(message))


def run_fork_server(pipe: Connection, load: Callable[[], EmbeddedStore]) -> None:
    """Forks a worker for each None that it is sent, and kills one for each process id."""
    # A terminal or a service manager signals the whole group, but the server decides when these end.
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    workers: set[int] = set()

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
        while True:
            if doomed := pipe.recv():
                workers.remove(doomed)
                kill(doomed)
            else:
                with Connection(reduction.recv_handle(pipe)) as worker_pipe:
                    if not (doomed := os.fork()):
                        try:
                            pipe.close()
                            _Worker(worker_pipe, store).run()
                        finally:
                            os._exit(0)
                workers.add(doomed)
            pipe.send(doomed)
    for pid in workers:
        kill(pid)


class _Worker(io.BytesIO):
    """It is also the file that results are written to, so that they leave in chunks as they are made."""

    def __init__(self, pipe: Connection, store: EmbeddedStore) -> None:
        super().__init__()
        self._pipe, self._store = pipe, store
        self._folder: Path | None = None
        self._writer: Writer | None = None
        self._process = psutil.Process()

    def run(self) -> None:
        memory = self._process.memory_info()
        with contextlib.suppress(ValueError, OSError):  # not every system has these limits
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_DATA, (memory.vms + MEMORY_A_QUERY,) * 2)
        while True:
            job, failure, started = self._pipe.recv(), None, time.monotonic()
            try:
                self._do(job)
            except (QaseError, SyntaxError) as error:
                failure = error
            except (OSError, RuntimeError) as error:
                failure = StoreError(f"The store failed: {error}")
            was_slow = time.monotonic() - started > 0.05
            has_grown = was_slow and self._process.memory_info().rss > memory.rss + _GROWTH_TO_RETIRE
            send(self._pipe, Done(self._drained(), failure, has_grown or bool(failure and isinstance(job, UpdateJob))))

    def _do(self, job: QueryJob | UpdateJob) -> None:
        score = self._score if job.scores else None
        if isinstance(job, UpdateJob):
            if not self._writer or self._writer.workspace != job.workspace:
                self._writer = Writer(job)
            self._writer.run(job, Call(score=score))
            return
        if job.folder and job.folder != self._folder:
            self._store, self._folder = EmbeddedStore(ox.Store.read_only(str(job.folder))), job.folder
        self._store.write(job.text, job.media_type, Call(dataset=job.dataset, score=score), self)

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
