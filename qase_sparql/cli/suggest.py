"""`qase-sparql suggest`."""

from typing import Annotated, Literal

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.terminal import note

_ROWS_IN_A_TABLE = 50


def suggest(
    sources: parameters.Sources,
    model: parameters.ModelFile = None,
    min_score: parameters.MinScore = "0.5",
    subject: Annotated[str | None, Option(metavar="IRI", help="Only links from this entity.")] = None,
    predicate: Annotated[str | None, Option(metavar="IRI", help="Only links with this predicate.")] = None,
    value: Annotated[str | None, Option("--object", metavar="IRI", help="Only links to this entity.")] = None,
    limit: Annotated[int | None, Option(min=0, help="The most links. A table shows 50, and other formats all.")] = None,
    output_format: Annotated[Literal["table", "tsv", "csv", "nt", "ttl"], Option("--format")] = "table",
    device: parameters.Device = "auto",
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """List the links that the graph is likely to be missing, best first, with reasons.

    \b
    qase-sparql suggest music.ttl --predicate :writer
    qase-sparql suggest music.ttl --min-score 0.8 --format tsv > missing.tsv
    """
    from qase_sparql.cli import listing, wiring
    from qase_sparql.engine.options import Options
    from qase_sparql.engine.suggest import Suggestions

    lowest = Options().updated({"min_score": min_score}).min_score
    knowledge = wiring.open_knowledge(wiring.open_store(sources, merge_graphs), model, device)
    terms = [None if name is None else knowledge.iri(name) for name in (subject, predicate, value)]
    found = Suggestions(knowledge, lowest, *terms)
    limit = _ROWS_IN_A_TABLE if limit is None and output_format == "table" else limit
    listing.write(found.first(limit), output_format, knowledge.prefixes)
    if limit is not None and len(found) > limit:
        note([f"These are the best {limit:,} of {len(found):,}. --limit shows more."])
    elif not found:
        note(knowledge.model.report.notes or ["No link reaches this score. A lower --min-score shows weaker guesses."])
