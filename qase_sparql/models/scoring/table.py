"""The scored links, computed once. They have the last word: any other link scores below their floor."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, row_keys
from qase_sparql.graph.delta import Delta
from qase_sparql.models.evidence.reasons import WIDTH, renumbered_reasons

LEAST_WORTH_LISTING = 0.001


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

    def extended(self, links: Ints, scores: Floats, reasons: Ints) -> LinkTable:
        """With these links too. `reasons` has a row for each."""
        _, firsts, reason_ids = np.unique(
            row_keys(reasons.T - reasons.min(initial=0), len(reasons)), return_index=True, return_inverse=True
        )
        is_used = np.bincount(self.reason_ids, minlength=len(self.reasons)) > 0
        whole = replace(
            self,
            links=np.concatenate([self.links, links]),
            scores=np.append(self.scores, scores).astype(np.float32),
            reason_ids=np.append(np.cumsum(is_used)[self.reason_ids] - 1, is_used.sum() + reason_ids),
            reasons=np.concatenate([self.reasons[is_used], reasons[firsts]]),
        )
        return whole.only(np.arange(len(whole.links)))

    def renumbered(self, delta: Delta) -> LinkTable:
        """For the graph after a change, less the links that are now stored or have lost a term."""
        links, predicates = delta.links(self.links), delta.link_predicates[: len(self.tail_offsets)]
        kept = np.flatnonzero(links.min(axis=1, initial=0) >= 0)
        offsets = np.full(delta.new.link_predicate_count, np.inf, np.float32)
        offsets[predicates[predicates >= 0]] = self.tail_offsets[predicates >= 0]
        moved = replace(self, links=links, reasons=renumbered_reasons(self.reasons, delta), tail_offsets=offsets)
        return moved.only(kept[~delta.new.has_links(links[kept])])

    @classmethod
    def empty(cls, predicate_count: int) -> LinkTable:
        def nothing(*width: int) -> Ints:
            return np.empty((0, *width), dtype=np.int64)

        offsets = np.full(predicate_count, np.inf, dtype=np.float32)
        return cls(nothing(3), np.empty(0, np.float32), LEAST_WORTH_LISTING, offsets, nothing(), nothing(WIDTH))
