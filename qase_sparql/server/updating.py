"""Updates. Each is on disk, and in every later answer, before it is acknowledged."""

from collections.abc import Sequence

from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.answerer import placed_errors
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.answering.updates import update_steps
from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import QueryTimeoutError, StoreError, TooCostlyError
from qase_sparql.server.protocol import Operation
from qase_sparql.store.base import Call
from qase_sparql.store.commits import Committer
from qase_sparql.store.sources.uploads import Upload
from qase_sparql.store.updating.staging import Step
from qase_sparql.store.updating.writer import Outcome, UpdateJob


class Updater:
    """Applies updates to a store folder."""

    def __init__(self, live: LiveState, committer: Committer) -> None:
        self._live, self._committer = live, committer

    def update(self, operation: Operation, options: Options, base: str | None, deadline: Deadline) -> list[str]:
        """Gives its notes. If it raises, nothing was changed."""
        answerer = self._live.latest
        plan = answerer.new_plan(operation.text, is_update=True, deadline=deadline, base=base)
        if plan.predicts:
            self._live.notes_on_training(plan, options)
            answerer = self._live.answerer
            plan.vocabulary = answerer.state.vocabulary
        call = answerer.call(plan, deadline, operation.dataset)
        with placed_errors(plan):
            steps, notes = update_steps(plan, options, answerer.state, call)
            self.run(steps, call)
        return notes

    def run(self, steps: Sequence[Step | Upload], call: Call) -> Outcome:
        try:
            with self._live.activity.request():
                return self._committer.update(UpdateJob(list(steps), call.score is not None), call)
        except (QueryTimeoutError, TooCostlyError, StoreError) as error:
            raise type(error)(f"{str(error).rstrip('.')}. The update was not applied.") from None
