"""The metadata of a model file, in its present format."""

from typing import Any

from msgspec import Struct, field

from qase_sparql.graph.graph import Views
from qase_sparql.models.cones.design import ConeDesign
from qase_sparql.models.report import Report
from qase_sparql.models.scoring.adapter import AdapterKind
from qase_sparql.models.settings import SearchSettings


class SourceEntry(Struct, forbid_unknown_fields=True):
    """A source of evidence. Its arrays stand under `evidence.NAME`."""

    version: int
    settings: dict[str, Any]


class AdapterEntry(Struct, forbid_unknown_fields=True):
    """What an adapter reads and gives."""

    kind: AdapterKind
    columns: tuple[str, ...]
    outputs: tuple[str, ...]
    unseeing_members: int


class ConesEntry(Struct, forbid_unknown_fields=True):
    """The cones' design, and the features that their apertures read."""

    design: ConeDesign
    version: int  # of those features
    features: tuple[str, ...] = ()


class Header(Struct, forbid_unknown_fields=True):
    """All of a model but its arrays."""

    fingerprint: str
    predicates: list[str]
    sources: dict[str, SourceEntry]
    adapter: AdapterEntry | None
    newcomer_adapter: AdapterEntry | None
    floor: float
    report: Report
    search: SearchSettings
    cones: ConesEntry | None
    left_out: tuple[str, ...]
    effort: float
    views: Views = field(default_factory=Views)
    verdicts: tuple[str, ...] = ()
    training_options: dict[str, Any] = field(default_factory=dict)
    rarest_slot: float = 0  # a model without it learned on every empty slot
