"""The links that have a verdict."""

from dataclasses import replace
from typing import get_args

import numpy as np

from qase_sparql.engine.curation.link_list import Kind, LinkList, Suggestion
from qase_sparql.engine.state.engine_state import EngineState


class JudgedLinks(LinkList):
    """The latest first. They have no score."""

    kind, if_empty = "accepted", "Nothing has been judged yet."

    def __init__(self, state: EngineState) -> None:
        super().__init__(state, state.judged.links[::-1], np.zeros(len(state.judged)))

    def reason(self, link: list[int]) -> str:
        verdict = self._state.judged.by_link[tuple(link)]
        action = "Accepted unread, with its group" if verdict.batch else "Accepted" if verdict.accepted else "Rejected"
        details = {"time": " on {:.10}", "score": ", at the score {}"}
        said = "".join(words.format(verdict.fields[key]) for key, words in details.items() if verdict.fields.get(key))
        return f"{action}{said}." + " It is stored." * (link[2] in self._state.stored_values(*link[:2]))

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        logged = self._state.judged.by_link[tuple(link)].fields.get("kind")
        kind: Kind = next((each for each in get_args(Kind) if each == logged), "predicted")
        return replace(super()._suggestion(link, score), kind=kind)
