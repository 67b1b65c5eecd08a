"""The model's page: one HTML file with no script and no outside link."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.models.report import Figures, percent
from qase_sparql.report.charts import chart
from qase_sparql.report.rules import strongest_rules
from qase_sparql.store.terms import shorten

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2433; max-width: 56rem; margin: 0 auto; padding: 1rem 1rem 3rem }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin: 2rem 0 .3rem } p { margin: .3rem 0 }
.aside { color: #5b6577 }
.charts { display: flex; flex-wrap: wrap; gap: 0 2.5rem } .charts section { flex: 1 1 18rem }
svg { max-width: 24rem }
svg text { font-size: 11px; fill: #5b6577; text-anchor: middle } svg .caption { fill: #8a4b00 }
circle { fill: #b96a00 }
polyline { fill: none } .grid { stroke: #e3e6ec } .ideal { stroke: #8892a4; stroke-dasharray: 4 4 }
.curve { stroke: #b96a00; stroke-width: 2 } .scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100% }
th, td { padding: .35rem .6rem; border-bottom: 1px solid #e3e6ec; text-align: right; white-space: nowrap }
th { color: #5b6577; font-weight: 600 }
:is(th, td):first-child { text-align: left; white-space: normal; min-width: 9rem }
"""
_ASSUMPTION = (
    "Measured by hiding stored links and looking for them again. A real gap is often harder: "
    "a list that looks short may be complete. Check the reasons before you act on a prediction."
)


def model_page(knowledge: Knowledge, tests: Mapping[str, Mapping[str, float]] | None = None) -> str:
    """`tests` are figures from the user's own test queries, by shape."""
    report = knowledge.model.report
    parts = ["<h1>What to expect of this model</h1>", *(f"<p>{escape(note)}</p>" for note in report.notes)]
    if report.missing_share is not None:
        curve = [
            (each.recall, each.precision, f"score {each.min_score:g}" * (each.min_score in (0.1, 0.5)))
            for each in report.thresholds
        ]
        bands = [
            (each.band_score, each.band_precision, "")
            for each in report.thresholds
            if each.band_score and each.band_precision
        ]
        predicates = sorted(report.predicates.items(), key=lambda item: -item[1].links)
        parts += [
            f'<p>{escape(" ".join(report.in_words()))}</p><p class="aside">{_ASSUMPTION}</p><div class="charts">',
            "<section><h2>More answers, or surer ones</h2>",
            '<p class="aside">A lower minimum score finds more, and errs more.</p>',
            chart(curve, "recall: the share of hidden links found", "precision: the share that is true"),
            "</section><section><h2>Does a score mean what it says?</h2>",
            '<p class="aside">On the dashed line, it does exactly.</p>',
            chart(bands, "score", "observed precision", diagonal=True),
            "</section></div><h2>Which predicates can be trusted</h2>",
            _table(
                ["predicate", "verdict", "stored", "predicted", "precision", "recall"],
                (_row(shorten(iri, knowledge.prefixes), each) for iri, each in predicates),
            ),
            "<h2>The strongest rules</h2>",
            _table(
                ["rule", "holds in"],
                ([words, f"{rule.support:,} of {rule.cases:,}"] for words, rule in strongest_rules(knowledge, 15)),
            ),
        ]
    if tests:
        header = ["shape", *next(iter(tests.values()))]
        parts += [
            "<h2>On your test queries</h2>",
            _table(
                header, ([shape, *(f"{round(value, 3):g}" for value in own.values())] for shape, own in tests.items())
            ),
        ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
    head += f"<title>qase-sparql: the model</title><style>{_STYLE}</style>"
    return f'<!doctype html><html lang="en">{head}{"".join(parts)}</html>'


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


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f'<div class="scroll"><table>{row(header, "th")}{"".join(row(cells, "td") for cells in rows)}</table></div>'
