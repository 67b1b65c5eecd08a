"""The store in worker processes, because a query can be stopped only by killing its process.

A fresh process, the nursery, loads the data once and forks each worker from it. It has no threads and
never imports torch, so it can fork safely at any time, and the workers share its memory.
"""

import contextlib
import multiprocessing
import os
import queue
import signal
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any

from qase_sparql.errors import QaseError, StoreError
from qase_sparql.store.base import Call
from qase_sparql.store.embedded import EmbeddedStore

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _Worker:
    pid: int
    pipe: Connection


class WorkerStore:
    def __init__(self, load: Callable[[], EmbeddedStore], most_workers: int) -> None:
        """`load` runs in the nursery, so it must be picklable. Workers are forked as queries need them."""
        context = multiprocessing.get_context("spawn")
        self._nursery_pipe, far_end = context.Pipe()
        self._nursery = context.Process(target=_run_nursery, args=(far_end, load), daemon=True)
        self._nursery.start()
        far_end.close()
        self._nursery_lock = threading.Lock()
        self._idle: queue.LifoQueue[_Worker | None] = queue.LifoQueue()
        for _ in range(most_workers):
            self._idle.put(None)
        try:
            self.prefixes, self.notes = _result(self._nursery_pipe.recv())
        except BaseException as error:
            self.close()
            raise (
                StoreError("The store ended while loading the data.") if isinstance(error, EOFError) else error
            ) from None

    def query(self, text: str, media_type: str, call: Call) -> bytes:
        worker = self._take(call)
        try:
            worker = worker or self._fork()
            worker.pipe.send((text, media_type, call.dataset, call.score is not None))
            reply = self._await_reply(worker, call)
        except BaseException as error:
            if worker:
                self._kill(worker)
            self._idle.put(None)
            if isinstance(error, EOFError | OSError):
                raise StoreError("The query crashed the store, or ran it out of memory.") from None
            raise
        self._idle.put(worker)
        return bytes(_result(reply))

    def _take(self, call: Call) -> _Worker | None:
        while True:
            call.deadline.check()
            with contextlib.suppress(queue.Empty):
                return self._idle.get(timeout=_POLL_SECONDS)

    @staticmethod
    def _await_reply(worker: _Worker, call: Call) -> object:
        while True:
            call.deadline.check()
            if worker.pipe.poll(_POLL_SECONDS):
                message = worker.pipe.recv()
                if not (call.score and isinstance(message, tuple)):
                    return message
                worker.pipe.send(call.score(*message))

    def _fork(self) -> _Worker:
        ours, theirs = socket.socketpair()
        with self._nursery_lock, theirs:
            self._nursery_pipe.send(None)
            reduction.send_handle(self._nursery_pipe, theirs.fileno(), self._nursery.pid)
            return _Worker(self._nursery_pipe.recv(), Connection(ours.detach()))

    def _kill(self, worker: _Worker) -> None:
        worker.pipe.close()
        with self._nursery_lock, contextlib.suppress(OSError):
            self._nursery_pipe.send(worker.pid)

    def close(self) -> None:
        self._nursery_pipe.close()
        while not self._idle.empty():
            if worker := self._idle.get():
                worker.pipe.close()
        self._nursery.join(2)
        self._nursery.kill()


def _result(message: object) -> Any:
    if isinstance(message, BaseException):
        raise message
    return message


def _run_nursery(pipe: Connection, load: Callable[[], EmbeddedStore]) -> None:
    """Forks a worker for each None that it is sent, and kills one for each process id."""
    # A terminal or a service manager signals the whole group, but the server decides when these end.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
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
                continue
            with Connection(reduction.recv_handle(pipe)) as worker_pipe:
                if not (pid := os.fork()):
                    try:
                        pipe.close()
                        _run_worker(worker_pipe, store)
                    finally:
                        os._exit(0)
            workers.add(pid)
            pipe.send(pid)
    for pid in workers:
        kill(pid)


def _run_worker(pipe: Connection, store: EmbeddedStore) -> None:
    def score(*triple: str) -> str:
        pipe.send(triple)
        return str(pipe.recv())

    while True:
        text, media_type, dataset, scores = pipe.recv()
        try:
            pipe.send(store.query(text, media_type, Call(dataset=dataset, score=score if scores else None)))
        except (QaseError, SyntaxError) as error:
            pipe.send(error)
