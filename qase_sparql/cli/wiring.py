"""From a command's arguments to the store, the graph and the model."""

import contextlib
import hashlib
import math
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from qase_sparql.cli.summary import print_summary
from qase_sparql.cli.terminal import note, progress_display, say, working
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.state.engine_state import EngineState, default_prefixes
from qase_sparql.errors import ModelError, OptionError, WriteError
from qase_sparql.graph.graph import Graph, Views
from qase_sparql.graph.labels import Labels, user_languages
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import link_views
from qase_sparql.models.compute.device import check_device
from qase_sparql.models.evidence.sources.similar_entities import SimilarWords
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts.lines import Verdicts
from qase_sparql.store.base import Store
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.sources import load, source_files
from qase_sparql.store.sources.git import release_files
lazy from qase_sparql.store.remote.store import RemoteStore
lazy from qase_trainer import train

_TIME_FOR_TRAINING = 0.6
_NO_CONES = "-no-cones"


@dataclass(frozen=True)
class Learning:
    """What a model is to learn from, besides the graph."""

    history: Sequence[Graph] = ()
    text_model: str | None = None

    @classmethod
    def of(cls, releases: list[str] | None, text_model: str | None, merge_graphs: bool) -> Learning:
        graphs = []
        for release in releases or ():
            with working("Loading an earlier release"):
                graphs.append(read_graph(store := load(release_files(release), merge_graphs)))
            note(store.notes)
        return cls(graphs, text_model)

    @property
    def options(self) -> dict[str, Any]:
        """For `train`."""
        return {"history": self.history, "text_model": self.text_model}

    @property
    def key(self) -> str:
        """Tells its cached models from others. It is empty if there is only the graph."""
        parts = [*(graph.fingerprint for graph in self.history), self.text_model]
        return f"-{hashlib.sha256(repr(parts).encode()).hexdigest()[:16]}" if any(parts) else ""


def open_files(sources: list[Path], input_format: str | None, merge_graphs: bool) -> EmbeddedStore:
    with working("Loading the data"):
        store = load(source_files(sources, input_format), merge_graphs)
    note(store.notes)
    return store


def open_store(sources: list[Path] | None, endpoint: str | None, input_format: str | None, merge_graphs: bool) -> Store:
    if bool(sources) == bool(endpoint):
        raise OptionError("Give either SOURCE files or --endpoint.")
    if sources:
        return open_files(sources, input_format, merge_graphs)
    return RemoteStore(str(endpoint))


def graph_of(store: Store) -> Graph:
    with working("Reading the graph"):
        graph = read_graph(store)
    note(store.new_notes())
    return graph


def open_state(
    store: Store,
    model_file: Path | None,
    device: str,
    verdicts: Verdicts,
    learning: Learning,
    deadline: Deadline | None = None,
    needs_cones: bool = True,
) -> EngineState:
    graph = graph_of(store)
    model = model_for(store, graph, model_file, device, learning, deadline, needs_cones)
    return open_live(store, graph, model, device, verdicts).answerer.state


def open_live(
    store: Store, graph: Graph, model: Model, device: str, verdicts: Verdicts, services: Collection[str] = ()
) -> LiveState:
    with working("Applying the model"):
        live = LiveState(store, graph, model, verdicts, device, services)
    note(live.answerer.state.model.report.on_verdicts())
    return live


def model_for(
    store: Store,
    graph: Graph,
    model_file: Path | None,
    device: str,
    learning: Learning,
    deadline: Deadline | None = None,
    needs_cones: bool = True,
) -> Model:
    """If one must be trained, that takes a share of the time until the deadline."""
    if model_file and learning.key:
        raise OptionError("--history and --text-model are for training, and a --model is trained already.")
    check_device(device)
    if not model_file:
        cached = cached_model(graph, learning, needs_cones)
        return cached or _trained_model(store, graph, device, learning, deadline or Deadline(), needs_cones)
    model = Model.load(model_file)
    if model.fingerprint != graph.fingerprint and model.adapter:
        note([f"The data has changed since {model_file} was trained, so its predictions are worked out anew."])
    return model


def without_model(store: Store, verdicts: Verdicts | None = None, needs_graph: bool = True) -> EngineState:
    graph = graph_of(store) if needs_graph else read_graph(load([]))
    model = Model.absent(graph, "No model is loaded, so nothing is predicted.")
    return EngineState(store, graph, model, verdicts=verdicts)


def cache_folder() -> Path:
    return user_cache_path("qase-sparql", appauthor=False) / version("qase-sparql")


def cache_file(data: Graph | Model, key: str = "") -> Path:
    return cache_folder() / f"{data.fingerprint[:32]}{key}.qase"


def check_cache() -> None:
    """Before the long work, whose result would otherwise be lost."""
    try:
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        cause = f"cannot write to the cache folder: {error.strerror}"
        raise WriteError(f"{cache_folder()}: {cause}. Set XDG_CACHE_HOME, or use `train --output`.") from None


def _what_it_lacks(model: Model, graph: Graph) -> str:
    if SimilarWords.name not in model.sources:
        return "places no new entities"
    return "predicts no restriction or category" * (model.views == Views() != link_views(graph))


def cached_model(graph: Graph, learning: Learning, needs_cones: bool) -> Model | None:
    """This version's own, or else one that another version cached: it may have been trained with options."""
    for file in (cache_file(graph, learning.key + ending) for ending in ("", _NO_CONES)[: 2 - needs_cones]):
        for path in (file, *sorted(file.parents[1].glob(f"*/{file.name}"), reverse=True)):
            with contextlib.suppress(ModelError):
                model = Model.load(path)
                if model.adapter and (lacks := _what_it_lacks(model, graph)):
                    note([f"The cached model is from an earlier version, and {lacks}. Run `train` for that."])
                return model
    return None


def _trained_model(
    store: Store, graph: Graph, device: str, learning: Learning, deadline: Deadline, needs_cones: bool
) -> Model:
    own, is_cached = cache_file(graph, learning.key + _NO_CONES * (not needs_cones)), True
    try:
        check_cache()
    except WriteError as error:
        note([f"The model will not be cached. {error}"])
        is_cached = False
    is_hurried = math.isfinite(deadline.remaining)  # such a model is not to stand in for a whole one
    is_cached &= not is_hurried
    once = " It is cached, so this happens once for this data."
    say(f"Training a model on {len(graph.links):,} links." + once * is_cached)
    with progress_display() as progress:
        model = train(
            graph,
            method="all" if needs_cones and not is_hurried else "cqd-a",
            time_limit=deadline.remaining * _TIME_FOR_TRAINING if is_hurried else None,
            device=device,
            progress=progress,
            checkpoints=cache_folder(),
            **learning.options,
        )
    print_summary(model.report, Labels(graph, default_prefixes(store, graph), user_languages()))
    try:
        if is_cached:
            model.save(own)
    except WriteError as error:
        note([f"The model is not cached. {error}"])
    return model
