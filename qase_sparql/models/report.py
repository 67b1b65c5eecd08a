"""What validation says of a model. These figures are kept in the model file."""

from dataclasses import dataclass, field, replace

import numpy as np

from qase_sparql.arrays import Floats
from qase_sparql.graph.graph import Graph
from qase_sparql.models.evidence.reasons import ACCEPTED, SOURCE
from qase_sparql.models.scoring.table import LinkTable
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.wording import counted

DEFAULT_MIN_SCORE = 0.5


@dataclass(frozen=True)
class Figures:
    """For one predicate or the whole graph, at the default score."""

    links: int
    held_out: int
    predicted: int
    precision: float | None  # the mean score of the predicted links
    recall: float | None  # the share of held-out links that came back


@dataclass(frozen=True)
class Judgement:
    """The verdicts on one predicate's links."""

    judged: int
    accepted: int

    def __str__(self) -> str:
        return f"{self.accepted / self.judged:.0%} of {self.judged:,}"


@dataclass(frozen=True)
class Threshold:
    """What held-out links say of the predictions from this score up."""

    min_score: float
    recall: float
    precision: float | None  # estimated from the share of them that were held out; None if that gives over 1
    band_precision: float | None  # the same, for those below the next threshold
    band_score: float | None


@dataclass(frozen=True)
class NewcomerFigures:
    """For entities that were hidden whole but for their text and class, at the default score."""

    links: int  # that they had
    precision: float | None
    recall: float


@dataclass(frozen=True)
class Report:
    """What to expect of a model, for the whole graph and for each predicate."""

    overall: Figures
    predicates: dict[str, Figures]
    missing_share: float | None  # of all true links, as estimated or given
    notes: tuple[str, ...] = ()
    thresholds: tuple[Threshold, ...] = ()
    judgements: dict[str, Judgement] = field(default_factory=dict)  # from the verdicts in use, by predicate
    newcomers: NewcomerFigures | None = None

    def in_words(self) -> list[str]:
        overall = self.overall
        lines = [f"The model predicts {overall.predicted:,} missing links at the default score of 0.5."]
        if overall.precision is not None:
            lines.append(f"Expected precision: about {overall.precision:.0%} of them are true.")
        if overall.recall is not None:
            lines.append(
                f"Expected recall: it found {overall.recall:.0%} of {overall.held_out:,} links hidden to test it."
            )
        if (new := self.newcomers) and new.precision is not None:
            lines.append(
                f"New entities: from the text of hidden ones it found {new.recall:.0%} of their {new.links:,} links, "
                f"and {new.precision:.0%} of its guesses were right. Real ones are often harder."
            )
        lines += self.on_verdicts()
        if self.shows_random_loss:
            return [*lines, f"These figures take {self.missing_share:.1%} of the true links to be missing at random."]
        return [*lines, "The graph shows no random loss of links. Real gaps are harder to find than hidden ones."]

    @property
    def shows_random_loss(self) -> bool:
        return (self.missing_share or 0) >= 0.005

    def on_verdicts(self) -> list[str]:
        if not (judged := sum(each.judged for each in self.judgements.values())):
            return []
        accepted = sum(each.accepted for each in self.judgements.values())
        return [f"Precision by your own judgement: you accepted {accepted / judged:.0%} of {counted(judged, 'link')}."]


def recounted(report: Report, graph: Graph, table: LinkTable) -> Report:
    """With the counts of this graph and table, and the same validation figures."""
    graph, confident = graph.stated, table.scores >= DEFAULT_MIN_SCORE

    def recount(old: Figures | None, links: int, scores: Floats) -> Figures:
        precision = round(float(scores.mean()), 3) if len(scores) else None
        return replace(old or Figures(0, 0, 0, None, None), links=links, predicted=len(scores), precision=precision)

    sizes = np.bincount(graph.links[:, 1], minlength=graph.link_predicate_count).tolist()
    used, scores = table.links[confident, 1], table.scores[confident]
    predicates = {
        iri: recount(report.predicates.get(iri), sizes[number], scores[used == number])
        for iri, number in graph.link_predicate_ids.items()
        if sizes[number] or iri in report.predicates
    }
    return replace(report, overall=recount(report.overall, len(graph.links), scores), predicates=predicates)


def open_guesses(table: LinkTable, entailment: Entailment, min_score: float) -> LinkTable:
    """The table may hold links that are entailed or accepted, and so are no longer the model's guesses."""
    table = table.only(table.scores >= min_score)
    return table.only(~entailment.holds(table.links) & (table.reasons[table.reason_ids, SOURCE] != ACCEPTED))


def less_settled(report: Report, table: LinkTable, entailment: Entailment) -> Report:
    guesses = open_guesses(table, entailment, DEFAULT_MIN_SCORE)
    is_whole = len(guesses.links) == np.count_nonzero(table.scores >= DEFAULT_MIN_SCORE)
    return report if is_whole else recounted(report, entailment.graph, guesses)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
