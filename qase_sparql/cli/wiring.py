"""From a command's arguments to the store, the graph and the model."""

import contextlib
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from qase_sparql.cli.summary import print_summary
from qase_sparql.cli.terminal import note, progress_display, say, working
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.engine.live import Live
from qase_sparql.errors import ModelError, OptionError, QaseError
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts import read_verdicts
from qase_sparql.store.base import Store
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.graph import Graph, read_graph
from qase_sparql.store.sources import load


def open_files(sources: list[Path], merge_graphs: bool) -> EmbeddedStore:
    with working("Loading the data"):
        return load(sources, merge_graphs)


def open_store(sources: list[Path] | None, endpoint: str | None, merge_graphs: bool) -> Store:
    if bool(sources) == bool(endpoint):
        raise OptionError("Give either SOURCE files or --endpoint.")
    if sources:
        return open_files(sources, merge_graphs)
    from qase_sparql.store.remote import RemoteStore

    return RemoteStore(str(endpoint))


def graph_of(store: Store) -> Graph:
    with working("Reading the graph"):
        graph = read_graph(store)
    note(store.notes)
    return graph


def open_live(
    store: Store, model_file: Path | None, device: str, verdicts_file: Path | None, services: Collection[str] = ()
) -> Live:
    verdicts = read_verdicts(verdicts_file) if verdicts_file else {}
    if device == "cuda":
        from qase_sparql.models.device import choose_device

        choose_device(device)
    model, graph = model_file and Model.load(model_file), graph_of(store)
    model = model or _cached_model(store, graph, device)
    if model.fingerprint != graph.fingerprint and model.adapter:
        note([f"The data has changed since {model_file} was trained, so its predictions are worked out anew."])
    with working("Applying the model"):
        live = Live(store, graph, model, verdicts, device, services)
    if live.answerer.knowledge.model.report.judgements:
        print_summary(live.answerer.knowledge.model.report, store.prefixes)
    return live


def open_knowledge(store: Store, model_file: Path | None, device: str, verdicts_file: Path | None) -> Knowledge:
    return open_live(store, model_file, device, verdicts_file).answerer.knowledge


def without_model(store: Store, needs_graph: bool = True) -> Knowledge:
    graph = graph_of(store) if needs_graph else read_graph(load([]))
    note(() if needs_graph else store.notes)
    return Knowledge(store, graph, Model.untrained(graph, "No model is loaded, so nothing is predicted."))


def cache_folder() -> Path:
    return user_cache_path("qase-sparql", appauthor=False) / version("qase-sparql")


def cache_file(graph: Graph) -> Path:
    return cache_folder() / f"{graph.fingerprint[:32]}.qase"


def save_in_cache(model: Model, graph: Graph) -> Path:
    path = cache_file(graph)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise QaseError(f"{path.parent}: cannot make the cache folder: {error.strerror}.") from None
    model.save(path)
    return path


def _cached_model(store: Store, graph: Graph, device: str) -> Model:
    """This version's own, or else one that another version cached: it may have been trained with options."""
    own = cache_file(graph)
    for path in [own, *sorted(own.parents[1].glob(f"*/{own.name}"), reverse=True)]:
        with contextlib.suppress(ModelError):
            return Model.load(path)
    say(f"Training a model on {len(graph.links):,} links. It is cached, so this happens once for this data.")
    with progress_display() as progress:
        from qase_trainer import train

        model = train(graph, device=device, progress=progress, checkpoints=cache_folder())
    print_summary(model.report, store.prefixes)
    try:
        save_in_cache(model, graph)
    except QaseError as error:
        note([f"The model is not cached. {error}"])
    return model
