"""Summing up the votes that rules cast for pairs, which path rules and rules with a constant do alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Floats, Ints, find, joined, rank_in_group, run_starts
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.evidence.protocol import Features, Proposals, SlotEvidence
from qase_sparql.models.evidence.view import Slots

VOTE_FEATURES = ("best", "combined", "log_best", "log_doubt", "below_slots_best")


@dataclass(frozen=True)
class Tally:
    """The pairs that some rule reaches, with what the rules say of each."""

    pairs: Ints  # sorted: see `Slots.keys`
    columns: Floats  # the best confidence, the combined one, and then the maximum of each of the source's measures
    clearest_rules: Ints
    ranks: Ints  # among the slot's pairs, by their combined confidence

    @classmethod
    def of(
        cls,
        slots: Slots,
        effort: Effort,
        pairs: Ints,
        rules: Ints,
        votes: tuple[Floats, Floats],
        measures: Sequence[Floats],
    ) -> Tally:
        """The arrays have a row for each vote, sorted by pair. `votes` are its confidence and its worth as a reason."""
        (confidence, clarity), starts = votes, run_starts(pairs)
        is_clearest = clarity == np.repeat(np.maximum.reduceat(clarity, starts), np.diff(starts, append=len(pairs)))
        combined = np.log1p(np.add.reduceat(-np.log1p(-confidence), starts))
        best, *others = (np.maximum.reduceat(column, starts) for column in (confidence, *measures))
        columns = np.column_stack([best, combined, *others]).astype(np.float32)
        ranks = rank_in_group(pairs[starts] // slots.graph.entity_count, columns[:, 1])
        kept, clearest = ranks < effort.votes_a_slot, np.maximum.reduceat(np.where(is_clearest, rules, -1), starts)
        return cls(pairs[starts[kept]], columns[kept], clearest[kept], ranks[kept])


class Votes(SlotEvidence):
    """The tallies of all the slots, to look pairs up in. A subclass casts the votes, and gives the reasons."""

    def __init__(self, slots: Slots, tallies: Sequence[Tally], measures: Sequence[str]) -> None:
        self._slots, self._measures = slots, measures
        self._tally = joined(tallies)
        self._sources, self._targets = np.divmod(self._tally.pairs, slots.graph.entity_count)
        self._slots_best = slots.highest(self._sources, self._tally.columns[:, 0])

    def candidates(self) -> Proposals:
        top = self._tally.ranks < self._slots.breadth
        return Proposals(self._sources[top], self._targets[top], self._tally.columns[top, 0])

    def features(self, sources: Ints, targets: Ints) -> Features:
        rows = find(self._tally.pairs, self._slots.keys(sources, targets))
        columns = np.zeros((len(rows), self._tally.columns.shape[1]), np.float32)
        columns[rows >= 0] = self._tally.columns[rows[rows >= 0]]
        best, combined, *others = columns.T
        own: Mapping[str, Floats] = dict(zip(self._measures, others, strict=True))
        return {
            "best": best,
            "combined": combined,
            "log_best": np.log(best + 0.01),
            "log_doubt": np.log(1.01 - best),
            "below_slots_best": best - self._slots_best[self._slots.rows[sources]],
            **own,
        }

    def clearest_rules(self, sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
        """The places of the pairs that have a vote, and the rule that is the best reason for each."""
        rows = find(self._tally.pairs, self._slots.keys(sources, targets))
        return np.flatnonzero(rows >= 0), self._tally.clearest_rules[rows[rows >= 0]]
