"""Everything that was learned from one graph."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.errors import ModelError
from qase_sparql.graph.graph import Graph, Views
from qase_sparql.graph.views import link_views, viewed
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.cones.design import APERTURE_FEATURES, BRANCH_FEATURES, FEATURES_VERSION, Cones
from qase_sparql.models.evidence.protocol import SourceState
from qase_sparql.models.evidence.sources import SOURCES
from qase_sparql.models.report import Figures, Report
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import Calibration
from qase_sparql.models.scoring.table import LinkTable
from qase_sparql.models.settings import SearchSettings
from qase_sparql.models.storage.file import Arrays, damaged, read_file, write_file
from qase_sparql.models.storage.schema import AdapterEntry, ConesEntry, Header, SourceEntry
from qase_sparql.reasoning.derived_links import evidence_graph


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Entities and predicates are numbered as in the graph with this fingerprint."""

    fingerprint: str
    iris: list[str]
    predicates: list[str]
    fitted_links: Ints  # those that the embedding was trained on
    embedding: Embedding
    sources: Mapping[str, SourceState]  # of evidence, by name
    adapter: AdapterWeights | None  # None if there was too little to learn from
    calibration: Calibration
    table: LinkTable
    report: Report
    search: SearchSettings = field(default_factory=SearchSettings)
    newcomer_adapter: AdapterWeights | None = None  # None if too few entities could be hidden and placed again
    cones: Cones | None = None
    left_out: tuple[str, ...] = ()  # predicates that are not evidence
    effort: Effort = field(default_factory=Effort)
    views: Views = field(default_factory=Views)  # which number the graph, too
    verdicts: tuple[str, ...] = ()  # lines of a verdicts file, from which it learns wherever it is used
    training_options: Mapping[str, Any] = field(default_factory=dict)  # for `train`, to make its successor

    def evidence_graph(self, graph: Graph) -> Graph:
        """The graph as this model sees it."""
        return evidence_graph(graph, self.views, self.left_out)

    @classmethod
    def absent(cls, graph: Graph, why: str) -> Model:
        """In place of a model, for stored and entailed rows alone."""
        return cls.untrained(viewed(graph, link_views(graph)), why)

    @classmethod
    def untrained(cls, graph: Graph, why: str) -> Model:
        """A model that predicts nothing."""
        count = graph.link_predicate_count
        return cls(
            fingerprint=graph.fingerprint,
            iris=graph.terms[: graph.named_count],
            predicates=graph.predicates[:count],
            fitted_links=graph.links[:0],
            embedding=Embedding(np.zeros((graph.entity_count, 2), np.float32), np.zeros((2 * count, 2), np.float32)),
            sources={},
            adapter=None,
            calibration=Calibration.of_nothing(count),
            table=LinkTable.empty(count),
            report=Report(Figures(len(graph.links), 0, 0, None, None), {}, None, (why,)),
            views=graph.views,
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        metadata, arrays = read_file(Path(path))
        try:
            header = msgspec.convert(metadata, Header)
            _check_versions(Path(path), header)
            return _from_file(header, arrays)
        except (msgspec.ValidationError, KeyError, TypeError, ValueError) as error:
            raise damaged(Path(path), error) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        header, groups = _for_file(self)
        arrays = {f"{group}.{name}": array for group, own in groups.items() for name, array in own.items()}
        write_file(Path(path), msgspec.to_builtins(header), arrays)

    def __repr__(self) -> str:
        return f"<Model of {self.report.overall.links:,} links, predicting {self.report.overall.predicted:,} more>"


def _check_versions(path: Path, header: Header) -> None:
    used = {name: entry.version for name, entry in header.sources.items()}
    used |= {"cones": header.cones.version} if header.cones else {}
    known = {name: source.version for name, source in SOURCES.items()} | {"cones": FEATURES_VERSION}
    for name, version in used.items() - known.items():
        raise ModelError(
            f"{path}: this model uses {name}, version {version}, which is unknown here. Upgrade qase-sparql."
        )


def _for_file(model: Model) -> tuple[Header, dict[str, Mapping[str, np.ndarray]]]:
    table, cones = dict(vars(model.table)), model.cones
    header = Header(
        fingerprint=model.fingerprint,
        predicates=model.predicates,
        sources={name: SourceEntry(state.version, dict(state.settings)) for name, state in model.sources.items()},
        adapter=_entry(model.adapter),
        newcomer_adapter=_entry(model.newcomer_adapter),
        floor=table.pop("floor"),
        report=model.report,
        search=model.search,
        cones=ConesEntry(cones.design, FEATURES_VERSION, (*APERTURE_FEATURES, *BRANCH_FEATURES)) if cones else None,
        left_out=model.left_out,
        effort=model.effort.share,
        rarest_slot=model.effort.rarest_slot,
        views=model.views,
        verdicts=model.verdicts,
        training_options=dict(model.training_options),
    )
    return header, {
        "graph": {"iris": np.frombuffer("\n".join(model.iris).encode(), np.uint8), "links": model.fitted_links},
        "embedding": model.embedding.tables,
        **{f"evidence.{name}": state.arrays for name, state in model.sources.items()},
        "adapter": model.adapter.arrays if model.adapter else {},
        "newcomer_adapter": model.newcomer_adapter.arrays if model.newcomer_adapter else {},
        "calibration": vars(model.calibration),
        "table": table,
        "cones": cones.weights if cones else {},
        "apertures": cones.apertures if cones else {},
    }


def _from_file(header: Header, arrays: Arrays) -> Model:
    def group(name: str) -> dict[str, Any]:
        return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}

    sources = header.sources.items()
    return Model(
        fingerprint=header.fingerprint,
        iris=list(filter(None, arrays["graph.iris"].tobytes().decode().split("\n"))),
        predicates=header.predicates,
        fitted_links=arrays["graph.links"],
        embedding=Embedding(**group("embedding")),
        sources={name: SourceState(each.version, each.settings, group(f"evidence.{name}")) for name, each in sources},
        adapter=_weights(header.adapter, group("adapter")),
        newcomer_adapter=_weights(header.newcomer_adapter, group("newcomer_adapter")),
        calibration=Calibration(**group("calibration")),
        table=LinkTable(floor=header.floor, **group("table")),
        report=header.report,
        search=header.search,
        cones=Cones(header.cones.design, group("cones"), group("apertures")) if header.cones else None,
        left_out=header.left_out,
        effort=Effort(header.effort, header.rarest_slot),
        views=header.views,
        verdicts=header.verdicts,
        training_options=header.training_options,
    )


def _entry(weights: AdapterWeights | None) -> AdapterEntry | None:
    return AdapterEntry(weights.kind, weights.columns, weights.outputs, weights.unseeing_members) if weights else None


def _weights(entry: AdapterEntry | None, arrays: Arrays) -> AdapterWeights | None:
    return AdapterWeights(entry.kind, entry.columns, entry.outputs, arrays, entry.unseeing_members) if entry else None
