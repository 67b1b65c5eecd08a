"""`qase-sparql train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import progress_display, say
from qase_sparql.deadline import Deadline
lazy from qase_sparql.cli import wiring
lazy from qase_sparql.cli.summary import print_summary
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.engine.state.engine_state import EngineState, default_prefixes
lazy from qase_sparql.graph.labels import Labels, user_languages
lazy from qase_sparql.models.compute.memory import give_memory_back
lazy from qase_sparql.models.verdicts.lines import teaching_lines
lazy from qase_sparql.store.sources import load
lazy from qase_trainer import training
lazy from qase_trainer.runtime.processes import joined_processes

_SECONDS_TO_SAVE_AND_EXIT = 1
_ENTITIES_SAVED_A_SECOND = 50_000


def train(
    sources: parameters.OptionalSources = None,
    endpoint: parameters.Endpoint = None,
    endpoint_graph: parameters.EndpointGraphs = None,
    output: Annotated[Path | None, Option(help="The model file. Without it, the model goes to the cache.")] = None,
    method: parameters.TrainedMethods = "all",
    holdout: Annotated[Path | None, Option(help="Links to calibrate on, to which nothing else is fitted.")] = None,
    missing: Annotated[
        float | None, Option(metavar="SHARE", help="The share of true links that the graph lacks, if known.")
    ] = None,
    time_limit: Annotated[float | None, Option(min=0, metavar="SECONDS", help="Finish within this time.")] = None,
    seed: parameters.Seed = 0,
    verdicts: parameters.VerdictsFile = None,
    no_verdicts: parameters.NoVerdicts = False,
    history: parameters.History = None,
    text_model: parameters.TextModel = None,
    device: parameters.Device = "auto",
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    input_format: parameters.InputFormat = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Learn which links a graph is missing. If it is stopped, the same command goes on from there.

    \b
    qase-sparql train music.ttl --output music.qase
    torchrun --nproc-per-node 4 -m qase_sparql train large.nt --output large.qase
    """
    endpoint = parameters.endpoint_url(endpoint, endpoint_graph)
    deadline = Deadline(time_limit)
    if output:
        parameters.check_output(output)
    else:
        wiring.check_cache()
    judged = VerdictsChoice(verdicts, no_verdicts).read(sources, endpoint)
    learning = wiring.Learning.of(history, text_model, merge_graphs)
    store = wiring.open_store(sources, endpoint, input_format, merge_graphs)
    graph = wiring.graph_of(store)
    prefixes = default_prefixes(store, graph)
    del store  # on a large graph it holds gigabytes
    give_memory_back()
    to_save = _SECONDS_TO_SAVE_AND_EXIT + graph.entity_count / _ENTITIES_SAVED_A_SECOND
    with joined_processes(device) as processes, progress_display(processes.leads) as progress:
        model = training.train(
            graph,
            method=method,
            holdout=holdout,
            history=learning.history,
            text_model=text_model,
            missing=missing,
            time_limit=None if time_limit is None else max(deadline.remaining - to_save, 0),
            seed=seed,
            device=device,
            config=config,
            progress=progress,
            checkpoints=wiring.cache_folder(),
            processes=processes,
        )
    if not processes.leads:
        return
    # Other commands find a cached model with the same history and text model, and also with none.
    paths = [output] if output else [wiring.cache_file(graph, key) for key in dict.fromkeys(["", learning.key])]
    # A cached model serves any copy of this data, and --no-verdicts too. Each command teaches it the verdicts it reads.
    for path in paths:
        replace(model, verdicts=teaching_lines(judged) if output else ()).save(path)
    if judged:
        model = EngineState(load([]), graph, model, verdicts=judged).model
    print_summary(model.report, Labels(graph, prefixes, user_languages()))
    say(f"The model is in {paths[0]}.")
