"""The current data, model and verdicts, any of which may be replaced while requests are being answered."""

import threading
from collections.abc import Collection

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.views import viewed
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts.lines import Verdicts
from qase_sparql.store.base import Store
lazy from qase_sparql.models.refresh.refresher import ModelRefresher  # only now is torch needed


class LiveState:
    """A request takes `answerer` once, and so sees one state from its start to its end."""

    def __init__(
        self,
        store: Store,
        graph: Graph,
        trained: Model,
        verdicts: Verdicts,
        device: str = "auto",
        services: Collection[str] = (),
    ) -> None:
        self._verdicts, self._device, self._services = verdicts, device, services
        self.lock = threading.RLock()  # held while anything is replaced
        self._use(store, graph, trained)

    def _use(self, store: Store, graph: Graph, trained: Model) -> None:
        refresher = self._start(trained, graph) if graph.fingerprint != trained.fingerprint else None
        self._publish(store, graph, trained, refresher)

    def _start(self, trained: Model, graph: Graph, deadline: Deadline | None = None) -> ModelRefresher | None:
        if not trained.adapter:
            return None
        return ModelRefresher.start(trained, graph, self._device, deadline)

    def _publish(self, store: Store, graph: Graph, trained: Model, refresher: ModelRefresher | None) -> None:
        model = refresher.model if refresher else trained
        if not trained.adapter and graph.fingerprint != trained.fingerprint:
            model = Model.absent(graph, trained.report.notes[0])
        state = EngineState(store, graph, model, self._device, self._verdicts)
        self.trained, self._refresher, self.answerer = trained, refresher, Answerer(state, self._services)

    def prepare_to_follow(self) -> None:
        """So that the first change need not wait for the imports and the text."""
        with self.lock:
            self._refresher = self._refresher or self._start(self.trained, self.answerer.state.graph)

    def follow(self, store: Store, graph: Graph) -> None:
        """Predictions near what changed follow at once. `refine` brings the rest."""
        with self.lock:
            old, graph = self.answerer.state.graph, viewed(graph, self.trained.views)
            refresher = self._refresher or self._start(self.trained, old)
            is_same = graph.terms == old.terms and graph.fingerprint == old.fingerprint
            self._publish(
                store, graph, self.trained, refresher if is_same or not refresher else refresher.moved_to(graph)
            )

    def follow_whole(self, store: Store, graph: Graph) -> None:
        """As `follow`, but it waits for the full pass if the change is too large to do without."""
        self.follow(store, graph)
        if self.needs_full_pass:
            self.refine()

    @property
    def needs_full_pass(self) -> bool:
        return bool(self._refresher and self._refresher.needs_full_pass)

    def refine(self, deadline: Deadline | None = None) -> None:
        """A full pass over the present data. Changes that come meanwhile do not stop it, and keep their own scores."""
        with self.lock:
            graph, trained = self.answerer.state.graph, self.trained
        refresher = self._start(trained, graph, deadline)
        with self.lock:
            state = self.answerer.state
            if refresher and self._refresher and trained is self.trained and not (deadline and deadline.passed):
                refresher = refresher if state.graph is graph else refresher.caught_up_with(self._refresher)
                self._publish(state.store, state.graph, trained, refresher)

    def replace_model(self, trained: Model) -> None:
        with self.lock:
            self._use(self.answerer.state.store, self.answerer.state.graph, trained)

    def replace_verdicts(self, verdicts: Verdicts) -> None:
        with self.lock:
            self._verdicts = verdicts
            self.answerer = Answerer(self.answerer.state.with_verdicts(verdicts), self._services)

    def supposing(self, graph: Graph) -> EngineState:
        """The predictions if the data were this graph, which must be nearly the present one. Nothing is replaced."""
        self.prepare_to_follow()
        with self.lock:
            refresher, state, graph = self._refresher, self.answerer.state, viewed(graph, self.trained.views)
        model = refresher.moved_to(graph).model if refresher else Model.absent(graph, state.model.report.notes[0])
        return EngineState(state.store, graph, model, self._device, state.verdicts)

    def drift(self) -> dict[str, float]:
        """How far the links between IRIs are from those that the model was trained on."""
        trained, state = self.trained, self.answerer.state
        graph = state.graph
        if graph.fingerprint == trained.fingerprint or not trained.adapter:
            return {"added": 0, "removed": 0, "share": 0}
        before = int((trained.fitted_links[:, [0, 2]].max(axis=1) < len(trained.iris)).sum())
        kept = int(np.count_nonzero(graph.between_named(state.model.fitted_links)))
        added = int(graph.between_named(state.evidence_graph.links).sum()) - kept
        return {"added": added, "removed": before - kept, "share": round((added + before - kept) / before, 4)}
