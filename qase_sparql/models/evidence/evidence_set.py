"""All of a model's sources of evidence, on one view of a graph."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from qase_sparql.models.evidence.protocol import EvidenceSource, FitContext, SourceState
from qase_sparql.models.evidence.sources import SOURCES
from qase_sparql.models.evidence.view import GraphView

ENDS = ("subject", "object")


@dataclass(frozen=True)
class EvidenceSet:
    """The order of the sources is that by which reasons name them."""

    view: GraphView
    sources: list[EvidenceSource]

    @classmethod
    def fit(cls, view: GraphView, context: FitContext, names: Iterable[str] = SOURCES) -> "EvidenceSet":
        return cls(view, [SOURCES[name].fit(view, context) for name in names])

    @classmethod
    def load(cls, states: Mapping[str, SourceState], view: GraphView, context: FitContext) -> "EvidenceSet":
        return cls(view, [SOURCES[name].load(state, view, context) for name, state in states.items()])

    def save(self) -> dict[str, SourceState]:
        return {source.name: source.save() for source in self.sources}


def column_names(sources: Iterable[str]) -> tuple[str, ...]:
    """Every feature of these sources, from both ends of a link: `subject.path_rules.best` and so on."""
    return tuple(f"{end}.{name}.{each}" for end in ENDS for name in sources for each in SOURCES[name].feature_names)
