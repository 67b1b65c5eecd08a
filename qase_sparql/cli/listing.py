"""Suggested links in each format."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping

from qase_sparql.cli.escaping import escaped, harmless
from qase_sparql.cli.terminal import note, print_table
from qase_sparql.engine.curation.suggest import LinkList, Suggestion, as_statements
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import decimal
from qase_sparql.store.terms import shorten

_HEADER = ("subject", "predicate", "object", "score", "reason", "stored_values")
_ROWS_IN_A_TABLE = 50
_MOST_VALUES = 10


def write(found: LinkList, limit: int | None, output_format: str, state: EngineState, is_stored: bool) -> None:
    limit = _ROWS_IN_A_TABLE if limit is None and output_format == "table" else limit
    _write(found.first(limit), output_format, state.prefixes, "stored" if is_stored else "predicted")
    sys.stdout.flush()
    if limit is not None and len(found) > limit:
        note([f"These are the first {limit:,} of {len(found):,}. --limit shows more."])
    elif not found:
        note(["No link looks wrong."] if is_stored else state.model.report.notes or ["No link reaches this score."])


def _write(suggestions: Iterable[Suggestion], output_format: str, prefixes: Mapping[str, str], status: str) -> None:
    if output_format == "table":
        print_table(
            ["score", "subject", "predicate", "object", "already has", "reason"], _table_rows(suggestions, prefixes)
        )
    elif output_format == "tsv":
        sys.stdout.writelines(escaped("\t".join(row)) + "\n" for row in _data_rows(suggestions))
    elif output_format == "csv":
        csv.writer(sys.stdout).writerows(map(escaped, row) for row in _data_rows(suggestions))
    elif output_format == "nt":
        for each in suggestions:
            print(escaped(f"{each.subject} {each.predicate} {each.object} . # {status}, score {decimal(each.score)}"))
    else:
        sys.stdout.writelines(map(escaped, as_statements(suggestions)))


def _listed(terms: list[str], most: int) -> str:
    return " ".join(terms[:most]) + f" and {len(terms) - most} more" * (len(terms) > most)


def _table_rows(suggestions: Iterable[Suggestion], prefixes: Mapping[str, str]) -> Iterator[list[str]]:
    for each in suggestions:
        link = [shorten(term, prefixes) for term in (each.subject, each.predicate, each.object)]
        yield [
            f"{each.score:.2f}",
            *link,
            _listed([shorten(term, prefixes) for term in each.stored_values], 2),
            each.reason,
        ]


def _data_rows(suggestions: Iterable[Suggestion]) -> Iterator[Iterable[str]]:
    """No cell can start a spreadsheet formula: each starts with a bracket, a digit or our own words."""
    yield _HEADER
    for each in suggestions:
        values = _listed(list(each.stored_values), _MOST_VALUES)
        yield each.subject, each.predicate, each.object, decimal(each.score), harmless(each.reason), values
