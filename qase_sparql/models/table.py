"""The confident links, computed once. They have the last word: any other link scores below their floor."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, row_keys
from qase_sparql.models.reasons import WIDTH

LOWEST_FLOOR = 0.001


@dataclass(frozen=True)
class LinkTable:
    links: Ints  # [links, 3], sorted by predicate
    scores: Floats
    floor: float
    tail_offsets: Floats  # for each predicate, the embedding score of a link at the floor; inf if it has none
    reason_ids: Ints  # for each link, a row of `reasons`
    reasons: Ints  # see `Reason`
    mentions: Ints  # [mentions, 2]: the first entity's text names the second
    cues: list[str]

    def only(self, rows: Ints | Bools) -> "LinkTable":
        order = np.argsort(self.links[rows, 1], kind="stable")
        return replace(
            self,
            links=self.links[rows][order],
            scores=self.scores[rows][order],
            reason_ids=self.reason_ids[rows][order],
        )

    def touches(self, entities: Ints) -> Bools:
        """For each link, whether one of its ends is among these."""
        return np.asarray(np.isin(self.links[:, [0, 2]], entities).any(axis=1))

    def extended(self, links: Ints, scores: Floats, reasons: Ints) -> "LinkTable":
        """With these links too. `reasons` has a row for each."""
        _, firsts, reason_ids = np.unique(row_keys(reasons.T + 1, len(reasons)), return_index=True, return_inverse=True)
        whole = replace(
            self,
            links=np.concatenate([self.links, links]),
            scores=np.append(self.scores, scores).astype(np.float32),
            reason_ids=np.append(self.reason_ids, len(self.reasons) + reason_ids),
            reasons=np.concatenate([self.reasons, reasons[firsts]]),
        )
        return whole.only(np.arange(len(whole.links)))

    @classmethod
    def empty(cls, predicate_count: int) -> "LinkTable":
        def nothing(*width: int) -> Ints:
            return np.empty((0, *width), dtype=np.int64)

        offsets = np.full(predicate_count, np.inf, dtype=np.float32)
        return cls(
            nothing(3), np.empty(0, np.float32), LOWEST_FLOOR, offsets, nothing(), nothing(WIDTH), nothing(2), []
        )
