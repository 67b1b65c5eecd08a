"""A backtest in words and tables, for the terminal and for the page."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from qase_sparql.models.report import percent
from qase_sparql.wording import counted
from qase_trainer.evaluation.backtest import Backtest, Example, Figures, Outcome

_HEADER = ["predicate", "links", "first", "top 10", "MRR", "suggested", "confirmed", "promised"]
_KEY = (
    "first, top 10: how often the right value ranked there. MRR: the mean of 1 over its rank.",
    "suggested: at the default score. confirmed: the share of those that the new release has.",
    "promised: their mean score. A true link that nobody has added yet counts as unconfirmed.",
)


class Section(NamedTuple):
    """A title, some sentences, and perhaps a table with its header first."""

    title: str
    lines: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()


def sections(result: Backtest, say: Callable[[str], str]) -> list[Section]:
    """`say` gives a term's name."""
    arrivals = f"Links of the {counted(result.new_entities, 'new entity', 'new entities')}, from their text and class"
    untested = [f"{counted(count, 'link')}: {why}." for why, count in result.untested.items()]
    return [
        *_of_kind(arrivals, result.arrivals, say),
        *_of_kind("Links added between old entities", result.added, say),
        Section("Not tested", untested or ["Every new link was tested."]),
        Section("How to read this", _KEY),
    ]


def _of_kind(title: str, outcome: Outcome, say: Callable[[str], str]) -> Iterator[Section]:
    if not outcome.predicates:
        yield Section(title, ["There are none."])
        return
    rows = [_row(say(iri), figures) for iri, figures in outcome.predicates.items()]
    yield Section(title, table=[_HEADER, *rows, _row("all", outcome.overall)])
    for kind, examples in (
        ("Suggested, and added", outcome.hits),
        ("Suggested, and not added", outcome.unconfirmed),
        ("Added, and not suggested", outcome.misses),
    ):
        if examples:
            yield Section(f"{kind}, such as:", [_example(each, say) for each in examples])


def _row(name: str, figures: Figures) -> list[str]:
    ranks = (
        percent(figures.hits_at_1),
        percent(figures.hits_at_10),
        "-" if figures.mrr is None else f"{figures.mrr:.2f}",
    )
    shares = (
        percent(each / figures.suggested if figures.suggested else None)
        for each in (figures.confirmed, figures.promised)
    )
    return [name, f"{figures.links:,}", *ranks, f"{figures.suggested:,}", *shares]


def _example(link: Example, say: Callable[[str], str]) -> str:
    return f"{link.score:.2f}  {say(link.subject)} {say(link.predicate)} {say(link.object)}. {link.reason}".rstrip()
