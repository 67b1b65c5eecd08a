"""`qase-sparql serve`."""

import os
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.errors import QaseError
lazy from qase_sparql.cli import backends, serving, wiring
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.engine.planning.options import Options


def serve(
    sources: parameters.OptionalSources = None,
    endpoint: parameters.Endpoint = None,
    endpoint_graph: parameters.EndpointGraphs = None,
    refresh: Annotated[
        float | None, Option(min=0.1, metavar="SECONDS", help="Read the --endpoint again, this long after each time.")
    ] = None,
    model: parameters.ModelFile = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Train a new model in the background once the data has drifted from it.")
    ] = False,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    store: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the data here. It reopens without the sources.")
    ] = None,
    allow_updates: Annotated[bool, Option("--allow-updates", help="Take updates. Needs --store.")] = False,
    allow_service: Annotated[
        list[str] | None, Option(metavar="URL", help="A URL that SERVICE and LOAD may reach.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A Host header to accept, such as a proxy's.")
    ] = None,
    cors: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="A site whose pages may read answers, or *.")
    ] = None,
    timeout: Annotated[float, Option(min=0.001, metavar="SECONDS", help="Stop a request after this long.")] = 30,
    mode: Annotated[
        parameters.ModeName | None,
        Option(help="The mode of every request to /sparql that names none. Without it, /sparql is standard SPARQL."),
    ] = None,
    min_score: parameters.MinScore = "0.5",
    top_k: parameters.TopK = 1000,
    method: parameters.Method = "auto",
    explain: parameters.Explain = False,
    verdicts: parameters.VerdictsFile = None,
    no_verdicts: parameters.NoVerdicts = False,
    history: parameters.History = None,
    text_model: parameters.TextModel = None,
    device: parameters.Device = "auto",
    input_format: parameters.InputFormat = None,
    merge_graphs: Annotated[
        bool | None,
        Option(help="Show the sources' named graphs in the default graph too. On at first; a --store remembers it."),
    ] = None,
) -> None:
    """Run a SPARQL endpoint, with a workbench at /. The answer options set its defaults.

    \b
    qase-sparql serve music.ttl
    qase-sparql serve music.ttl --store data --allow-updates
    qase-sparql serve --endpoint http://localhost:3030/music/sparql
    """
    endpoint = parameters.endpoint_url(endpoint, endpoint_graph)
    if not hasattr(os, "fork") or not all(map(_can_import, ("fcntl", "resource"))):
        raise QaseError("serve needs a system that can fork, such as Linux, macOS or WSL. Other commands work here.")
    defaults = Options(top_k=top_k, method=method, explain=explain).updated({"mode": mode, "min_score": min_score})
    data = backends.Data(sources or [], input_format, endpoint, refresh, store, allow_updates, merge_graphs)
    access = serving.Access(host, port, tuple(allow_host or ()), tuple(cors or ()), tuple(allow_service or ()))
    learning = wiring.Learning.of(history, text_model, merge_graphs is not False)
    serving.run(
        data,
        access,
        serving.Predictions(
            model, VerdictsChoice(verdicts, no_verdicts), device, learning, defaults, mode is not None, retrain
        ),
        timeout,
    )


def _can_import(module: str) -> bool:
    try:
        return bool(import_module(module))
    except ImportError:
        return False
