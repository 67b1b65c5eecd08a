"""Training in a process of its own, so that a server goes on answering."""

import multiprocessing
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from qase_sparql.cli.terminal import say
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.training_status import TrainingStatus
from qase_sparql.errors import ModelError, QaseError
from qase_sparql.graph.graph import Graph
from qase_sparql.models.model import Model
from qase_sparql.store.workers import start_apart
from qase_trainer.runtime.progress import Progress
lazy from qase_trainer import train

_NICENESS = 10  # queries go first


def trained_apart(
    graph: Graph, runs: list[dict[str, Any]], lifetime: Deadline, show: Callable[[TrainingStatus], None] | None = None
) -> Iterator[tuple[Model, bool]]:
    """Each of the `runs` has the options of one `train`. It gives each model, and whether it is the last.

    Only a training whose progress is shown also gives a model before its cones.
    It ends early once the lifetime has passed.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory() as folder, ours:
        process = context.Process(target=_train, args=(runs, Path(folder), theirs, bool(show)), daemon=True)
        with theirs:
            start_apart(process)
        try:
            ours.send(graph)
            while not lifetime.passed:
                match ours.recv() if ours.poll(0.1) else None:
                    case TrainingStatus() as status if show:
                        show(status)
                    case str(message):
                        say(message)
                    case QaseError() as error:
                        raise error
                    case (Path() as path, is_last):
                        yield Model.load(path), is_last
                        if is_last:
                            return
        except EOFError, ConnectionError:
            raise ModelError("The process that trains has ended early. It may have run out of memory.") from None
        finally:
            process.kill()
            process.join()


class _Reporter(Progress):
    """Sends the server all that it is to know."""

    def __init__(self, folder: Path, server: Connection) -> None:
        self._folder, self._server, self._lock, self._models = folder, server, threading.Lock(), count()

    def send(self, message: object) -> None:
        with self._lock:
            self._server.send(message)

    def stage(self, description: str, steps: int) -> Callable[[], None]:
        done = count(1)
        self.send(TrainingStatus(description))
        return lambda: self.send(TrainingStatus(description, min(next(done) / max(steps, 1), 1)))

    def say(self, message: str) -> None:
        self.send(message)

    def hand_over(self, model: Model, is_last: bool = False) -> None:
        model.save(path := self._folder / str(next(self._models)))
        self.send((path, is_last))


def _train(runs: list[dict[str, Any]], folder: Path, server: Connection, is_awaited: bool) -> None:
    os.nice(_NICENESS)
    threading.Thread(target=_end_with_server, daemon=True).start()
    graph, reporter = server.recv(), _Reporter(folder, server)
    try:
        for options in runs:
            model = train(graph, progress=reporter, before_cones=reporter.hand_over if is_awaited else None, **options)
            reporter.hand_over(model, options is runs[-1])
    except QaseError as error:
        reporter.send(error)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
