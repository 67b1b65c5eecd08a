"""The processes that run the store. None of them imports torch.

A fresh process, the nursery, loads the data once and forks each worker from it. It has no threads, so it can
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

MEMORY_A_QUERY = 2 << 30
_GROWTH_TO_RETIRE = 100 << 20
_CHUNK = 1 << 20


class Job(NamedTuple):
    text: str
    media_type: str
    dataset: Dataset | None
    scores: bool  # whether it may call back for `qase:score`
    folder: Path | None = None  # a disk store, in place of the nursery's data
    snapshot: Path | None = None  # if given, this is an update, and a snapshot is made there after it


class Done(NamedTuple):
    last_chunk: bytes
    error: Exception | None
    is_worn_out: bool  # it holds on to so much memory that it had better be replaced


def send(pipe: Connection, message: object) -> None:
    """As `pipe.send`, which sets up a pickler of its own each time."""
    pipe.send_bytes(pickle.dumps(message))


def run_nursery(pipe: Connection, load: Callable[[], EmbeddedStore]) -> None:
    """Forks a worker for each None that it is sent, and kills one for each process id."""
    # A terminal or a service manager signals the whole group, but the server decides when these end.
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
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
            except OSError as error:
                failure = StoreError(f"The store failed: {error}")
            was_slow = time.monotonic() - started > 0.05
            send(
                self._pipe,
                Done(
                    self._drained(),
                    failure,
                    was_slow and self._process.memory_info().rss > memory.rss + _GROWTH_TO_RETIRE,
                ),
            )

    def _do(self, job: Job) -> None:
        if job.folder and job.folder != self._folder:
            self._store = EmbeddedStore(ox.Store(job.folder) if job.snapshot else ox.Store.read_only(str(job.folder)))
            self._folder = job.folder
        call = Call(dataset=job.dataset, score=self._score if job.scores else None)
        if job.snapshot:
            self._store.update(job.text, call)
            self._store.quads.flush()
            self._store.quads.backup(job.snapshot)
        else:
            self._store.write(job.text, job.media_type, call, self)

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
