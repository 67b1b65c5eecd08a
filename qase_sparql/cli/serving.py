"""Putting a server together, and taking it down again."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qase_sparql.cli import wiring
from qase_sparql.cli.terminal import note, say, working
from qase_sparql.cli.verdict_files import VerdictsChoice
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import OptionError, WriteError
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts.lines import Verdicts, read_verdicts
from qase_sparql.server.access import TOKEN_VARIABLE
from qase_sparql.server.app import ServerSettings, create_app
from qase_sparql.server.description import EXACT, HYBRID, STANDARD, what_it_gives
from qase_sparql.server.limiter import RUNNING_AT_ONCE
from qase_sparql.server.run import Listener
from qase_sparql.server.updating import Updater
from qase_sparql.server.verdict_file import VerdictFile
from qase_sparql.server.watching import watching
from qase_sparql.store.base import Store
from qase_sparql.store.disk.folder import StoreFolder
from qase_sparql.store.sources import load, source_files
from qase_sparql.store.workers import ForkServer, Pool, WorkerStore


@dataclass(frozen=True)
class Data:
    """Where the triples come from."""

    sources: list[Path]
    input_format: str | None
    endpoint: str | None
    folder: Path | None
    allow_updates: bool
    merge_graphs: bool | None

    def __post_init__(self) -> None:
        if bool(self.endpoint) == bool(self.sources or self.folder):
            raise OptionError(
                "Give either SOURCE files, with or without --store, or --store alone, or --endpoint alone."
            )
        if self.allow_updates and not self.folder:
            raise OptionError("--allow-updates needs --store DIR, so that an acknowledged update is never lost.")


@dataclass(frozen=True)
class Access:
    """Who may reach the server, and whom it may reach."""

    host: str
    port: int
    hosts: tuple[str, ...]
    origins: tuple[str, ...]
    services: tuple[str, ...]


@dataclass(frozen=True)
class Predictions:
    """How the server guesses."""

    model: Path | None
    verdicts: VerdictsChoice
    device: str
    learning: wiring.Learning
    defaults: Options
    has_default_mode: bool


@dataclass(frozen=True)
class _Backend:
    """The store that is served."""

    store: Store
    is_alive: Callable[[], bool] = lambda: True
    folder: StoreFolder | None = None


def run(data: Data, access: Access, predictions: Predictions, timeout: float) -> None:
    listener, token = Listener(access.host, access.port), os.environ.pop(TOKEN_VARIABLE, "").strip()
    is_local = listener.is_loopback and not access.hosts
    if (named := predictions.verdicts.named) and not named.parent.is_dir():
        raise OptionError(f"{named}: the verdicts file must be in a folder that exists.")
    if data.allow_updates and not token and not is_local:
        raise OptionError(f"Updates from beyond this machine need a token. Set {TOKEN_VARIABLE}.")
    with contextlib.ExitStack() as stack:
        with working("Loading the data"):
            backend = _open_backend(data, stack)
        path = _verdicts_path(data, predictions.verdicts, backend.folder)
        kept, notes = read_verdicts(path) if path and path.exists() else ({}, [])
        live = _open_live(backend, predictions, kept, access.services)
        note([f"Verdicts are kept in {path}."] * bool(path) + notes)
        updater, is_alive = None, backend.is_alive
        if data.allow_updates and backend.folder:
            with working("Getting ready for updates"):
                live.prepare_to_follow()
            updater = stack.enter_context(contextlib.closing(Updater(live, backend.folder)))
        del backend  # and with it the first state of the data, once that is outdated
        verdicts = VerdictFile(path, live) if path else None
        stack.enter_context(watching(_takers(live, predictions.model, verdicts), say))
        live.answerer.plan("ASK {}")  # builds the parser before the first request has to
        settings = ServerSettings(
            predictions.defaults,
            predictions.has_default_mode,
            timeout,
            listener.allowed_hosts(access.hosts),
            access.origins,
            token,
            is_alive,
            is_local,
        )
        app = create_app(live, updater, verdicts, settings)
        listener.start()
        mode = predictions.defaults.mode if predictions.has_default_mode else None
        say(f"Serving at {listener.url}{STANDARD}, {what_it_gives(STANDARD, mode)}")
        say(*(f"       and {listener.url}{path}, {what_it_gives(path, mode)}" for path in (HYBRID, EXACT)))
        say(f"The workbench is at {listener.url}/")
        listener.serve(app, drain_seconds=timeout)


def _verdicts_path(data: Data, choice: VerdictsChoice, folder: StoreFolder | None) -> Path | None:
    if data.folder and folder:
        return choice.file_of_store(data.folder, data.sources, folder.loaded_files)
    return choice.file(data.sources, data.endpoint)


def _takers(live: LiveState, model: Path | None, verdicts: VerdictFile | None) -> dict[Path, Callable[[], object]]:
    takers: dict[Path, Callable[[], object]] = {verdicts.path: verdicts.reload} if verdicts else {}
    return takers | ({model: lambda: live.replace_model(Model.load(model))} if model else {})


def _open_backend(data: Data, stack: contextlib.ExitStack) -> _Backend:
    if data.endpoint:
        return _Backend(wiring.open_store(None, data.endpoint, None, True))
    files = source_files(data.sources, data.input_format)
    folder = None
    if data.folder:
        folder = stack.enter_context(contextlib.closing(StoreFolder(data.folder, files, data.merge_graphs)))
    in_memory = partial(load, [] if folder else files, data.merge_graphs is not False)
    fork_server = stack.enter_context(contextlib.closing(ForkServer(in_memory)))
    readers = Pool(fork_server, RUNNING_AT_ONCE)
    note(folder.notes if folder else fork_server.notes)
    store = folder.view(readers, Pool(fork_server, 1)) if folder else WorkerStore(readers, fork_server.prefixes)
    return _Backend(store, lambda: fork_server.is_alive, folder)


def _open_live(backend: _Backend, predictions: Predictions, verdicts: Verdicts, services: tuple[str, ...]) -> LiveState:
    """A store folder keeps the model that was trained for it, so that a restart after updates need not train."""
    folder = backend.folder
    has_kept_model = folder and folder.has_model and not predictions.learning.key
    model = predictions.model or (folder.model_file if folder and has_kept_model else None)
    live = wiring.open_live(backend.store, model, predictions.device, verdicts, predictions.learning, services)
    if folder and not model and live.trained.adapter:
        try:
            folder.keep_model(live.trained.save)
        except WriteError as error:
            note([f"The model is not kept with the store. {error}"])
    return live
