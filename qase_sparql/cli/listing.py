"""A list of links in each format."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence

from qase_sparql.cli.escaping import escaped, harmless
from qase_sparql.cli.terminal import note, print_table
from qase_sparql.engine.curation.link_list import LinkList, Suggestion
from qase_sparql.engine.curation.triples import as_reified, as_statements, as_triples, as_turtle, as_update
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import decimal
from qase_sparql.graph.labels import Labels

TABLE_HEADER = ("score", "subject", "predicate", "object", "already has", "reason")
_HEADER = ("subject", "predicate", "object", "score", "reason", "stored_values", "form", "kind")
_AS_RDF = {"nt": as_triples, "ttl": as_statements, "reified": as_reified, "patch": as_update}
_ROWS_IN_A_TABLE = 50
_MOST_VALUES = 10


def write(found: LinkList, limit: int | None, output_format: str, state: EngineState) -> None:
    limit = _ROWS_IN_A_TABLE if limit is None and output_format == "table" else limit
    if output_format == "ttl" and found.kind == "accepted":
        sys.stdout.writelines(map(escaped, as_turtle(found.first(limit), state.prefixes)))
    else:
        _write(found.first(limit), output_format, state.labels)
    sys.stdout.flush()
    note(found.notes)
    if limit is not None and len(found) > limit:
        note([f"These are the first {limit:,} of {len(found):,}. --limit shows more."])
    elif not found:
        note([found.if_empty])


def _write(suggestions: Iterable[Suggestion], output_format: str, labels: Labels) -> None:
    if output_format == "table":
        print_table(TABLE_HEADER, (table_row(each, labels) for each in suggestions))
    elif output_format == "json":
        print_json([each.as_record(labels) for each in suggestions])
    elif output_format == "tsv":
        sys.stdout.writelines(escaped("\t".join(row)) + "\n" for row in _data_rows(suggestions))
    elif output_format == "csv":
        csv.writer(sys.stdout).writerows(map(escaped, row) for row in _data_rows(suggestions))
    else:
        sys.stdout.writelines(map(escaped, _AS_RDF[output_format](suggestions)))


def _listed(first: Sequence[str], total: int) -> str:
    return " ".join(first) + f" and {total - len(first)} more" * (total > len(first))


def print_json(data: object) -> None:
    print(escaped(json.dumps(data, indent=2, ensure_ascii=False)))


def table_row(link: Suggestion, labels: Labels) -> list[str]:
    terms = [_said(term, labels) for term in (link.subject, link.predicate_with_form, link.object)]
    has = _listed([_said(term, labels) for term in link.stored_values[:2]], len(link.stored_values))
    return [f"{link.score:.2f}" if link.object else "", *terms, has, link.reason]


def _said(term: str, labels: Labels) -> str:
    return labels.say(term) if term.startswith("<") else term


def _data_rows(suggestions: Iterable[Suggestion]) -> Iterator[Iterable[str]]:
    """No cell can start a spreadsheet formula: each starts with a bracket, a quote, a digit or our own words."""
    yield _HEADER
    for each in suggestions:
        values = _listed(each.stored_values[:_MOST_VALUES], len(each.stored_values))
        link = each.subject, each.predicate, each.object
        yield *link, decimal(each.score), harmless(each.reason), values, each.form, each.kind
