"""`qase-sparql serve`."""

import contextlib
from functools import partial
from typing import Annotated

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import note, say


def serve(
    sources: parameters.Sources,
    model: parameters.ModelFile = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    timeout: Annotated[float, Option(min=0.001, metavar="SECONDS", help="Stop a query after this long.")] = 30,
    mode: parameters.Mode = "hybrid",
    min_score: parameters.MinScore = "0.5",
    top_k: parameters.TopK = 1000,
    method: parameters.Method = "auto",
    explain: parameters.Explain = False,
    verdicts: parameters.VerdictsFile = None,
    device: parameters.Device = "auto",
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Run a SPARQL endpoint. The answer options set its defaults.

    \b
    qase-sparql serve music.ttl
    curl localhost:8000/sparql --data-urlencode 'query=SELECT ?who { :Some_Song :writer ?who }'
    """
    from qase_sparql.cli import wiring
    from qase_sparql.engine.answerer import Answerer
    from qase_sparql.engine.options import Options
    from qase_sparql.server.app import CONCURRENT_QUERIES, ServerSettings, create_app
    from qase_sparql.server.run import Listener
    from qase_sparql.store.sources import load
    from qase_sparql.store.workers import WorkerStore

    defaults = Options(mode, top_k=top_k, method=method, explain=explain).updated({"min_score": min_score})
    listener = Listener(host, port)
    with contextlib.closing(WorkerStore(partial(load, sources, merge_graphs), CONCURRENT_QUERIES)) as store:
        note(store.notes)
        answerer = Answerer(wiring.open_knowledge(store, model, device, verdicts))
        answerer.plan("ASK {}")  # builds the parser before the first request has to
        app = create_app(answerer, ServerSettings(defaults, timeout, listener.allowed_hosts))
        listener.start()
        say(f"Serving at {listener.url}/sparql, and without predictions at {listener.url}/sparql/exact")
        listener.serve(app, drain_seconds=timeout)
