"""`qase-sparql explain`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from qase_sparql.cli import parameters
from qase_sparql.cli.escaping import harmless
lazy from qase_grammar.vocabulary import Vocabulary
lazy from qase_sparql.cli import wiring
lazy from qase_sparql.engine.answering.outline import Outline
lazy from qase_sparql.engine.planning.plan import Plan


def explain(
    sources: Annotated[
        list[Path] | None, Argument(metavar="SOURCE", help="Without them, every predicate is taken to link entities.")
    ] = None,
    text: parameters.QueryText = None,
    query_file: parameters.QueryFile = None,
    output_format: Annotated[Literal["text", "dot", "json"], Option("--format")] = "text",
    input_format: parameters.InputFormat = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Show a query's CNF computation graph: which patterns are predicted, and which are exact.

    \b
    qase-sparql explain music.ttl --query-file writers.rq
    qase-sparql explain --query-file writers.rq --format dot | dot -Tsvg > writers.svg
    """
    text = parameters.query_text(text, query_file)
    state = wiring.without_model(wiring.open_files(sources or [], input_format, merge_graphs))
    outline = Outline(Plan(text, state.prefixes, state.vocabulary if sources else Vocabulary()), state.prefixes)
    if output_format == "json":
        print(json.dumps(outline.as_data(), indent=2))
    else:
        print(*map(harmless, outline.as_lines() if output_format == "text" else outline.as_dot().split("\n")), sep="\n")
