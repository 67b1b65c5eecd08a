"""The model's page: one HTML file with no script and no outside link."""

from collections.abc import Sequence

import jinja2

from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.report import Figures, Judgement, Report, open_guesses, percent
from qase_sparql.report.rules import strongest_rules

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
    scores = open_guesses(
        state.model.table, state.entailment, min((each.min_score for each in report.thresholds), default=1)
    ).scores
    # The curve has the precision that the text gives. A model from an earlier version has 1 for a band with no measure.
    curve = [
        (each.recall, float(own.mean()), f"score {each.min_score:g}" * (each.min_score in (0.1, 0.5)))
        for each in report.thresholds
        if len(own := scores[scores >= each.min_score])
    ]
    bands = [
        (each.band_score, each.band_precision, "") for each in report.thresholds if 0 < (each.band_precision or 0) < 1
    ]
    return TEMPLATES.get_template("model.html").render(
        report=report,
        curve=curve,
        bands=bands * report.shows_random_loss,
        header=[
            "predicate",
            "verdict",
            "stored",
            "predicted",
            "precision",
            "recall",
            *["you accepted"] * bool(report.judgements),
        ],
        predicates=[_row(state.labels.say(iri), each, report, report.judgements.get(iri)) for iri, each in predicates],
        rules=list(strongest_rules(state, 15)),
        tests=tests,
    )


def _row(name: str, figures: Figures, report: Report, judgement: Judgement | None) -> list[str]:
    counts, shares = (figures.links, figures.predicted), (figures.precision, figures.recall)
    cells = [name, _in_a_word(figures, judgement), *(f"{each:,}" for each in counts), *map(percent, shares)]
    return cells + [str(judgement or "-")] * bool(report.judgements)


def _in_a_word(figures: Figures, judgement: Judgement | None) -> str:
    precision = figures.precision
    if judgement:  # of the judged links and the open ones together
        right = judgement.accepted + figures.predicted * (precision or 0)
        precision = right / (judgement.judged + figures.predicted)
    elif figures.recall is None:
        return "too few links to tell"
    elif precision is None:
        return "looks complete" if figures.recall >= 0.5 else "hard to predict"
    return "mostly right" if precision >= 0.8 else "check each one" if precision >= 0.5 else "not to be trusted"
