"""From sources to a model."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec
lazy import torch

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.errors import OptionError
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import link_views, viewed
from qase_sparql.models.compute.device import check_device, choose_device
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.compute.parallel import usable_cores
from qase_sparql.models.model import Model
from qase_sparql.models.report import less_settled
from qase_sparql.reasoning.derived_links import evidence_graph, training_views
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.store.sources import Sources, load
from qase_sparql.store.sources.git import release_files
from qase_trainer.evaluation.cases import usable_links
from qase_trainer.hiding.history import release_steps
from qase_trainer.runtime.checkpoint import SUFFIX, Checkpoint
from qase_trainer.runtime.config import Config, ConfigSource, read_config
from qase_trainer.runtime.processes import ALONE, TrainingProcesses
from qase_trainer.runtime.progress import SILENT, Progress
lazy from qase_sparql.models.text.encoder import load_encoder
lazy from qase_trainer.cones.training import train_cones
lazy from qase_trainer.runtime.context import TrainingContext
lazy from qase_trainer.scorer.training import ScorerTraining

_FEWEST_LINKS = 100  # fewer leave too few to hide
_LEAST_SECONDS_FOR_CONES = 12  # most of it to fit the apertures
_NUMBERS_A_SECOND = 600_000  # each of the entities' vectors adds to that
TrainedMethods = Literal["all", "cqd-a", "qase"]


def train(
    sources: Sources | Graph,
    *,
    method: TrainedMethods = "all",
    holdout: Sources | None = None,
    history: Sequence[Sources | Graph] = (),
    text_model: str | os.PathLike[str] | None = None,
    missing: float | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    device: str = "auto",
    config: ConfigSource = None,
    merge_graphs: bool = True,
    progress: Progress = SILENT,
    checkpoints: str | os.PathLike[str] | None = None,
    processes: TrainingProcesses = ALONE,
    before_cones: Callable[[Model], None] | None = None,
) -> Model:
    """Learns from a path, an rdflib.Graph or a pyoxigraph.Store, or from a list of them.

    `history` lists earlier releases, oldest first. `text_model` is a sentence encoder, by its name or folder.
    `holdout` holds links to calibrate on, to which nothing else is fitted. `missing` is the share of the
    true links that the graph lacks, where that is known. `time_limit` is in seconds. A run that is given a folder for
    `checkpoints` goes on where the same run was stopped. Of several `processes`, only the leader gets the cones.
    `before_cones` is given the model as soon as it lacks only those.
    """
    deadline = Deadline(time_limit)
    if method not in get_args(TrainedMethods):
        raise OptionError(f"method must be all, cqd-a or qase, not {method!r}.")
    if missing is not None and not 0 < missing < 1:
        raise OptionError(f"missing must be a share between 0 and 1, such as 0.1, not {missing}.")
    if seed < 0:
        raise OptionError(f"seed must be 0 or more, not {seed}.")
    settings = read_config(config)
    check_device(device)
    options = {"method": method, "missing": missing, "seed": seed, "config": msgspec.to_builtins(settings)}
    graph = sources if isinstance(sources, Graph) else read_graph(load(sources, merge_graphs))
    predicates = settings.predicates.resolved(viewed(graph, link_views(graph)))
    settings = msgspec.structs.replace(settings, predicates=predicates)
    views = training_views(graph, predicates.leave_out)
    graph = evidence_graph(graph, views, predicates.leave_out)
    held_out, notes = (None, []) if holdout is None else _held_out_links(graph, holdout)
    releases = [each if isinstance(each, Graph) else read_graph(load(each, merge_graphs)) for each in _listed(history)]
    releases = [evidence_graph(each, views, predicates.leave_out) for each in releases]
    steps, encoder = list(release_steps(graph, releases)), _checked_encoder(text_model, device)
    # Told before torch is imported, which takes seconds. Processes that disagree go on, and are refused below.
    if all(processes.gathered(why := _why_too_small(graph))):
        return _noted(Model.untrained(graph, why), notes, options)
    chosen_device = choose_device(device)
    core_seconds = deadline.remaining * usable_cores() * processes.size
    effort, dense_effort = processes.from_leader(lambda: _efforts(graph, settings, chosen_device, core_seconds))
    fingerprints = [each.fingerprint for each in (graph, *releases)]
    identity = repr(
        (version("qase-sparql"), fingerprints, settings, missing, seed, effort, dense_effort, encoder)
    ).encode()
    name = hashlib.sha256(identity + (b"" if held_out is None else held_out.tobytes())).hexdigest()[:32]
    if len(set(processes.gathered(name))) > 1:
        raise OptionError("The processes were given different data, settings or versions.")
    checkpoint = Checkpoint(Path(checkpoints, name + SUFFIX) if checkpoints else None, processes)
    if checkpoint.exists:
        progress.say("Going on from where this training was stopped.")
    run = TrainingContext(
        graph, settings, chosen_device, seed, progress, effort, processes, checkpoint, steps, encoder, dense_effort
    )
    with _torch_settings(chosen_device):
        trained = ScorerTraining(run, held_out, missing, deadline).run()
        report = less_settled(trained.model.report, trained.model.table, Entailment(graph.stated))
        model = _noted(replace(trained.model, report=report), notes, options)
        if method != "cqd-a" and processes.leads and trained.first_fold and _has_time_for_cones(model, deadline):
            if before_cones:
                before_cones(model)
            model = replace(model, cones=train_cones(run, *trained.first_fold, deadline))
    checkpoint.discard()
    return model


def _why_too_small(graph: Graph) -> str:
    """Empty if it is not."""
    if (count := int(graph.between_named(graph.stated.links).sum())) >= _FEWEST_LINKS:
        return ""
    why = f"it has {count} links between IRIs, and needs at least {_FEWEST_LINKS}"
    return f"There is too little to learn from: {why}. Nothing is predicted."


def _noted(model: Model, notes: Sequence[str], options: dict[str, Any]) -> Model:
    return replace(model, report=replace(model.report, notes=(*model.report.notes, *notes)), training_options=options)


def _efforts(graph: Graph, settings: Config, device: torch.device, core_seconds: float) -> tuple[Effort, Effort]:
    """For the search for evidence, and for the dense work."""
    if settings.effort:
        return Effort(settings.effort), Effort(settings.effort)
    return Effort.affordable(graph, core_seconds), Effort.affordable(graph, core_seconds, device.type == "cuda")


def _listed(history: object) -> list[Any]:
    """One release on its own is a list of one. A path in the form REV:PATH is read from git."""
    releases = history if isinstance(history, list | tuple) else [history]
    return [release_files(str(each)) if isinstance(each, str | os.PathLike) else each for each in releases]


def _checked_encoder(text_model: str | os.PathLike[str] | None, device: str) -> str:
    """As the model will name it. It is loaded now, so that a wrong name fails before the long work."""
    if not text_model:
        return ""
    name = str(Path(text_model).resolve() if Path(text_model).is_dir() else text_model)
    load_encoder(name, str(choose_device(device)))
    return name


@contextmanager
def _torch_settings(device: torch.device) -> Iterator[None]:
    mode = torch.get_deterministic_debug_mode()
    # Denormal numbers, which regularisation breeds, slow a CPU many times over.
    torch.set_flush_denormal(True)
    if device.type == "cpu":
        torch.set_deterministic_debug_mode("warn")  # else threads add up a lookup's gradient in any order
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_deterministic_debug_mode(mode)


def _has_time_for_cones(model: Model, deadline: Deadline) -> bool:
    return deadline.remaining >= _LEAST_SECONDS_FOR_CONES + model.embedding.entities.size / _NUMBERS_A_SECOND


def _held_out_links(graph: Graph, holdout: Sources) -> tuple[Ints, list[str]]:
    loaded = load(holdout)
    links, notes = usable_links(graph.stated, read_graph(loaded), "holdout", may_be_stored=True)
    if not len(links):
        raise OptionError("The holdout has no link between entities of the graph, with one of its predicates.")
    return links, [*loaded.notes, *notes]
