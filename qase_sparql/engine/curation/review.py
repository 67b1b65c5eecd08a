"""Reviewing a large group by a random sample."""

import random
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.sampling import most_wrong
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.delta import Delta


@dataclass(frozen=True)
class ReviewProgress:
    """Links are in the numbers of one state of the graph."""

    sample: Ints  # judged, in the order in which they were drawn
    wrong: int  # of those
    rest: Ints  # unjudged, in the order in which they are to be drawn
    least_right: int  # of the rest, with 95% confidence


class GroupReview:
    """The group and the order of drawing are frozen at the start, so that no verdict changes what comes next."""

    def __init__(self, state: EngineState, group: LinkList, dice: random.Random | None = None) -> None:
        self.size, self._graph = len(group), state.graph
        self._links = group.links[(dice or random.Random()).sample(range(len(group)), len(group))]

    def progress(self, state: EngineState) -> ReviewProgress:
        """The sample ends at the first link that has no verdict, so a hard one cannot be skipped."""
        if state.graph is not self._graph:
            links = Delta(self._graph, state.graph).links(self._links)
            self._graph, self._links = state.graph, links[links.min(axis=1, initial=0) >= 0]
        judged, everyone = state.judged, LinkList(state, self._links, np.zeros(len(self._links)))
        is_read, is_wrong = (everyone.are_among(judged.links[judged.teaches & own]) for own in (True, ~judged.accepted))
        is_open = ~everyone.are_judged() & ~state.graph.has_links(self._links)
        kept = is_read | is_open  # one that was accepted unread, or stored, has left the group
        links, is_read, is_wrong = self._links[kept], is_read[kept], is_wrong[kept]
        sampled, rest = int(np.append(is_read, False).argmin()), links[~is_read]
        wrong = int(is_wrong[:sampled].sum())
        unseen = most_wrong(len(links), sampled, wrong) - int(is_wrong.sum())
        # If more are rejected than the bound allows, it has failed, and nothing is claimed.
        return ReviewProgress(links[:sampled], wrong, rest, max(len(rest) - unseen, 0) if unseen >= 0 else 0)
