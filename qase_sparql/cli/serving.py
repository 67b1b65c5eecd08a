"""Putting a server together, and taking it down again."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qase_sparql.cli import wiring
from qase_sparql.cli.terminal import note, say, working
from qase_sparql.engine.live import Live
from qase_sparql.engine.options import Options
from qase_sparql.errors import OptionError
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts import read_verdicts
from qase_sparql.server.access import TOKEN_VARIABLE
from qase_sparql.server.app import ServerSettings, create_app
from qase_sparql.server.gate import RUNNING_AT_ONCE
from qase_sparql.server.run import Listener
from qase_sparql.server.updating import Updater
from qase_sparql.server.watching import watching
from qase_sparql.store.base import Call, Store
from qase_sparql.store.disk import StoreFolder
from qase_sparql.store.sources import load
from qase_sparql.store.workers import Nursery, Pool, WorkerStore


@dataclass(frozen=True)
class Data:
    sources: list[Path]
    endpoint: str | None
    folder: Path | None
    allow_updates: bool
    merge_graphs: bool

    def __post_init__(self) -> None:
        if bool(self.endpoint) == bool(self.sources or self.folder):
            raise OptionError(
                "Give either SOURCE files, with or without --store, or --store alone, or --endpoint alone."
            )
        if self.allow_updates and not self.folder:
            raise OptionError("--allow-updates needs --store DIR, so that an acknowledged update is never lost.")


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    hosts: tuple[str, ...]
    origins: tuple[str, ...]
    services: tuple[str, ...]


@dataclass(frozen=True)
class Predictions:
    model: Path | None
    verdicts: Path | None
    device: str
    defaults: Options


@dataclass(frozen=True)
class _Backend:
    store: Store
    is_alive: Callable[[], bool] = lambda: True
    updated: Callable[[str, Call], Store] | None = None
    own_model: Path | None = None  # where a store folder keeps its model


def run(data: Data, access: Access, predictions: Predictions, timeout: float) -> None:
    listener, token = Listener(access.host, access.port), os.environ.pop(TOKEN_VARIABLE, "").strip()
    if data.allow_updates and not token and (not listener.is_loopback or access.hosts):
        raise OptionError(f"Updates from beyond this machine need a token. Set {TOKEN_VARIABLE}.")
    with contextlib.ExitStack() as stack:
        with working("Loading the data"):
            backend = _open_backend(data, stack)
        live = _open_live(backend, predictions, access.services)
        updater, is_alive = None, backend.is_alive
        if data.allow_updates and backend.updated:
            with working("Getting ready for updates"):
                live.prepare_to_follow()
            updater = stack.enter_context(contextlib.closing(Updater(live, backend.updated)))
        del backend  # and with it the first snapshot, once that is outdated
        takers = {
            predictions.model: lambda path: live.replace_model(Model.load(path)),
            predictions.verdicts: lambda path: live.replace_verdicts(read_verdicts(path)),
        }
        stack.enter_context(watching({path: taker for path, taker in takers.items() if path}, say))
        live.answerer.plan("ASK {}")  # builds the parser before the first request has to
        settings = ServerSettings(
            predictions.defaults, timeout, listener.allowed_hosts(access.hosts), access.origins, token, is_alive
        )
        app = create_app(live, updater, settings)
        listener.start()
        say(f"Serving at {listener.url}/sparql, and without predictions at {listener.url}/sparql/exact")
        say(f"The workbench is at {listener.url}/")
        listener.serve(app, drain_seconds=timeout)


def _open_backend(data: Data, stack: contextlib.ExitStack) -> _Backend:
    if data.endpoint:
        return _Backend(wiring.open_store(None, data.endpoint, data.merge_graphs))
    folder = data.folder and stack.enter_context(
        contextlib.closing(StoreFolder(data.folder, data.sources, data.merge_graphs))
    )
    nursery = stack.enter_context(
        contextlib.closing(Nursery(partial(load, [] if folder else data.sources, data.merge_graphs)))
    )
    readers = Pool(nursery, RUNNING_AT_ONCE)
    note(folder.notes if folder else nursery.notes)
    if not folder:
        return _Backend(WorkerStore(readers, nursery.prefixes), lambda: nursery.is_alive)
    updated = partial(folder.updated, writer=Pool(nursery, 1), readers=readers)
    return _Backend(updated("", Call()), lambda: nursery.is_alive, updated, folder.model_file)


def _open_live(backend: _Backend, predictions: Predictions, services: tuple[str, ...]) -> Live:
    """A store folder keeps the model that was trained for it, so that a restart after updates need not train."""
    own = backend.own_model
    model = predictions.model or (own if own and own.exists() else None)
    live = wiring.open_live(backend.store, model, predictions.device, predictions.verdicts, services)
    if own and not model and live.trained.adapter:
        live.trained.save(own)
    return live
