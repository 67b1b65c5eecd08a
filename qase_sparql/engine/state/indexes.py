"""What is worked out once for a graph and its model, and holds whatever the verdicts are."""

from collections.abc import Mapping
from functools import cached_property, lru_cache, partial

from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels
from qase_sparql.graph.names import NameIndex
from qase_sparql.models.model import Model
lazy from qase_sparql.models.duplicates import Duplicates  # it needs scipy
lazy from qase_sparql.models.verdicts.applying import VerdictApplier  # it needs scipy


class Indexes:
    """Each is built when it is first needed."""

    def __init__(self, graph: Graph, model: Model, prefixes: Mapping[str, str]) -> None:
        self._graph, self._model = graph, model
        self.labels = lru_cache(maxsize=8)(partial(Labels, graph, prefixes))  # by the reader's languages

    @cached_property
    def names(self) -> NameIndex:
        return NameIndex(self._graph)

    @cached_property
    def duplicates(self) -> Duplicates:
        return Duplicates(self._graph.unviewed or self._graph)  # an IRI has the same number in both

    @cached_property
    def verdict_applier(self) -> VerdictApplier:
        return VerdictApplier(self._model, self._graph)
