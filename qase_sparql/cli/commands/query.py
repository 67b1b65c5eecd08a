"""`qase-sparql query`."""

import sys
from typing import Annotated, Literal

from typer import Option

from qase_sparql.cli import parameters
from qase_sparql.cli.escaping import as_spreadsheet_text, escaped, escaped_in_xml
from qase_sparql.cli.terminal import note, print_table
lazy from qase_grammar.vocabulary import Vocabulary
lazy from qase_sparql.cli import wiring
lazy from qase_sparql.cli.verdict_files import VerdictsChoice
lazy from qase_sparql.engine.answering.answerer import Answerer
lazy from qase_sparql.engine.planning.options import Options
lazy from qase_sparql.engine.planning.plan import Plan
lazy from qase_sparql.engine.state.engine_state import default_prefixes
lazy from qase_sparql.store.terms import is_iri, readable

_FOR_ROWS = {
    "table": "text/tab-separated-values",
    "json": "application/sparql-results+json",
    "xml": "application/sparql-results+xml",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
}
_FOR_GRAPHS = {"table": "text/turtle", "json": "application/ld+json", "xml": "application/rdf+xml"}


def query(
    sources: parameters.OptionalSources = None,
    endpoint: parameters.Endpoint = None,
    endpoint_graph: parameters.EndpointGraphs = None,
    text: parameters.QueryText = None,
    query_file: parameters.QueryFile = None,
    model: parameters.ModelFile = None,
    output_format: Annotated[
        Literal["table", "json", "xml", "csv", "tsv"],
        Option("--format", help="A graph is written as Turtle, JSON-LD, RDF/XML or else N-Triples."),
    ] = "table",
    mode: parameters.Mode = "hybrid",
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
    merge_graphs: parameters.MergeGraphs = True,
) -> None:
    """Answer one query: stored rows, then entailed and predicted ones.

    \b
    qase-sparql query music.ttl --query 'SELECT ?who { :Some_Song :writer ?who }'
    qase-sparql query music.ttl --query-file writers.rq --min-score 0.2 --explain
    """
    endpoint = parameters.endpoint_url(endpoint, endpoint_graph)
    options = Options(mode, top_k=top_k, method=method, explain=explain).updated({"min_score": min_score})
    text = parameters.query_text(text, query_file)
    store = wiring.open_store(sources, endpoint, input_format, merge_graphs)
    # Read first, so that no model is trained for a query that is wrong or that cannot use one.
    draft = Plan(text, default_prefixes(store), Vocabulary())
    adds_rows = mode != "exact" and bool(draft.selection or draft.blocks or draft.uses_score)
    choice, is_table = VerdictsChoice(verdicts, no_verdicts), output_format == "table" and draft.form == "select"
    if adds_rows and options.may_guess:
        learning = wiring.Learning.of(history, text_model, merge_graphs)
        needs_cones = method == "qase" or "<urn:qase:method>" in draft.iris
        state = wiring.open_state(store, model, device, choice.read(sources, endpoint), learning, None, needs_cones)
    else:
        # Labels are not worth paging out the whole of another endpoint.
        needs_schema = "schema:" in text and "schema" not in draft.declared_prefixes | dict(store.prefixes)
        state = wiring.without_model(store, needs_graph=adds_rows or needs_schema or (is_table and not endpoint))
    answerer = Answerer(state)
    is_graph = draft.form in ("construct", "describe")
    media_type = _FOR_GRAPHS.get(output_format, "application/n-triples") if is_graph else _FOR_ROWS[output_format]
    answer = answerer.answer(answerer.plan(text), options, media_type)
    if is_table:
        header, *rows = (line.split("\t") for line in answer.body.decode().split("\n")[:-1])
        prefixes = state.prefixes | draft.declared_prefixes

        def shown(term: str) -> str:
            return readable(term, prefixes) + (
                f" ({label})" if is_iri(term) and (label := state.labels.beside(term)) else ""
            )

        print_table([name[1:] for name in header], (list(map(shown, row)) for row in rows))
    else:
        text = answer.body.decode().removesuffix("\n") + "\n"
        sys.stdout.buffer.write(_harmless(text, media_type).encode())
    sys.stdout.flush()
    note([*store.new_notes(), *answer.notes])


def _harmless(text: str, media_type: str) -> str:
    if media_type == "text/csv":
        return as_spreadsheet_text(text)
    return escaped_in_xml(text) if media_type.endswith("xml") else escaped(text)
