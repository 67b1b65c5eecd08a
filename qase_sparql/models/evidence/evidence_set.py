"""All of a model's sources of evidence, on one view of a graph."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from qase_sparql.models.evidence.protocol import EvidenceSource, FitContext, SourceState
from qase_sparql.models.evidence.sources import SOURCES
from qase_sparql.models.evidence.view import GraphView

ENDS, NEWCOMER = ("subject", "object"), "newcomer"


@dataclass(frozen=True)
class EvidenceSet:
    """The order of the sources is that by which reasons name them."""

    view: GraphView
    sources: list[EvidenceSource]

    @classmethod
    def fit(cls, view: GraphView, context: FitContext, names: Iterable[str]) -> EvidenceSet:
        return cls(view, [SOURCES[name].fit(view, context) for name in names])

    @classmethod
    def load(cls, states: Mapping[str, SourceState], view: GraphView, context: FitContext) -> EvidenceSet:
        return cls(view, [SOURCES[name].load(state, view, context) for name, state in states.items()])

    def save(self) -> dict[str, SourceState]:
        return {source.name: source.save() for source in self.sources}


def usable_sources(context: FitContext) -> list[str]:
    return [name for name, source in SOURCES.items() if source.is_usable(context)]


def placed_columns(names: Iterable[str]) -> tuple[str, ...]:
    """The features for a link between placed entities, from both ends: `subject.path_rules.best` and so on."""
    sources = [SOURCES[name] for name in names if SOURCES[name].serves_placed]
    return tuple(f"{end}.{source.name}.{each}" for end in ENDS for source in sources for each in source.feature_names)


def newcomer_columns(names: Iterable[str]) -> tuple[str, ...]:
    sources = [SOURCES[name] for name in names if SOURCES[name].serves_newcomers]
    return tuple(f"{NEWCOMER}.{source.name}.{each}" for source in sources for each in source.feature_names)


def sources_of(columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(column.split(".")[1] for column in columns))
