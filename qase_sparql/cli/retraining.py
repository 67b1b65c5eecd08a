"""`serve --retrain`: a new model once the data has drifted."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from qase_sparql.cli.terminal import say
from qase_sparql.cli.training_process import trained_apart
from qase_sparql.cli.wiring import Learning
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.live import LiveState, graph_as_read
from qase_sparql.errors import ModelError, QaseError
from qase_sparql.models.model import Model
from qase_sparql.store.terms import split_form

_LEAST_DRIFT = 0.1  # links added or removed, as a share of those that the model was trained on


class Retrainer:
    """`keep` saves each new model, so that a restart finds it."""

    def __init__(self, live: LiveState, learning: Learning, device: str, keep: Callable[[Model], None]) -> None:
        self._live, self._learning, self._device, self._keep = live, learning, device, keep
        self._looked_at = ""  # the fingerprint of the data
        self._links_tried = 0  # in the last training that gave no model

    def __call__(self, lifetime: Deadline) -> None:
        graph = self._live.latest.state.graph
        if self._live.training or graph.fingerprint in (self._looked_at, self._live.trained.fingerprint):
            return
        self._looked_at = graph.fingerprint
        has_moved_on = abs(len(graph.links) - self._links_tried) > _LEAST_DRIFT * self._links_tried
        if has_moved_on and (not self._live.trained.adapter or self._live.drift()["share"] >= _LEAST_DRIFT):
            try:
                self._retrain(lifetime)
            except QaseError as error:
                self._links_tried = len(graph.links)
                say(f"Still using the old model. {error}")

    def _retrain(self, lifetime: Deadline) -> None:
        old, graph = self._live.trained, graph_as_read(self._live.answerer.state)
        say(f"The data has drifted from the model, so a new one is being trained on {len(graph.links):,} links.")
        options = _options_of(old) | {"history": self._learning.history, "device": self._device}
        whole = [model for model, _ in trained_apart(graph, [options], lifetime)]
        if not whole:
            return
        new = replace(whole[0], verdicts=old.verdicts)
        if not new.adapter:
            raise ModelError(new.report.notes[0])
        if self._live.trained is old:  # or else the user has put in a model meanwhile
            self._live.replace_model(new)
            self._links_tried = 0
            self._keep(new)
            say("Now using the retrained model.")


def _options_of(model: Model) -> dict[str, Any]:
    """Those that it was trained with. An older model does not record them, but shows what is not to be predicted."""
    options = dict(model.training_options)
    if not options and model.adapter:
        unpredicted = [iri for number, iri in enumerate(model.predicates) if not model.calibration.predicts(number)]
        complete, left_out = ([iri for iri in own if not split_form(iri)[1]] for own in (unpredicted, model.left_out))
        predicates = {"complete": complete, "leave_out": left_out}
        options["config"] = {"predicates": predicates, "search": msgspec.to_builtins(model.search)}
    encoders = (each.settings.get("text_model") for each in model.sources.values())
    return options | {"text_model": next(filter(None, encoders), None)}
