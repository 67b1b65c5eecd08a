"""What validation says of a model. These figures are kept in the model file."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Figures:
    """For one predicate or the whole graph, at the default score."""

    links: int
    held_out: int
    predicted: int
    precision: float | None  # the mean score of the predicted links
    recall: float | None  # the share of held-out links that came back


@dataclass(frozen=True)
class Report:
    overall: Figures
    predicates: dict[str, Figures]
    missing_share: float | None  # of all true links, as estimated or given
    notes: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Report":
        predicates = {iri: Figures(**figures) for iri, figures in data["predicates"].items()}
        return cls(Figures(**data["overall"]), predicates, data["missing_share"], tuple(data["notes"]))
