"""A list of links in each format."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping

from qase_sparql.cli.escaping import escaped, harmless
from qase_sparql.cli.terminal import note, print_table
from qase_sparql.engine.curation.link_list import LinkList, Suggestion
from qase_sparql.engine.curation.triples import as_statements, as_triples, as_update
from qase_sparql.engine.state.scores import decimal
from qase_sparql.store.terms import shorten

_HEADER = ("subject", "predicate", "object", "score", "reason", "stored_values", "form", "kind")
_AS_RDF = {"nt": as_triples, "ttl": as_statements, "patch": as_update}
_ROWS_IN_A_TABLE = 50
_MOST_VALUES = 10


def write(found: LinkList, limit: int | None, output_format: str, prefixes: Mapping[str, str]) -> None:
    limit = _ROWS_IN_A_TABLE if limit is None and output_format == "table" else limit
    _write(found.first(limit), output_format, prefixes)
    sys.stdout.flush()
    note(found.notes)
    if limit is not None and len(found) > limit:
        note([f"These are the first {limit:,} of {len(found):,}. --limit shows more."])
    elif not found:
        note([found.if_empty])


def _write(suggestions: Iterable[Suggestion], output_format: str, prefixes: Mapping[str, str]) -> None:
    if output_format == "table":
        print_table(
            ["score", "subject", "predicate", "object", "already has", "reason"], _table_rows(suggestions, prefixes)
        )
    elif output_format == "tsv":
        sys.stdout.writelines(escaped("\t".join(row)) + "\n" for row in _data_rows(suggestions))
    elif output_format == "csv":
        csv.writer(sys.stdout).writerows(map(escaped, row) for row in _data_rows(suggestions))
    else:
        sys.stdout.writelines(map(escaped, _AS_RDF[output_format](suggestions)))


def _listed(terms: list[str], most: int) -> str:
    return " ".join(terms[:most]) + f" and {len(terms) - most} more" * (len(terms) > most)


def _table_rows(suggestions: Iterable[Suggestion], prefixes: Mapping[str, str]) -> Iterator[list[str]]:
    for each in suggestions:
        link = [shorten(term, prefixes) for term in (each.subject, each.predicate_with_form, each.object)]
        yield [
            f"{each.score:.2f}" if each.object else "",
            *link,
            _listed([shorten(term, prefixes) for term in each.stored_values], 2),
            each.reason,
        ]


def _data_rows(suggestions: Iterable[Suggestion]) -> Iterator[Iterable[str]]:
    """No cell can start a spreadsheet formula: each starts with a bracket, a quote, a digit or our own words."""
    yield _HEADER
    for each in suggestions:
        values = _listed(list(each.stored_values), _MOST_VALUES)
        link = each.subject, each.predicate, each.object
        yield *link, decimal(each.score), harmless(each.reason), values, each.form, each.kind
