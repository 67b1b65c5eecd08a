"""The way of a query, from its text to its serialised answer."""

from dataclasses import dataclass
from functools import lru_cache

import pyoxigraph as ox

from qase_grammar.rules import broken_rules
from qase_sparql.deadline import Deadline
from qase_sparql.engine.blocks import BlockRewriter
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.engine.merge import Merge
from qase_sparql.engine.options import Options
from qase_sparql.engine.plan import Plan
from qase_sparql.engine.prediction import Prediction
from qase_sparql.errors import QueryError
from qase_sparql.store.base import TSV, Call, Dataset

_CACHED_PLANS = 512
_LONGEST_CACHED = 20_000


@dataclass(frozen=True)
class Answer:
    body: bytes
    notes: tuple[str, ...]


class Answerer:
    """Safe to share between threads."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._cached_plan = lru_cache(maxsize=_CACHED_PLANS)(self._plan)

    def plan(self, text: str) -> Plan:
        return self._cached_plan(text) if len(text) <= _LONGEST_CACHED else self._plan(text)

    def _plan(self, text: str) -> Plan:
        return Plan(text, self.knowledge.prefixes, self.knowledge.is_link)

    def answer(
        self,
        plan: Plan,
        options: Options,
        media_type: str,
        deadline: Deadline | None = None,
        dataset: Dataset | None = None,
    ) -> Answer:
        if options.mode == "exact" and (plan.blocks or plan.uses_score):
            raise QueryError("An exact query cannot use SERVICE qase:predict or qase:score(), which predict.")
        knowledge, notes = self.knowledge, dict[str, None]()
        call = Call(deadline or Deadline(), dataset, knowledge.score_as_decimal if plan.uses_score else None)
        try:
            if options.mode == "exact":
                return Answer(knowledge.store.query(plan.text, media_type, call), ())
            prediction = Prediction(knowledge, plan, call, lambda note: notes.update({note: None}))
            if plan.blocks:
                body = knowledge.store.query(
                    BlockRewriter(plan, options, prediction).standard_query(), media_type, call
                )
            elif plan.selection:
                body = _converted(Merge(plan, plan.selection, options, prediction).table().encode(), media_type)
            else:
                prediction.note(plan.why_exact)
                body = knowledge.store.query(plan.text, media_type, call)
        except SyntaxError as error:
            raise QueryError(str(next(broken_rules(plan.tree), f"The query is not valid SPARQL: {error}"))) from None
        return Answer(body, tuple(notes))


def _converted(table: bytes, media_type: str) -> bytes:
    if media_type == TSV:
        return table
    rows = ox.parse_query_results(table, ox.QueryResultsFormat.TSV)
    return rows.serialize(format=ox.QueryResultsFormat.from_media_type(media_type)) or b""
