"""`qase-sparql suggest`, `gaps`, `duplicates` and `audit`: the commands that list links."""

from inspect import signature
from typing import Annotated, Literal

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import progress_display
from qase_sparql.errors import OptionError
lazy from qase_sparql.cli import listing, wiring
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.deadline import Deadline
lazy from qase_sparql.engine.curation.lists import listed
lazy from qase_sparql.engine.curation.wanted import Wanted
lazy from qase_sparql.engine.planning.options import Options

Subject = Annotated[str | None, Option(metavar="TERM", help="Only links from this entity: its IRI or its label.")]
Predicate = Annotated[str | None, Option(metavar="TERM", help="Only links with this predicate.")]
Object = Annotated[str | None, Option("--object", metavar="TERM", help="Only links to this entity or category.")]
Limit = Annotated[int | None, Option(min=0, help="The most links. A table shows 50, and other formats all.")]
Format = Annotated[Literal["table", "tsv", "csv", "json", "nt", "ttl", "reified", "patch"], Option("--format")]
Entailed = Annotated[bool, Option("--entailed", help="List the entailed links that are not stored. It needs no model.")]
Accepted = Annotated[bool, Option("--accepted", help="List the links that your verdicts accept, to write them back.")]
TimeLimit = Annotated[
    float | None,
    Option(min=0, metavar="SECONDS", help="Stop training, and looking for unlikely links, after this long."),
]
_OWN_OPTIONS = {"entailed": "suggest", "accepted": "suggest", "time_limit": "audit"}


def _command(
    name: Literal["suggest", "gaps", "duplicates", "audit"], default_min_score: str, help_text: str
) -> parameters.Command:
    def command(
        sources: parameters.OptionalSources = None,
        endpoint: parameters.Endpoint = None,
        endpoint_graph: parameters.EndpointGraphs = None,
        model: parameters.ModelFile = None,
        entailed: Entailed = False,
        accepted: Accepted = False,
        min_score: parameters.MinScore = default_min_score,
        subject: Subject = None,
        predicate: Predicate = None,
        value: Object = None,
        within: parameters.Within = None,
        limit: Limit = None,
        output_format: Format = "table",
        time_limit: TimeLimit = None,
        verdicts: parameters.VerdictsFile = None,
        no_verdicts: parameters.NoVerdicts = False,
        history: parameters.History = None,
        text_model: parameters.TextModel = None,
        device: parameters.Device = "auto",
        input_format: parameters.InputFormat = None,
        merge_graphs: parameters.MergeGraphs = True,
    ) -> None:
        endpoint = parameters.endpoint_url(endpoint, endpoint_graph)
        lowest, deadline = Options().updated({"min_score": min_score}).min_score, Deadline(time_limit)
        if entailed and accepted:
            raise OptionError("Give either --entailed or --accepted.")
        choice = VerdictsChoice(verdicts, no_verdicts)
        if accepted and not ((path := choice.file(sources, endpoint)) and (verdicts or path.exists())):
            raise OptionError(
                "--accepted needs verdicts. Give some in the workbench of `serve`, or name a --verdicts file."
            )
        if output_format == "patch" and not (entailed or accepted):
            raise OptionError("--format patch stores links as facts, so it needs `suggest --entailed` or `--accepted`.")
        store = wiring.open_store(sources, endpoint, input_format, merge_graphs)
        judged = {} if entailed else choice.read(sources, endpoint)
        if entailed or accepted or name == "duplicates":
            state = wiring.without_model(store, judged)
        else:
            learning = wiring.Learning.of(history, text_model, merge_graphs)
            state = wiring.open_state(store, model, device, judged, learning, deadline, needs_cones=False)
        wanted = Wanted(subject, predicate, value, within or ())
        with progress_display(name == "audit") as progress:
            found = listed(
                state,
                "entailed" if entailed else "accepted" if accepted else name,
                wanted,
                lowest,
                deadline,
                progress.stage,
            )
        listing.write(found, limit, output_format, state)

    whole = signature(command)
    own = [each for each in whole.parameters.values() if _OWN_OPTIONS.get(each.name, name) == name]
    vars(command)["__signature__"] = whole.replace(parameters=own)
    command.__name__, command.__doc__ = name, help_text
    return command


suggest = _command(
    "suggest",
    "0.5",
    """List the links that the graph is likely to be missing, best first, with reasons.

    \b
    qase-sparql suggest music.ttl --predicate :writer
    qase-sparql suggest music.ttl --min-score 0.8 --format tsv > missing.tsv
    qase-sparql suggest thesaurus.ttl --entailed --predicate skos:narrower --format patch
    """,
)
gaps = _command(
    "gaps",
    "0",
    """List the entities that lack a predicate which their kind nearly always has, with the guesses worth reading.

    \b
    qase-sparql gaps music.ttl --predicate :writer
    """,
)
duplicates = _command(
    "duplicates",
    "0.1",
    """List the entities that are probably one thing under two IRIs, with what agrees and what differs.

    \b
    qase-sparql duplicates music.ttl --limit 20
    """,
)
audit = _command(
    "audit",
    "0",
    """List the stored triples that contradict each other, and then the links that look wrong.

    \b
    qase-sparql audit music.ttl --limit 20
    """,
)
