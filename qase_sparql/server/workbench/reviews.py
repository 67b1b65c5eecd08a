"""Reviews of large groups by a sample. Tabs share them, and they last while the server runs."""

import threading
import uuid
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from qase_sparql.arrays import Ints
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import OptionError
from qase_sparql.models.verdicts.lines import Verdict
from qase_sparql.server.workbench.lists import ListPages, Shown
from qase_sparql.server.workbench.rows import rows_of
lazy from qase_sparql.engine.curation.review import GroupReview, ReviewProgress

_MOST_REVIEWS = 20
_DRAWN_AHEAD, _SHOWN_BEHIND = 10, 50


class Reviews:
    """A group keeps its review until none of it is left, so that an unlucky sample cannot be drawn again."""

    def __init__(self, pages: ListPages) -> None:
        self._pages, self._lock = pages, threading.Lock()
        self._reviews: dict[Shown, GroupReview] = {}

    def _progress(self, state: EngineState, shown: Shown, may_start: bool) -> ReviewProgress:
        key = replace(shown, list="suggest", offset=0)
        with self._lock:
            if (review := self._reviews.get(key)) and (len((progress := review.progress(state)).rest) or not may_start):
                return progress
            if not may_start:
                raise OptionError("The server has lost this sample, but not your verdicts. Start the review again.")
            self._reviews[key] = review = GroupReview(state, self._pages.groups(state, key).found)
            if len(self._reviews) > _MOST_REVIEWS:
                del self._reviews[next(iter(self._reviews))]
            return review.progress(state)

    def progress(self, state: EngineState, shown: Shown, may_start: bool) -> object:
        progress = self._progress(state, shown, may_start)
        drawn = np.concatenate([progress.sample[-_SHOWN_BEHIND:], progress.rest[:_DRAWN_AHEAD]])
        counts = {"sampled": len(progress.sample), "wrong": progress.wrong, "rest": len(progress.rest)}
        return counts | {"least_right": progress.least_right, "rows": rows_of(state, _scored(state, drawn))}

    def lines_accepting_rest(self, state: EngineState, shown: Shown) -> str:
        terms, predicates = state.graph.terms, state.graph.predicates
        fields = {"time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), "batch": uuid.uuid4().hex[:8]}
        rest = self._progress(state, shown, may_start=False).rest.tolist()
        return "".join(f"{Verdict((terms[s], predicates[p], terms[o]), True, fields)}\n" for s, p, o in rest)


def _scored(state: EngineState, links: Ints) -> LinkList:
    return LinkList(state, links, np.array([state.links.score(*link) for link in links.tolist()]))
