"""What to expect of a model, in plain words."""

import sys
from collections.abc import Mapping

from qase_sparql.cli.terminal import note, print_table
from qase_sparql.models.report import Report, percent
from qase_sparql.store.terms import COMMON_PREFIXES, shorten


def print_summary(report: Report, prefixes: Mapping[str, str], as_result: bool = False) -> None:
    note(report.notes)
    if report.missing_share is None:
        return
    file = sys.stdout if as_result else sys.stderr
    print(*report.in_words(), "", sep="\n", file=file)
    known = COMMON_PREFIXES | dict(prefixes)
    header, rows = ["predicate", "stored", "predicted", "precision", "recall"], []
    for iri, each in sorted(report.predicates.items(), key=lambda item: -item[1].links):
        rows.append(
            [
                shorten(iri, known),
                f"{each.links:,}",
                f"{each.predicted:,}",
                percent(each.precision),
                percent(each.recall),
            ]
        )
        if report.judgements:
            own = report.judgements.get(iri)
            rows[-1].append(f"{own.accepted / own.judged:.0%} of {own.judged}" if own else "-")
    print_table(header + ["you accepted"] * bool(report.judgements), rows, file)
    print(file=file)
