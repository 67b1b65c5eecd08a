"""`qase-sparql serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qase_sparql.cli import parameters


def serve(
    sources: parameters.OptionalSources = None,
    endpoint: parameters.Endpoint = None,
    model: parameters.ModelFile = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    store: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the data here. It reopens without the sources.")
    ] = None,
    allow_updates: Annotated[bool, Option("--allow-updates", help="Take SPARQL updates. Needs --store.")] = False,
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
    mode: parameters.Mode = "hybrid",
    min_score: parameters.MinScore = "0.5",
    top_k: parameters.TopK = 1000,
    method: parameters.Method = "auto",
    explain: parameters.Explain = False,
    verdicts: parameters.VerdictsFile = None,
    device: parameters.Device = "auto",
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Run a SPARQL endpoint, with a workbench at /. The answer options set its defaults.

    \b
    qase-sparql serve music.ttl
    qase-sparql serve music.ttl --store data --allow-updates
    qase-sparql serve --endpoint http://localhost:3030/music/sparql
    """
    from qase_sparql.cli import serving
    from qase_sparql.engine.options import Options

    defaults = Options(mode, top_k=top_k, method=method, explain=explain).updated({"min_score": min_score})
    data = serving.Data(sources or [], endpoint, store, allow_updates, merge_graphs)
    access = serving.Access(host, port, tuple(allow_host or ()), tuple(cors or ()), tuple(allow_service or ()))
    serving.run(data, access, serving.Predictions(model, verdicts, device, defaults), timeout)
