"""A store with its graph and its model: all that answers are drawn from."""

from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.engine.state.explain import Explainer
from qase_sparql.engine.state.link_index import LinkIndex
from qase_sparql.engine.state.scores import decimal
from qase_sparql.errors import OptionError
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels
from qase_sparql.models.model import Model
from qase_sparql.store.base import Call, Store
from qase_sparql.store.literals import stored_spelling
from qase_sparql.store.terms import COMMON_PREFIXES, local_name, shorten

if TYPE_CHECKING:
    from qase_sparql.models.cones.predictor import ConePredictor

NAMESPACE = "urn:qase:"
_CACHED_LOOKUPS = 256


def default_prefixes(store: Store) -> dict[str, str]:
    """Those that a query may use without a PREFIX line."""
    return COMMON_PREFIXES | dict(store.prefixes) | {"qase": NAMESPACE}


class EngineState:
    """It never changes. A change to the data, the model or the verdicts makes a new one."""

    def __init__(self, store: Store, graph: Graph, model: Model, device: str = "auto") -> None:
        """The model must be numbered as this graph is."""
        self.store, self.graph, self.model = store, graph, model
        self._device = device
        self.links = LinkIndex(graph, model)
        self.prefixes = default_prefixes(store)
        self._lookups: dict[str, Ints] = {}

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.graph, self.prefixes)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.links, self.labels)

    @cached_property
    def cones(self) -> "ConePredictor":
        from qase_sparql.models.cones.predictor import ConePredictor  # only now is torch needed

        assert self.model.cones
        return ConePredictor(self.model.cones, self.model.calibration, self.graph.adjacency, self._device)

    def iri(self, name: str) -> str:
        """From an IRI as a person types it: prefixed, bare or in angle brackets."""
        prefix, colon, local = name.partition(":")
        if colon and prefix in self.prefixes and not local.startswith("//"):
            return f"<{self.prefixes[prefix]}{local}>"
        return f"<{name.removeprefix('<').removesuffix('>')}>"

    def link_pattern(self, subject: str | None, predicate: str | None, value: str | None) -> list[int | None]:
        """The terms' numbers, with None for any that is not given."""
        if predicate and not self.is_link(predicate):
            raise OptionError(self.unknown_predicate(predicate))
        for entity in filter(None, (subject, value)):
            if entity not in self.graph.term_ids:
                raise OptionError(self.unknown_entity(entity))
        ids = self.graph.term_ids
        return [ids.get(subject or ""), self.graph.link_predicate_ids.get(predicate or ""), ids.get(value or "")]

    def is_link(self, predicate: str) -> bool:
        return predicate in self.graph.link_predicate_ids

    def unknown_predicate(self, predicate: str) -> str:
        if predicate in self.graph.predicate_ids:
            return f"{shorten(predicate, self.prefixes)} has only literal values, which are never predicted."
        names = {local_name(iri).lower(): iri for iri in self.graph.predicates}
        close = get_close_matches(local_name(predicate).lower(), names, n=1, cutoff=0.7)
        hint = f" Did you mean {shorten(names[close[0]], self.prefixes)}?" if close else ""
        return f"The graph has no predicate {shorten(predicate, self.prefixes)}.{hint}"

    def unknown_entity(self, entity: str) -> str:
        return f"The graph has no entity {shorten(entity, self.prefixes)}."

    def stored_terms(self, select: str, call: Call) -> Ints:
        """The graph's terms that a SELECT of one column gives, sorted."""
        if (found := self._lookups.get(select)) is None:
            ids = self.graph.term_ids
            terms = self.store.select(select, call)
            found = np.sort(np.array([ids[term] for term in terms if term in ids], dtype=np.int64))
            if len(self._lookups) >= _CACHED_LOOKUPS:
                self._lookups.clear()
            self._lookups[select] = found
        return found

    def score(self, subject: str, predicate: str, value: str) -> float:
        """1 for a stored triple, and else the link's score."""
        return float(decimal(self._unrounded_score(subject, predicate, value)))

    def score_as_decimal(self, subject: str, predicate: str, value: str) -> str:
        return decimal(self._unrounded_score(subject, predicate, value), for_store=True)

    def _unrounded_score(self, subject: str, predicate: str, value: str) -> float:
        if not value.startswith(('"', "<<")):
            return self.links.score(subject, predicate, value)
        ids, number = self.graph.term_ids, self.graph.predicate_ids.get(predicate)
        literal = ids.get(value) or ids.get(stored_spelling(value))
        return float([number, literal] in self.labels.values_of(ids.get(subject, -1)))
