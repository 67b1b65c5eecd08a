"""The scored links, computed once. They have the last word: any other link scores below their floor."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, row_keys
from qase_sparql.graph.delta import Delta
from qase_sparql.models.evidence.reasons import WIDTH, renumbered_reasons

LEAST_WORTH_LISTING = 0.001
_ALL = slice(None)


@dataclass(frozen=True)
class LinkTable:
    """Predicted links, with their scores and main reasons."""

    links: Ints  # [links, 3], sorted by predicate
    scores: Floats
    floor: float
    tail_offsets: Floats  # for each predicate, the embedding score of a link at the floor; inf if it has none
    reason_ids: Ints  # for each link, a row of `reasons`
    reasons: Ints  # see `Reason`

    @property
    def listing_floor(self) -> float:
        """The links below this serve only to rank. They are not listed, and no search joins them unless it ranks."""
        return max(self.floor, LEAST_WORTH_LISTING)

    def only(self, rows: Ints | Bools) -> LinkTable:
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
        return self._take(numbers[np.argsort(self.links[:, 1][numbers], kind="stable")])

    def _take(self, rows: Ints) -> LinkTable:
        return replace(self, links=self.links.take(rows, 0), scores=self.scores[rows], reason_ids=self.reason_ids[rows])

    def touches(self, entities: Ints, rows: slice = _ALL) -> Bools:
        """For each link in these rows, whether one of its ends is among these."""
        is_among = np.zeros(int(entities.max(initial=0)) + 2, bool)
        is_among[entities] = True
        return np.asarray(
            is_among.take(self.links[rows, 0], mode="clip") | is_among.take(self.links[rows, 2], mode="clip")
        )

    def extended(self, links: Ints, scores: Floats, reasons: Ints, replaced: Ints | None = None) -> LinkTable:
        """With these links too, in place of the `replaced` rows. `reasons` has a row for each."""
        _, firsts, reason_ids = np.unique(
            row_keys(reasons.T - reasons.min(initial=0), len(reasons)), return_index=True, return_inverse=True
        )
        is_used = np.bincount(self.reason_ids, minlength=len(self.reasons)) > 0
        whole = replace(
            self,
            links=np.concatenate([self.links, links]),
            scores=np.concatenate([self.scores, scores], dtype=np.float32),
            reason_ids=np.append((np.cumsum(is_used) - 1)[self.reason_ids], is_used.sum() + reason_ids),
            reasons=np.concatenate([self.reasons[is_used], reasons[firsts]]),
        )
        return whole.only(np.delete(np.arange(len(whole.links)), [] if replaced is None else replaced))

    def renumbered(self, delta: Delta) -> LinkTable:
        """For the graph after a change, less the links that are now stored or have lost a term."""
        moved = self
        if not delta.keeps_numbers:
            links, predicates = delta.links(self.links), delta.link_predicates[: len(self.tail_offsets)]
            offsets = np.full(delta.new.link_predicate_count, np.inf, np.float32)
            offsets[predicates[predicates >= 0]] = self.tail_offsets[predicates >= 0]
            moved = replace(self, links=links, reasons=renumbered_reasons(self.reasons, delta), tail_offsets=offsets)
            moved = moved.only((links[:, 0] | links[:, 1] | links[:, 2]) >= 0)
        near = np.flatnonzero(moved.touches(delta.changed_iris))
        stored = near[delta.new.has_links(moved.links[near])]
        return moved._take(np.delete(np.arange(len(moved.links)), stored)) if len(stored) else moved

    @classmethod
    def empty(cls, predicate_count: int) -> LinkTable:
        def nothing(*width: int) -> Ints:
            return np.empty((0, *width), dtype=np.int64)

        offsets = np.full(predicate_count, np.inf, dtype=np.float32)
        return cls(nothing(3), np.empty(0, np.float32), LEAST_WORTH_LISTING, offsets, nothing(), nothing(WIDTH))
