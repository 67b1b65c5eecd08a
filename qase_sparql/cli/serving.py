"""Putting a server together, and taking it down again."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qase_sparql.cli import wiring
from qase_sparql.cli.backends import Data, backend_for
from qase_sparql.cli.first_training import FirstTraining
from qase_sparql.cli.retraining import Retrainer
from qase_sparql.cli.terminal import note, say, working
from qase_sparql.cli.verdict_files import VerdictsChoice
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.answering.training_status import TrainingStatus
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import OptionError, WriteError
from qase_sparql.models.compute.device import check_device
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts.lines import Verdicts, read_verdicts
from qase_sparql.server.access import TOKEN_VARIABLE
from qase_sparql.server.app import ServerSettings, create_app
from qase_sparql.server.description import EXACT, HYBRID, STANDARD, what_it_gives
from qase_sparql.server.run import Listener
from qase_sparql.server.upkeep import following_changes, once, repeating, warm_up_cones
from qase_sparql.server.verdict_file import VerdictFile
from qase_sparql.server.watching import watching
from qase_sparql.store.base import Store
from qase_sparql.store.disk.folder import StoreFolder

_SECONDS_BETWEEN_DRIFT_CHECKS = 2
_SECONDS_BEFORE_WARMING_UP = 3  # the first queries go first
# The parser builds a lexer for each place in the grammar when a query first gets there, which takes milliseconds.
_USUAL_QUERY = """PREFIX e: <urn:e:> SELECT DISTINCT ?s ?o WHERE {
  ?s a e:C ; <urn:p>/e:q ?o, "text" . <urn:s> e:p ?o OPTIONAL { ?o e:p ?v } FILTER(?s != ?o)
} ORDER BY ?s LIMIT 1"""
_NO_MODEL_YET = "The model is not there yet."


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
        upkeeps = list(_upkeep(live, backend.folder, predictions, verdicts))
        live.answerer.plan(_USUAL_QUERY)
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
        for upkeep in upkeeps:
            stack.enter_context(upkeep)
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
    keep = partial(_keep_model, folder, predictions.learning)
    if live.training:
        yield once(0, FirstTraining(live, predictions.learning, predictions.device, keep))
    yield once(_SECONDS_BEFORE_WARMING_UP, partial(warm_up_cones, live))
    if predictions.retrains:
        yield repeating(_SECONDS_BETWEEN_DRIFT_CHECKS, Retrainer(live, predictions.learning, predictions.device, keep))


def _open_live(
    store: Store, folder: StoreFolder | None, predictions: Predictions, verdicts: Verdicts, services: tuple[str, ...]
) -> LiveState:
    """If there is no whole model yet, it starts without one, and its `training` says so."""
    graph, device, learning = wiring.graph_of(store), predictions.device, predictions.learning
    has_kept_model = folder and folder.has_model and not learning.key
    if file := predictions.model or (folder.model_file if folder and has_kept_model else None):
        model = wiring.model_for(store, graph, file, device, learning)
        return wiring.open_live(store, graph, model, device, verdicts, services)
    check_device(device)
    if (whole := wiring.cached_model(graph, learning, needs_cones=True)) and whole.adapter and folder:
        _keep_model(folder, learning, whole)
    model = whole or wiring.cached_model(graph, learning, needs_cones=False) or Model.absent(graph, _NO_MODEL_YET)
    live = wiring.open_live(store, graph, model, device, verdicts, services)
    live.training = None if whole else TrainingStatus()
    return live


def _keep_model(folder: StoreFolder | None, learning: wiring.Learning, model: Model) -> None:
    """In the cache, and with the store, so that a restart need not train."""
    try:
        if folder and model.adapter:
            folder.keep_model(model.save)
        if not (path := wiring.cache_file(model, learning.key)).exists():
            wiring.check_cache()
            model.save(path)
    except WriteError as error:
        note([f"The model is not kept for the next start. {error}"])
