"""The way of a query, from its text to its serialised answer."""

import contextlib
import copy
import tempfile
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial

import pyoxigraph as ox

from qase_grammar import write
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.blocks import BlockRewriter
from qase_sparql.engine.answering.merge import Merge
from qase_sparql.engine.answering.prediction import Prediction
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.planning.plan_cache import PlanCache
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import QueryError
from qase_sparql.store.base import TSV, Call, Chunks, Dataset, Store
from qase_sparql.store.embedded import from_table, serialise
from qase_sparql.store.xml_output import well_formed

_CHUNK = 1 << 20


class Answer:
    """Read `chunks` as they come, or `body` for all of them."""

    def __init__(self, chunks: Chunks, media_type: str, notes: Iterable[str]) -> None:
        self.notes = list(notes)  # XML may add one as it is read
        self.chunks = well_formed(chunks, self.notes.append) if media_type.endswith("xml") else chunks

    @cached_property
    def body(self) -> bytes:
        return b"".join(self.chunks)


class Answerer:
    """Safe to share between threads."""

    def __init__(self, state: EngineState, services: Collection[str] = ()) -> None:
        self.state = state
        self.new_plan = partial(Plan, prefixes=state.prefixes, vocabulary=state.vocabulary, services=services)
        self._plans, self._exact_plans = PlanCache(self.new_plan), PlanCache(self.new_plan, is_exact=True)

    def with_store(self, store: Store) -> Answerer:
        """With the same graph, model and plans."""
        answerer = copy.copy(self)
        answerer.state = self.state.with_store(store)
        return answerer

    def has_plans_of(self, other: Answerer) -> bool:
        return self._plans is other._plans

    def plan(self, text: str, deadline: Deadline | None = None, base: str | None = None) -> Plan:
        return self._plans.get(text, deadline, base)

    def exact_plan(self, text: str, deadline: Deadline | None = None, base: str | None = None) -> Plan:
        """For an exact answer only. More queries share such a plan."""
        return self._exact_plans.get(text, deadline, base)

    def call(self, plan: Plan, deadline: Deadline | None, dataset: Dataset | None) -> Call:
        return Call(deadline or Deadline(), dataset, self.state.score_as_decimal if plan.uses_score else None)

    def answer(
        self,
        plan: Plan,
        options: Options,
        media_type: str,
        deadline: Deadline | None = None,
        dataset: Dataset | None = None,
    ) -> Answer:
        if options.mode == "exact" and plan.predicts:
            raise QueryError("An exact query cannot use SERVICE qase:predict or qase:score(), which predict.")
        if options.mode == "certain" and plan.uses_score:
            raise QueryError("A query with mode=certain cannot use qase:score(), which predicts.")
        call, text, notes = self.call(plan, deadline, dataset), plan.text, dict[str, None]()
        if options.mode != "exact":
            prediction = Prediction(self.state, plan, call, lambda note: notes.update({note: None}))
            with placed_errors(plan):
                if plan.blocks:
                    text = write(BlockRewriter(plan, options, prediction).standard_tree())
                elif plan.selection:
                    table = Merge(plan, plan.selection, options, prediction).table().encode()
                    return Answer(_converted(table, media_type), media_type, notes)
                else:
                    prediction.note(plan.why_exact)
        return Answer(self._from_store(plan, text, media_type, call), media_type, notes)

    def _from_store(self, plan: Plan, text: str, media_type: str, call: Call) -> Chunks:
        with placed_errors(plan):
            yield from self.state.store.stream(text, media_type, call)


@contextlib.contextmanager
def placed_errors(plan: Plan) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise plan.refusal(error) from None


def _converted(table: bytes, media_type: str) -> Chunks:
    if len(table) < _CHUNK or media_type == TSV:
        yield from_table(table, media_type)
        return
    with tempfile.TemporaryFile() as spool:  # JSON and XML are several times the size
        serialise(ox.parse_query_results(table, ox.QueryResultsFormat.TSV), media_type, spool)
        spool.seek(0)
        yield from iter(partial(spool.read, _CHUNK), b"")
