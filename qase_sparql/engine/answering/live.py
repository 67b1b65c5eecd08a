"""The current data, model and verdicts, any of which may be replaced while requests are being answered."""

import threading
from collections.abc import Collection

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.activity import Activity, Load
from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.answering.backlog import Backlog
from qase_sparql.engine.answering.training_status import TrainingStatus
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import NotReadyError
from qase_sparql.graph.editing import EDITED, edited
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import viewed
from qase_sparql.models.model import Model
from qase_sparql.models.refresh.needed import Needed
from qase_sparql.models.verdicts.lines import Verdicts
from qase_sparql.store.base import Store
from qase_sparql.store.terms import RESTRICTION_FORMS
from qase_sparql.store.updating.change import TripleChange
lazy from qase_sparql.models.refresh.refresher import ModelRefresher  # only now is torch needed

_ALL_SCORES, _NO_SCORES = Needed(), Needed(())


class LiveState:
    """A request takes an answerer once, and so sees one state from its start to its end.

    An update is only noted. The graph and the predictions follow when they are next needed, for all updates together.
    """

    latest: Answerer  # it has the newest store, but its graph may not have followed yet
    training: TrainingStatus | None = None  # until a server's first model is whole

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
        self._replacing = threading.RLock()  # held while the graph, the model or the verdicts are replaced
        self._noting = threading.Lock()  # held only for a moment
        self._backlogs: tuple[Backlog, ...] = ()  # the last takes new updates, while another is being followed
        self._open_backlog: Backlog | None = None
        self.activity, self.is_refined = Activity(), True  # whether a full pass has followed the last change
        refresher = self._start(trained, graph) if graph.fingerprint != trained.fingerprint else None
        self._publish(store, graph, trained, refresher)

    @property
    def answerer(self) -> Answerer:
        """It has followed every update so far."""
        return self._answerer_for(_ALL_SCORES)

    def answerer_for(self, plan: Plan, options: Options) -> Answerer:
        """A client that takes turns between updates and queries gets all that follows from its updates.

        Beside other writers, only the entities that a query names have their new scores, and in a flood none need have.
        Its stored and entailed rows are right all the same.
        """
        with self._noting:
            latest, backlogs, refresher = self.latest, self._backlogs, self._refresher
        if not backlogs and not (refresher and refresher.unscored):
            return latest
        load, iris = self.activity.load, plan.iris
        needed = Needed(
            _predicates_read(plan, iris), () if load == Load.FLOOD else iris, load == Load.ALONE or plan.predicts
        )
        may_lag = (
            not needed.others_too
            and plan.vocabulary is latest.state.vocabulary
            and not (refresher and refresher.due(needed))
            and not any(
                each.matters_to(plan, options, latest.state) or each.touches(needed.entities, latest.state)
                for each in backlogs
            )
        )
        if may_lag:
            return latest
        with self.activity.waiting():
            return self._answerer_for(needed)

    def notes_on_training(self, plan: Plan, options: Options) -> list[str]:
        """Raises if the request is for guesses alone, and there is no model yet: an empty answer would mislead."""
        if not ((training := self.training) and options.may_guess):
            return []
        if not (can_predict := bool(self.trained.adapter)) and (options.mode == "predicted" or plan.predicts):
            raise NotReadyError(training.note(can_predict))
        return [training.note(can_predict)]

    def _answerer_for(self, needed: Needed) -> Answerer:
        with self._noting:
            awaited, answerer, refresher = self._backlogs[-1:], self._followed, self._refresher
        if not awaited and not (refresher and refresher.due(needed)):
            return answerer
        with self._replacing:
            state, refresher, backlogs = self._followed.state, self._refresher, self._backlogs[:0]
            store, graph = state.store, state.graph
            if awaited and awaited[0] in self._backlogs:
                with self._noting:
                    store, backlogs, self._open_backlog = self.latest.state.store, self._backlogs, None
                triples = {triple: is_stored for each in backlogs for triple, is_stored in each.triples.items()}
                graph, refresher = self._moved_to(edited(graph, triples))
            refresher = refresher and refresher.scored(needed)
            if backlogs or refresher is not self._refresher:
                self._publish(store, graph, self.trained, refresher, len(backlogs))
            return self._followed

    @property
    def is_behind(self) -> bool:
        return bool(self._backlogs or ((refresher := self._refresher) and refresher.due(_ALL_SCORES)))

    def catch_up(self, deadline: Deadline) -> None:
        """With no request waiting for it. It goes one predicate at a time, and gives way to the next update."""
        for predicate in self._answerer_for(_NO_SCORES).state.graph.link_predicate_ids:
            if not (self._backlogs or deadline.passed):
                self._answerer_for(Needed([predicate]))

    @property
    def triple_count(self) -> int:
        with self._noting:
            return self.latest.state.graph.triple_count + sum(each.growth for each in self._backlogs)

    def note_update(self, store: Store, change: TripleChange) -> None:
        """`latest` has the new store from now on."""
        with self._noting:
            if not self._open_backlog:
                self._open_backlog = Backlog()
                self._backlogs += (self._open_backlog,)
            self._open_backlog.add(change)
            self.latest = self.latest.with_store(store)
            self.activity.note_update()

    def _start(self, trained: Model, graph: Graph, deadline: Deadline | None = None) -> ModelRefresher | None:
        if not trained.adapter:
            return None
        return ModelRefresher.start(trained, graph, self._device, deadline)

    def _publish(
        self, store: Store, graph: Graph, trained: Model, refresher: ModelRefresher | None, backlogs_followed: int = 0
    ) -> None:
        model = refresher.model if refresher else trained
        if not trained.adapter and graph.fingerprint != trained.fingerprint:
            model = Model.absent(graph, trained.report.notes[0])
        state = EngineState(store, graph, model, self._device, self._verdicts)
        self.trained = trained
        self._answer_from(state, refresher, backlogs_followed)

    def _answer_from(self, state: EngineState, refresher: ModelRefresher | None, backlogs_followed: int = 0) -> None:
        answerer = Answerer(state, self._services)
        with self._noting:
            self._refresher = refresher
            self._followed, self._backlogs = answerer, self._backlogs[backlogs_followed:]
            self.latest = answerer.with_store(self.latest.state.store) if self._backlogs else answerer

    def prepare_to_follow(self) -> None:
        """So that the first change need not wait for the imports and the text."""
        with self._replacing:
            self._refresher = self._refresher or self._start(self.trained, self._followed.state.graph)

    def _moved_to(self, graph: Graph) -> tuple[Graph, ModelRefresher | None]:
        """As the model sees it. Scores near what changed are then due, and `refine` brings the rest."""
        old = self._followed.state.graph
        if graph.fingerprint == old.fingerprint and graph.terms == (old.unviewed or old).terms:
            return old, self._refresher
        graph, refresher = viewed(graph, self.trained.views), self._refresher or self._start(self.trained, old)
        graph.share_terms_with(old)
        self.is_refined = False
        return graph, refresher and refresher.moved_to(graph)

    def replace_data(self, store: Store, graph: Graph) -> None:
        """With data that was read anew, in place of updates. It waits for a full pass if the change is large."""
        with self._replacing:
            self.activity.note_update()
            graph, refresher = self._moved_to(graph)
            self._publish(store, graph, self.trained, refresher and refresher.scored(_ALL_SCORES), len(self._backlogs))
        self.refine_if_needed()

    def refine_if_needed(self) -> None:
        """If a change was too large to score on its own."""
        self._answerer_for(_NO_SCORES)
        if self._refresher and self._refresher.needs_full_pass:
            self.refine()

    def refine(self, deadline: Deadline | None = None) -> None:
        """A full pass over the present data. Changes that come meanwhile do not stop it, and keep their own scores."""
        with self._replacing:
            graph, trained, self.is_refined = self._answerer_for(_NO_SCORES).state.graph, self.trained, True
        refresher = self._start(trained, graph, deadline)
        with self._replacing:
            state = self._followed.state
            if refresher and self._refresher and trained is self.trained and not (deadline and deadline.passed):
                refresher = refresher if state.graph is graph else refresher.caught_up_with(self._refresher)
                self._publish(state.store, state.graph, trained, refresher)

    def replace_model(self, trained: Model) -> None:
        """Queries and updates go on while it is applied to the data."""
        before = self.answerer.state
        graph = graph_as_read(before)
        must_follow = graph.fingerprint != trained.fingerprint or self._refresher is not None
        refresher = self._start(trained, graph) if must_follow else None
        with self._replacing:
            state = self._followed.state
            if state.graph.fingerprint != before.graph.fingerprint or state.graph.terms != before.graph.terms:
                refresher, graph = refresher or self._start(trained, graph), state.graph
                refresher, self.is_refined = refresher and refresher.moved_to(graph), False
            self._publish(state.store, graph, trained, refresher)

    def replace_verdicts(self, verdicts: Verdicts) -> None:
        with self._replacing:
            self._verdicts = verdicts
            self._answer_from(self._followed.state.with_verdicts(verdicts), self._refresher)

    def supposing(self, graph: Graph) -> EngineState:
        """The predictions if the data were this graph, which must be nearly the present one. Nothing is replaced."""
        self.prepare_to_follow()
        with self._replacing:
            state, refresher, graph = self.answerer.state, self._refresher, viewed(graph, self.trained.views)
        model = (
            refresher.moved_to(graph).scored(_ALL_SCORES).model
            if refresher
            else Model.absent(graph, state.model.report.notes[0])
        )
        return EngineState(state.store, graph, model, self._device, state.verdicts)

    def drift(self) -> dict[str, float]:
        """How far the links between IRIs are from those that the model was trained on."""
        trained, state = self.trained, self.latest.state
        graph = state.graph
        if graph.fingerprint == trained.fingerprint or not trained.adapter:
            return {"added": 0, "removed": 0, "share": 0}
        before = int((trained.fitted_links[:, [0, 2]].max(axis=1) < len(trained.iris)).sum())
        kept = int(np.count_nonzero(graph.between_named(state.model.fitted_links)))
        added = int(graph.between_named(state.evidence_graph.links).sum()) - kept
        return {"added": added, "removed": before - kept, "share": round((added + before - kept) / before, 4)}


def graph_as_read(state: EngineState) -> Graph:
    """With the fingerprint and the numbers that a fresh start would give it."""
    return (
        read_graph(state.store) if state.graph.fingerprint.startswith(EDITED) else state.graph.unviewed or state.graph
    )


def _predicates_read(plan: Plan, iris: set[str]) -> Collection[str] | None:
    """Those that it names. A variable may stand for any in qase:score(), or as the property of a restriction."""
    return None if plan.uses_score or not iris.isdisjoint(RESTRICTION_FORMS.values()) else iris
