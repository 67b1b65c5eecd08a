"""A server's first model, which is trained while it already gives stored and entailed rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from qase_sparql.cli import wiring
from qase_sparql.cli.summary import print_summary
from qase_sparql.cli.terminal import note, say
from qase_sparql.cli.training_process import trained_apart
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState, graph_as_read
from qase_sparql.engine.answering.training_status import TrainingStatus
from qase_sparql.errors import QaseError
from qase_sparql.graph.graph import Graph
from qase_sparql.models.model import Model
from qase_sparql.server.upkeep import warm_up_cones

# A graph of this many links takes long enough to be worth a lean model first. A time limit would not do for that: it
# leaves whole predicates out.
_LINKS_FOR_AN_EARLY_MODEL = 8000
_EARLY_CONFIG = {"effort": 0.02, "embedding": {"folds": 1, "epochs": 5}}


@dataclass(frozen=True)
class FirstTraining:
    """`keep` saves the whole model, so that a restart finds it."""

    live: LiveState
    learning: wiring.Learning
    device: str
    keep: Callable[[Model], None]

    def __call__(self, lifetime: Deadline) -> None:
        live, graph = self.live, graph_as_read(self.live.answerer.state)
        say(f"Training a model on {len(graph.links):,} links, in the background. /health?ready tells when it is there.")
        try:
            for model, is_last in trained_apart(graph, self._runs(graph), lifetime, partial(setattr, live, "training")):
                if is_last:
                    self.keep(model)
                if model.adapter or is_last:
                    live.replace_model(model)
                if is_last:
                    print_summary(model.report, live.latest.state.labels)
                    live.training = None
                    say("The model is ready.")
                    warm_up_cones(live, lifetime)
        except QaseError as error:
            live.training = TrainingStatus(failure=str(error))
            note([live.training.note(can_predict=False)])

    def _runs(self, graph: Graph) -> list[dict[str, Any]]:
        whole = self.learning.options | {"device": self.device, "checkpoints": wiring.cache_folder()}
        early = {"method": "cqd-a", "config": _EARLY_CONFIG, "device": self.device}
        needs_early_model = len(graph.links) >= _LINKS_FOR_AN_EARLY_MODEL and not self.live.trained.adapter
        return [early] * needs_early_model + [whole]
