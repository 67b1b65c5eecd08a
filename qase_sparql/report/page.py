"""The model's page: one HTML file with no script and no outside link."""

from collections.abc import Sequence

import jinja2

from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.report import Figures, percent
from qase_sparql.report.rules import strongest_rules
from qase_sparql.store.terms import shorten

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("qase_sparql.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def model_page(state: EngineState, tests: Sequence[Sequence[str]] = ()) -> str:
    """`tests` is a table of figures from the user's own test queries, its header first."""
    report = state.model.report
    predicates = sorted(report.predicates.items(), key=lambda item: -item[1].links)
    return TEMPLATES.get_template("model.html").render(
        report=report,
        curve=[
            (each.recall, each.precision, f"score {each.min_score:g}" * (each.min_score in (0.1, 0.5)))
            for each in report.thresholds
        ],
        bands=[(each.band_score, each.band_precision, "") for each in report.thresholds if each.band_precision],
        predicates=[_row(shorten(iri, state.prefixes), each) for iri, each in predicates],
        rules=strongest_rules(state, 15),
        tests=tests,
    )


def _row(name: str, figures: Figures) -> list[str]:
    if figures.recall is None:
        verdict = "too few links to tell"
    elif figures.precision is None:
        verdict = "looks complete" if figures.recall >= 0.5 else "hard to predict"
    else:
        verdict = "mostly right" if figures.precision >= 0.8 else "check each one"
    return [
        name,
        verdict,
        f"{figures.links:,}",
        f"{figures.predicted:,}",
        percent(figures.precision),
        percent(figures.recall),
    ]
