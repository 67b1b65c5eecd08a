"""`qase-sparql evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import note, print_table, progress_display
from qase_sparql.errors import OptionError
lazy from qase_sparql.cli import wiring
lazy from qase_sparql.cli.summary import print_summary
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.engine.planning.options import Options
lazy from qase_sparql.output import write_atomically
lazy from qase_sparql.report.page import model_page
lazy from qase_trainer.evaluation import queries as test_queries
lazy from qase_trainer.evaluation.cases import read_cases, sample_cases, usable_links


def evaluate(
    sources: parameters.OptionalSources = None,
    endpoint: parameters.Endpoint = None,
    endpoint_graph: parameters.EndpointGraphs = None,
    model: parameters.ModelFile = None,
    test: Annotated[
        Path | None, Option(help="True links that the sources lack. Queries are sampled around them.")
    ] = None,
    queries: Annotated[
        Path | None, Option(help='JSON Lines, each {"shape", "sparql", "hard": [missing answers]}.')
    ] = None,
    samples: Annotated[int, Option(min=1, help="With --test, the most queries of each shape.")] = 200,
    output_format: Annotated[Literal["table", "json"], Option("--format")] = "table",
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page on the model.")] = None,
    min_score: parameters.MinScore = "0.5",
    method: parameters.Method = "auto",
    verdicts: parameters.NamedVerdictsFile = None,
    no_verdicts: parameters.NoVerdicts = False,
    history: parameters.History = None,
    text_model: parameters.TextModel = None,
    device: parameters.Device = "auto",
    input_format: parameters.InputFormat = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Measure a model on your own test links or queries. With neither, show its validation figures.

    \b
    qase-sparql evaluate train.ttl --model music.qase --test test.ttl
    """
    endpoint = parameters.endpoint_url(endpoint, endpoint_graph)
    options = Options(method=method).updated({"min_score": min_score})
    if report:
        parameters.check_output(report)
    cases = read_cases(queries) if queries else []
    test_graph = test and wiring.graph_of(wiring.open_files([test], None, merge_graphs))
    state = wiring.open_state(
        wiring.open_store(sources, endpoint, input_format, merge_graphs),
        model,
        device,
        VerdictsChoice(verdicts, no_verdicts).read(),
        wiring.Learning.of(history, text_model, merge_graphs),
    )
    if test_graph:
        links, notes = usable_links(state.graph, test_graph, "test", may_be_stored=False)
        note(notes)
        if not len(links):
            raise OptionError(f"{test}: it has no link that the sources lack, between entities that they have.")
        cases += sample_cases(state.graph, links, samples)
    result, table = None, []
    if cases:
        with progress_display() as progress:
            result = test_queries.evaluate(
                state, cases, options, progress.stage("Answering the test queries", len(cases))
            )
        rows = result.shapes | {"macro": result.macro, "micro": result.micro}
        table = [["shape", *result.macro]]
        table += [[shape, *(f"{round(value, 3):g}" for value in own.values())] for shape, own in rows.items()]
    if report:
        write_atomically(report, model_page(state, table).encode())
    if output_format == "json":
        print(json.dumps(asdict(result or state.model.report), indent=2))
    elif result:
        print_table(table[0], table[1:])
        print("", *(f"{name}: {value:.4g}" for name, value in result.model.items()), sep="\n")
    else:
        print_summary(state.model.report, state.labels, as_result=True)
