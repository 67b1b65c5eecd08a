"""`qase-sparql check`."""

from enum import StrEnum
from typing import Annotated, Literal

from typer import Exit, Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import note, print_table, say, working
from qase_sparql.errors import QaseError
lazy from qase_sparql.cli import check_text, listing, wiring
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.engine.answering.live import LiveState
lazy from qase_sparql.engine.curation.check import Check
lazy from qase_sparql.store.sources import load
lazy from qase_sparql.store.sources.git import release_files

_HAS_FINDINGS, _ERROR = 1, 2


class FailingKind(StrEnum):
    """The kinds of finding that can fail a check."""

    contradiction = "contradiction"
    duplicate = "duplicate"
    missing = "missing"


def check(
    sources: parameters.Sources,
    against: Annotated[
        list[str], Option(metavar="OLD", help="The graph before the change: a file, a folder, or REV:PATH in git.")
    ],
    fail_on: Annotated[list[FailingKind] | None, Option(help="Exit with 1 if there is a finding of this kind.")] = None,
    output_format: Annotated[Literal["table", "json", "markdown"], Option("--format")] = "table",
    within: parameters.Within = None,
    model: parameters.ModelFile = None,
    verdicts: parameters.NamedVerdictsFile = None,
    no_verdicts: parameters.NoVerdicts = False,
    history: parameters.History = None,
    text_model: parameters.TextModel = None,
    device: parameters.Device = "auto",
    input_format: parameters.InputFormat = None,
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Show what a change brings: where its new entities belong, what they duplicate, and what it contradicts.

    \b
    qase-sparql check thesaurus.ttl --against HEAD:thesaurus.ttl
    qase-sparql check thesaurus.ttl --against main:thesaurus.ttl --fail-on contradiction --format markdown
    """
    try:
        judged = VerdictsChoice(verdicts, no_verdicts).read()
        store = wiring.open_files(sources, input_format, merge_graphs)
        with working("Loading the earlier graph"):
            old_store = load([file for each in against for file in release_files(each, input_format)], merge_graphs)
        old_graph, graph = wiring.graph_of(old_store), wiring.graph_of(store)
        learning = wiring.Learning.of(history, text_model, merge_graphs)
        trained = wiring.model_for(old_store, old_graph, model, device, learning, needs_cones=False)
        with working("Checking the change"):
            live = LiveState(old_store, old_graph, trained, {}, device)
            old = live.answerer.state
            live.replace_data(store, graph)
            state = live.answerer.state.with_verdicts(judged)
            found = Check(old, state, within or ())
    except QaseError as error:
        say(f"Error: {error}")
        raise Exit(_ERROR) from None
    findings = list(found)
    if output_format == "json":
        listing.print_json({"findings": [each.as_record(state.labels) for each in findings]})
    elif output_format == "markdown":
        print(check_text.markdown(findings, found.new_entities, state.labels), end="")
    elif findings:
        print_table(
            ["kind", *listing.TABLE_HEADER], ([each.kind, *listing.table_row(each, state.labels)] for each in findings)
        )
    note([*state.model.report.notes, check_text.summary(findings, found.new_entities)])
    if {each.kind for each in findings}.intersection(fail_on or ()):
        raise Exit(_HAS_FINDINGS)
