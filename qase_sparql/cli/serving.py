"""Putting a server together, and taking it down again."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qase_sparql.cli import wiring
from qase_sparql.cli.backends import Data, backend_for
from qase_sparql.cli.retraining import Retrainer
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
from qase_sparql.server.run import Listener
from qase_sparql.server.upkeep import following_changes, repeating
from qase_sparql.server.verdict_file import VerdictFile
from qase_sparql.server.watching import watching
from qase_sparql.store.base import Store
from qase_sparql.store.disk.folder import StoreFolder

_SECONDS_BETWEEN_DRIFT_CHECKS = 2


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
    retrains: bool


def run(data: Data, access: Access, predictions: Predictions, timeout: float) -> None:
    listener, token = Listener(access.host, access.port), os.environ.pop(TOKEN_VARIABLE, "").strip()
    is_local = listener.is_loopback and not access.hosts
    if (named := predictions.verdicts.named) and not named.parent.is_dir():
        raise OptionError(f"{named}: the verdicts file must be in a folder that exists.")
    if data.allow_updates and not token and not is_local:
        raise OptionError(f"Updates from beyond this machine need a token. Set {TOKEN_VARIABLE}.")
    with contextlib.ExitStack() as stack:
        with working("Loading the data"):
            store = (backend := backend_for(data, stack)).open()
        path = _verdicts_path(data, predictions.verdicts, backend.folder)
        kept, notes = read_verdicts(path) if path and path.exists() else ({}, [])
        live = _open_live(store, backend.folder, predictions, kept, access.services)
        note([f"Verdicts are kept in {path}."] * bool(path) + notes)
        del store  # so that it is freed once it is outdated
        updater, verdicts = backend.keep_current(live), VerdictFile(path, live) if path else None
        for upkeep in _upkeep(live, backend.folder, predictions, verdicts):
            stack.enter_context(upkeep)
        live.answerer.plan("ASK {}")  # builds the parser before the first request has to
        settings = ServerSettings(
            predictions.defaults,
            predictions.has_default_mode,
            timeout,
            listener.allowed_hosts(access.hosts),
            access.origins,
            token,
            backend.is_alive,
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


def _upkeep(
    live: LiveState, folder: StoreFolder | None, predictions: Predictions, verdicts: VerdictFile | None
) -> Iterator[contextlib.AbstractContextManager[None]]:
    yield following_changes(live)
    if verdicts:
        yield watching(verdicts.path, lambda: [verdicts.path], verdicts.reload, say)
    if model := predictions.model:
        yield watching(model, lambda: [model], lambda: live.replace_model(Model.load(model)), say)
    if predictions.retrains:
        keep = partial(_keep_model, folder, predictions.learning)
        yield repeating(_SECONDS_BETWEEN_DRIFT_CHECKS, Retrainer(live, predictions.learning, predictions.device, keep))


def _open_live(
    store: Store, folder: StoreFolder | None, predictions: Predictions, verdicts: Verdicts, services: tuple[str, ...]
) -> LiveState:
    has_kept_model = folder and folder.has_model and not predictions.learning.key
    model = predictions.model or (folder.model_file if folder and has_kept_model else None)
    live = wiring.open_live(store, model, predictions.device, verdicts, predictions.learning, services)
    if folder and not model and live.trained.adapter:
        _keep_model(folder, predictions.learning, live.trained)
    return live


def _keep_model(folder: StoreFolder | None, learning: wiring.Learning, model: Model) -> None:
    """With the store, or else in the cache, so that a restart need not train."""
    try:
        if folder:
            folder.keep_model(model.save)
        else:
            wiring.check_cache()
            model.save(wiring.cache_file(model, learning.key))
    except WriteError as error:
        note([f"The model is not kept for the next start. {error}"])
