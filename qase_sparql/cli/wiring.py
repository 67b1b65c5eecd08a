"""From a command's arguments to the store, the graph and the model."""

from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from qase_sparql.cli.summary import print_summary
from qase_sparql.cli.terminal import note, progress_display, say
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.errors import ModelError, QaseError
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts import read_verdicts, with_verdicts
from qase_sparql.store.base import Store
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.graph import Graph, read_graph
from qase_sparql.store.sources import load


def open_store(sources: list[Path], merge_graphs: bool) -> EmbeddedStore:
    store = load(sources, merge_graphs)
    note(store.notes)
    return store


def open_knowledge(store: Store, model_file: Path | None, device: str, verdicts_file: Path | None) -> Knowledge:
    graph, verdicts = read_graph(store), read_verdicts(verdicts_file) if verdicts_file else {}
    if device == "cuda":
        from qase_sparql.models.device import choose_device

        choose_device(device)
    model = Model.load(model_file) if model_file else _cached_model(store, graph, device)
    if model.fingerprint != graph.fingerprint:
        note([f"The data is not what {model_file} was trained on, so the model is being applied to it anew."])
    model = with_verdicts(model.for_graph(graph, device), graph, verdicts)
    if model.report.judgements:
        print_summary(model.report, store.prefixes)
    return Knowledge(store, graph, model, device)


def without_model(store: Store) -> Knowledge:
    graph = read_graph(store)
    return Knowledge(store, graph, Model.untrained(graph, "No model is loaded, so nothing is predicted."))


def cache_file(graph: Graph) -> Path:
    return user_cache_path("qase-sparql", appauthor=False) / version("qase-sparql") / f"{graph.fingerprint[:32]}.qase"


def save_in_cache(model: Model, graph: Graph) -> Path:
    path = cache_file(graph)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise QaseError(f"{path.parent}: cannot make the cache folder: {error.strerror}.") from None
    model.save(path)
    return path


def _cached_model(store: Store, graph: Graph, device: str) -> Model:
    try:
        return Model.load(cache_file(graph))
    except ModelError:
        say(f"Training a model on {len(graph.links):,} links. It is cached, so this happens once for this data.")
    with progress_display() as progress:
        from qase_trainer import train

        model = train(graph, device=device, progress=progress)
    print_summary(model.report, store.prefixes)
    try:
        save_in_cache(model, graph)
    except QaseError as error:
        note([f"The model is not cached. {error}"])
    return model
