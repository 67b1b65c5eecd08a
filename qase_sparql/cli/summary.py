"""What to expect of a model, in plain words."""

import sys

from qase_sparql.cli.terminal import note, print_table
from qase_sparql.graph.labels import Labels
from qase_sparql.models.report import Report, percent


def print_summary(report: Report, labels: Labels, as_result: bool = False) -> None:
    note(report.notes)
    if report.missing_share is None:
        return
    file = sys.stdout if as_result else sys.stderr
    print(*report.in_words(), "", sep="\n", file=file)
    header, rows = ["predicate", "stored", "predicted", "precision", "recall"], []
    for iri, each in sorted(report.predicates.items(), key=lambda item: -item[1].links):
        rows.append(
            [labels.say(iri), f"{each.links:,}", f"{each.predicted:,}", percent(each.precision), percent(each.recall)]
        )
        if report.judgements:
            rows[-1].append(str(report.judgements.get(iri, "-")))
    print_table(header + ["you accepted"] * bool(report.judgements), rows, file)
    print(file=file)
