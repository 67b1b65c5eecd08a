"""`qase-sparql suggest`, `gaps` and `audit`: the commands that list links."""

from typing import Annotated, Literal

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import progress_display

Subject = Annotated[str | None, Option(metavar="IRI", help="Only links from this entity.")]
Predicate = Annotated[str | None, Option(metavar="IRI", help="Only links with this predicate.")]
Object = Annotated[str | None, Option("--object", metavar="IRI", help="Only links to this entity.")]
Limit = Annotated[int | None, Option(min=0, help="The most links. A table shows 50, and other formats all.")]
Format = Annotated[Literal["table", "tsv", "csv", "nt", "ttl"], Option("--format")]


def _command(name: Literal["suggest", "gaps", "audit"], default_min_score: str, help_text: str) -> parameters.Command:
    def command(
        sources: parameters.OptionalSources = None,
        endpoint: parameters.Endpoint = None,
        model: parameters.ModelFile = None,
        min_score: parameters.MinScore = default_min_score,
        subject: Subject = None,
        predicate: Predicate = None,
        value: Object = None,
        limit: Limit = None,
        output_format: Format = "table",
        verdicts: parameters.VerdictsFile = None,
        history: parameters.History = None,
        text_model: parameters.TextModel = None,
        device: parameters.Device = "auto",
        input_format: parameters.InputFormat = None,
        merge_graphs: parameters.MergeGraphs = True,
    ) -> None:
        from qase_sparql.cli import listing, wiring
        from qase_sparql.engine.curation.suggest import predicted_links
        from qase_sparql.engine.planning.options import Options

        lowest = Options().updated({"min_score": min_score}).min_score
        store = wiring.open_store(sources, endpoint, input_format, merge_graphs)
        state = (
            wiring.open_state(store, model, device, verdicts, wiring.Learning.of(history, text_model, merge_graphs))
            if model or name != "audit"
            else wiring.without_model(store)
        )
        pattern = state.link_pattern(*(term and state.iri(term) for term in (subject, predicate, value)))
        if name == "audit":
            from qase_sparql.models.refresh.verdicts import numbered, read_verdicts

            with progress_display() as progress:
                from qase_trainer.audit import Audit

                audit = Audit(state, device, progress)
            judged, accepted = numbered(read_verdicts(verdicts) if verdicts else {}, state.graph)
            found = audit.without(judged[accepted])
        elif name == "gaps":
            from qase_sparql.engine.curation.gaps import Gaps

            found = Gaps(state)
        else:
            found = predicted_links(state)
        listing.write(found.matching(pattern, lowest), limit, output_format, state, is_stored=name == "audit")

    command.__name__, command.__doc__ = name, help_text
    return command


suggest = _command(
    "suggest",
    "0.5",
    """List the links that the graph is likely to be missing, best first, with reasons.

    \b
    qase-sparql suggest music.ttl --predicate :writer
    qase-sparql suggest music.ttl --min-score 0.8 --format tsv > missing.tsv
    """,
)
gaps = _command(
    "gaps",
    "0",
    """List the entities that lack a predicate which their kind nearly always has, with the best guesses.

    \b
    qase-sparql gaps music.ttl --predicate :writer
    """,
)
audit = _command(
    "audit",
    "0",
    """List the stored links that look wrong, least likely first. This trains, so it takes a while.

    \b
    qase-sparql audit music.ttl --limit 20
    """,
)
