"""What to expect of a model, in plain words."""

import sys
from collections.abc import Mapping

from qase_sparql.cli.terminal import note, print_table, say
from qase_sparql.models.report import Report
from qase_sparql.store.terms import COMMON_PREFIXES, shorten


def print_summary(report: Report, prefixes: Mapping[str, str]) -> None:
    note(report.notes)
    overall = report.overall
    if report.missing_share is None:
        return
    say(f"The model predicts {overall.predicted:,} missing links at the default score of 0.5.")
    if overall.precision is not None:
        say(f"Expected precision: about {overall.precision:.0%} of them are true.")
    if overall.recall is not None:
        say(f"Expected recall: it found {overall.recall:.0%} of {overall.held_out:,} links hidden to test it.")
    say(f"These figures assume that {report.missing_share:.1%} of the true links are missing, at random.", "")
    known = COMMON_PREFIXES | dict(prefixes)
    rows = (
        [shorten(iri, known), f"{each.links:,}", f"{each.predicted:,}", _percent(each.precision), _percent(each.recall)]
        for iri, each in sorted(report.predicates.items(), key=lambda item: -item[1].links)
    )
    print_table(["predicate", "stored", "predicted", "precision", "recall"], rows, sys.stderr)
    say("")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
