"""Evidence from look-alikes: how similar the target is to the source, and what the source's look-alikes link to.

There is one source of evidence for each way of being alike.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from qase_sparql.arrays import Bools, Floats, Ints, find, joined, or_zero, rank_in_group, run_starts
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, Proposals, SlotEvidence, SourceState
from qase_sparql.models.evidence.reasons import COUNTS, TERMS, UNUSED, Reason, Reasons
from qase_sparql.models.evidence.view import GraphView, Slots
from qase_sparql.models.text.vectors import Neighbours, Vectors

_SHARPNESS = 3  # a vote weighs this power of the similarity, so that a few close look-alikes outvote many far ones
_WIDEST_VOTER = 200  # values; one with more would cost much, and single none out
_SLOTS_AT_ONCE = 4096
_DOUBT = 0.1  # an imagined voter's weight, so that far look-alikes make a weak reason even if they agree
_CLOSE = 0.5  # a voter is counted in a reason if it has this share of the nearest one's similarity


class LookAlikeSource(EvidenceSource):
    """A reason has the two nearest voters, how many close ones agree, and how many there are."""

    feature_names = (
        *("similarity", "below_most_similar", "vote", "log_vote", "vote_share", "below_best_share"),
        *("nearest_voter", "below_nearest_holder", "nearest_holder", "best_share"),
    )

    likeness: ClassVar[str]  # how a reason says it
    clarity: ClassVar[float] = 1  # how readily a reader sees this kind of likeness, which weighs it as a reason

    @property
    @abstractmethod
    def vectors(self) -> Vectors: ...

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _LookAlikes(self.view, self.vectors, slots, self.clarity)

    @classmethod
    def explain(cls, reason: Reason, source: int, target: int, state: SourceState, citer: Citer) -> Explanation | None:
        voters, adjacency = np.array(reason.terms), citer.graph.adjacency
        if not adjacency.contains(voters, reason.relation, np.full(len(voters), target)).all():
            return None
        names, (agreeing, close) = " and ".join(map(citer.name, reason.terms)), reason.counts
        predicate, value, is_one = citer.predicate(reason.relation), citer.name(target), len(voters) == 1
        if reason.relation % 2:
            link = f"and {value} has {'that' if is_one else 'both'} as {predicate}"
        else:
            link = f"which {'has' if is_one else 'both have'} {predicate} {value}"
        record = f" That holds for {agreeing} of its {close} closest look-alikes." * (close > 2)
        triples = (each for voter in reason.terms for each in citer.step(voter, reason.relation, target).triples)
        return Explanation(f"Because {citer.name(source)} {cls.likeness} {names}, {link}.{record}", tuple(triples))


class SimilarWords(LookAlikeSource):
    """Alike in the words of their names and descriptions."""

    name, likeness = "similar_words", "shares words with"

    @property
    def vectors(self) -> Vectors:
        return self.view.text.documents.word_vectors


class SimilarNames(LookAlikeSource):
    """Alike in the spelling of their names."""

    name, likeness = "similar_names", "is named like"

    @property
    def vectors(self) -> Vectors:
        return self.view.text.documents.character_vectors


class SimilarTraits(LookAlikeSource):
    """Alike in their links and categories."""

    name, likeness, clarity = "similar_traits", "shares other values with", 0.7

    @property
    def vectors(self) -> Vectors:
        return self.view.traits.vectors


def nearest_voters(vectors: Vectors, slots: Slots, effort: Effort) -> Neighbours:
    """For each slot, the most similar entities that have the relation."""
    holders = np.flatnonzero((slots.degrees > 0) & (slots.degrees <= _WIDEST_VOTER) & slots.is_plausible)
    return vectors.nearest(slots.sources, holders, effort.voters, effort)


@dataclass(frozen=True)
class _Ballots:
    """The open pairs that some voter links to."""

    pairs: Ints  # sorted: see `Slots.keys`
    votes: Floats
    agreeing: NDArray[np.int8]  # of the close voters
    nearest_voter: Floats  # its similarity
    voters: NDArray[np.int32]  # the nearest two

    @classmethod
    def of(cls, slots: Slots, neighbours: Neighbours, is_close: Bools) -> _Ballots:
        owners, voters, similarities = neighbours
        rows, targets = slots.graph.adjacency.follow(voters, slots.relation)
        keys = slots.keys(owners[rows], targets)
        order = np.argsort(keys, kind="stable")  # so each pair's nearest voter comes first
        starts = run_starts(keys[order])
        rows, sizes, pairs = rows[order], np.diff(starts, append=len(order)), keys[order[starts]]
        is_open = slots.is_open(*np.divmod(pairs, slots.graph.entity_count))
        votes, agreeing = np.add.reduceat(np.column_stack([similarities**_SHARPNESS, is_close])[rows], starts)[
            is_open
        ].T
        starts, sizes = starts[is_open], sizes[is_open]
        first, second = rows[starts], rows[starts + (sizes > 1)]
        nearest = np.column_stack([voters[first], np.where((sizes > 1) & is_close[second], voters[second], UNUSED)])
        return cls(pairs[is_open], votes, agreeing.astype(np.int8), similarities[first], nearest.astype(np.int32))


class _LookAlikes(SlotEvidence):
    """Each slot's most similar targets, and the votes of the most similar entities that have the relation."""

    def __init__(self, view: GraphView, vectors: Vectors, slots: Slots, clarity: float) -> None:
        self._slots, self._clarity, count = slots, clarity, len(slots.sources)
        similar = vectors.nearest(slots.sources, np.flatnonzero(slots.is_target), slots.breadth, view.effort)
        kept = np.flatnonzero(slots.is_open(similar.entities, similar.others))
        kept = kept[np.argsort(slots.keys(similar.entities[kept], similar.others[kept]))]
        self._similar = Proposals(similar.entities[kept], similar.others[kept], similar.similarities[kept])
        self._most_similar = slots.highest(self._similar.sources, self._similar.rough_chances)

        owners, voters, similarities = nearest_voters(vectors, slots, view.effort)
        self._nearest_holder = slots.highest(owners, similarities)
        self._weight = np.bincount(slots.rows[owners], similarities**_SHARPNESS, count)
        is_close = similarities >= _CLOSE * self._nearest_holder[slots.rows[owners]]
        self._close = np.bincount(slots.rows[owners], is_close, count)

        ballots = (
            _Ballots.of(slots, Neighbours(owners[own], voters[own], similarities[own]), is_close[own])
            for own in np.split(np.arange(len(owners)), owners.searchsorted(slots.sources[::_SLOTS_AT_ONCE])[1:])
        )
        self._pairs, self._votes, self._agreeing, self._nearest_voter, self._voters = vars(
            joined(list(ballots))
        ).values()
        owners = self._owners(slice(None))
        self._shares = (self._votes / (self._weight[slots.rows[owners]] + 1e-9)).astype(np.float32)
        self._best_share = slots.highest(owners, self._shares)

    def _owners(self, rows: Ints | slice) -> Ints:
        return np.asarray(self._pairs[rows] // self._slots.graph.entity_count)

    def _strengths(self, rows: Ints) -> Floats:
        return np.asarray(self._votes[rows] / (self._weight[self._slots.rows[self._owners(rows)]] + _DOUBT))

    def candidates(self) -> Proposals:
        top = np.flatnonzero(rank_in_group(self._owners(slice(None)), self._votes) < self._slots.breadth)
        sources, targets, similarities = self._similar
        chances = np.append(self._strengths(top), similarities**_SHARPNESS / 4)
        owners, voted = np.divmod(self._pairs[top], self._slots.graph.entity_count)
        return Proposals(np.append(owners, sources), np.append(voted, targets), chances)

    def features(self, sources: Ints, targets: Ints) -> Features:
        slots, keys = self._slots.rows[sources], self._slots.keys(sources, targets)
        rows = find(self._pairs, keys)
        votes, shares, nearest = (or_zero(each, rows) for each in (self._votes, self._shares, self._nearest_voter))
        similar = self._similar
        similarities = or_zero(similar.rough_chances, find(self._slots.keys(similar.sources, similar.targets), keys))
        return {
            "similarity": similarities,
            "below_most_similar": similarities - self._most_similar[slots],
            "vote": np.log1p(4 * votes),
            "log_vote": np.log(votes + 1e-3),
            "vote_share": np.sqrt(shares),
            "below_best_share": shares - self._best_share[slots],
            "nearest_voter": nearest,
            "below_nearest_holder": nearest - self._nearest_holder[slots],
            "nearest_holder": self._nearest_holder[slots],
            "best_share": self._best_share[slots],
        }

    def reasons(self, sources: Ints, targets: Ints) -> Reasons:
        reasons, rows = Reasons.none(len(sources)), find(self._pairs, self._slots.keys(sources, targets))
        places, rows = np.flatnonzero(rows >= 0), rows[rows >= 0]
        reasons.strengths[places] = self._strengths(rows) * self._clarity
        reasons.rows[places, TERMS] = self._voters[rows]
        reasons.rows[places, COUNTS] = np.column_stack(
            [self._agreeing[rows], self._close[self._slots.rows[sources[places]]]]
        )
        return reasons
