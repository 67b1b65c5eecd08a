"""The current data, model and verdicts, any of which may be replaced while requests are being answered."""

import threading
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answerer import Answerer
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.models.model import Model
from qase_sparql.models.verdicts import Verdicts, with_verdicts
from qase_sparql.store.base import Store
from qase_sparql.store.graph import Graph

if TYPE_CHECKING:
    from qase_sparql.models.following import Follower


class Live:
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
        follower = self._start(trained, graph) if graph.fingerprint != trained.fingerprint else None
        self._publish(store, graph, trained, follower)

    def _start(self, trained: Model, graph: Graph, deadline: Deadline | None = None) -> "Follower | None":
        if not trained.adapter:
            return None
        from qase_sparql.models.following import Follower  # only now is torch needed

        return Follower.start(trained, graph, self._device, deadline)

    def _publish(self, store: Store, graph: Graph, trained: Model, follower: "Follower | None") -> None:
        model = follower.model if follower else trained.for_graph(graph)
        knowledge = Knowledge(store, graph, with_verdicts(model, graph, self._verdicts), self._device)
        self.trained, self._follower, self.answerer = trained, follower, Answerer(knowledge, self._services)

    def prepare_to_follow(self) -> None:
        with self.lock:
            self._follower = self._follower or self._start(self.trained, self.answerer.knowledge.graph)
            if self._follower:
                self._follower.warm_up()

    def follow(self, store: Store, graph: Graph) -> None:
        """Predictions near what changed follow at once. `refine` brings the rest."""
        with self.lock:
            old = self.answerer.knowledge.graph
            follower = self._follower or self._start(self.trained, old)
            is_same = graph.terms == old.terms and graph.fingerprint == old.fingerprint
            self._publish(store, graph, self.trained, follower if is_same or not follower else follower.moved_to(graph))

    @property
    def needs_full_pass(self) -> bool:
        return bool(self._follower and self._follower.needs_full_pass)

    def refine(self, deadline: Deadline | None = None) -> None:
        """A full pass over the present data. Changes that come meanwhile do not stop it, and keep their own scores."""
        with self.lock:
            graph, trained = self.answerer.knowledge.graph, self.trained
        if follower := self._start(trained, graph, deadline):
            follower.warm_up(deadline)
        with self.lock:
            knowledge = self.answerer.knowledge
            if follower and self._follower and trained is self.trained and not (deadline and deadline.passed):
                follower = follower if knowledge.graph is graph else follower.caught_up_with(self._follower)
                self._publish(knowledge.store, knowledge.graph, trained, follower)

    def replace_model(self, trained: Model) -> None:
        with self.lock:
            self._use(self.answerer.knowledge.store, self.answerer.knowledge.graph, trained)

    def replace_verdicts(self, verdicts: Verdicts) -> None:
        with self.lock:
            self._verdicts, knowledge = verdicts, self.answerer.knowledge
            self._publish(knowledge.store, knowledge.graph, self.trained, self._follower)

    def drift(self) -> dict[str, float]:
        """How far the links between IRIs are from those that the model was trained on."""
        trained, knowledge = self.trained, self.answerer.knowledge
        graph = knowledge.graph
        if graph.fingerprint == trained.fingerprint or not trained.adapter:
            return {"added": 0, "removed": 0, "share": 0}
        before = int((trained.fitted_links[:, [0, 2]].max(axis=1) < len(trained.iris)).sum())
        kept = int(np.count_nonzero(graph.between_iris(knowledge.model.fitted_links)))
        added = int(graph.between_iris(graph.without(trained.left_out).links).sum()) - kept
        return {"added": added, "removed": before - kept, "share": round((added + before - kept) / before, 4)}
