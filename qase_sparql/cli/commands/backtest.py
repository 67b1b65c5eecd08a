"""`qase-sparql backtest`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from qase_sparql.cli import parameters
from qase_sparql.cli.escaping import harmless
from qase_sparql.cli.terminal import note, print_table, progress_display, working
lazy from qase_sparql.cli import backtest_text, wiring
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.engine.state.engine_state import EngineState
lazy from qase_sparql.output import write_atomically
lazy from qase_sparql.report.page import TEMPLATES
lazy from qase_sparql.store.sources import load
lazy from qase_sparql.store.sources.git import release_files
lazy from qase_trainer import train
lazy from qase_trainer.evaluation import backtest as testing

_RELEASE = "A file or folder, or REV:PATH in git."


def backtest(
    old: Annotated[str, Argument(metavar="OLD", help=f"The release to learn from. {_RELEASE}")],
    new: Annotated[str, Argument(metavar="NEW", help=f"The release whose links are looked for. {_RELEASE}")],
    history: parameters.History = None,
    text_model: parameters.TextModel = None,
    output_format: Annotated[Literal["table", "json"], Option("--format")] = "table",
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write the result as a page.")] = None,
    seed: parameters.Seed = 0,
    verdicts: parameters.NamedVerdictsFile = None,
    no_verdicts: parameters.NoVerdicts = False,
    device: parameters.Device = "auto",
    input_format: parameters.InputFormat = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Show what would have been found of the links that your last release added.

    \b
    qase-sparql backtest v1.0:thesaurus.ttl thesaurus.ttl
    qase-sparql backtest 2025.ttl 2026.ttl --history 2024.ttl --report backtest.html
    """
    if report:
        parameters.check_output(report)
    judged = VerdictsChoice(verdicts, no_verdicts).read()
    with working("Loading the data"):
        store, later = (load(release_files(each, input_format), merge_graphs) for each in (old, new))
    note(dict.fromkeys([*store.notes, *later.notes]))
    learning = wiring.Learning.of(history, text_model, merge_graphs)
    newcomers = testing.add_newcomers(store, wiring.graph_of(store), later)
    graph = wiring.graph_of(store)
    with progress_display() as progress:
        model = train(
            graph,
            method="cqd-a",
            history=learning.history,
            text_model=text_model,
            seed=seed,
            device=device,
            progress=progress,
        )
        state = EngineState(store, graph, model, device, judged)
        result = testing.backtest(state, newcomers, wiring.graph_of(later), progress)
    note(model.report.notes)
    sections = backtest_text.sections(result, state.labels.say)
    if report:
        write_atomically(report, TEMPLATES.get_template("backtest.html").render(sections=sections).encode())
    if output_format == "json":
        print(json.dumps(asdict(result), indent=2))
        return
    for section in sections:
        print(*map(harmless, (section.title, *section.lines)), sep="\n")
        if section.table:
            print_table(section.table[0], section.table[1:])
        print()
