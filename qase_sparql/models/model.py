"""Everything that was learned from one graph."""

import os
from dataclasses import dataclass, field

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.models.calibration import Calibration
from qase_sparql.models.cones.design import Cones
from qase_sparql.models.effort import Effort
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.report import Figures, Report
from qase_sparql.models.settings import SearchSettings
from qase_sparql.models.table import LinkTable
from qase_sparql.store.graph import Graph


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Entities and predicates are numbered as in the graph with this fingerprint."""

    fingerprint: str
    iris: list[str]
    predicates: list[str]
    fitted_links: Ints  # those that the embedding was trained on
    embedding: Embedding
    adapter: dict[str, Floats]  # empty if there was too little to learn from
    calibration: Calibration
    table: LinkTable
    report: Report
    search: SearchSettings = field(default_factory=SearchSettings)
    cones: Cones | None = None
    left_out: tuple[str, ...] = ()  # predicates that are not evidence
    effort: Effort = field(default_factory=Effort)

    @classmethod
    def untrained(cls, graph: Graph, why: str) -> "Model":
        """A model that predicts nothing."""
        count = graph.link_predicate_count
        return cls(
            fingerprint=graph.fingerprint,
            iris=graph.terms[: graph.iri_count],
            predicates=graph.predicates[:count],
            fitted_links=graph.links[:0],
            embedding=Embedding(np.zeros((graph.entity_count, 2), np.float32), np.zeros((2 * count, 2), np.float32)),
            adapter={},
            calibration=Calibration(
                np.zeros((2, 1)), np.zeros((2, 1)), np.zeros((count, 2)), np.zeros(count), np.ones(1)
            ),
            table=LinkTable.empty(count),
            report=Report(Figures(len(graph.links), 0, 0, None, None), {}, None, (why,)),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        from qase_sparql.models.file import read_model

        return read_model(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        from qase_sparql.models.file import write_model

        write_model(self, path)

    def for_graph(self, graph: Graph, device: str = "auto") -> "Model":
        """This model if the graph is the one that it was trained on, and else one carried over to it."""
        if graph.fingerprint == self.fingerprint:
            return self
        if not self.adapter:
            return Model.untrained(graph, self.report.notes[0])
        from qase_sparql.models.following import Follower

        return Follower.start(self, graph, device).model

    def __repr__(self) -> str:
        return f"<Model of {self.report.overall.links:,} links, predicting {self.report.overall.predicted:,} more>"
