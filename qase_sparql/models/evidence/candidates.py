"""The links of one predicate that are worth scoring, with their features and reasons from both ends."""

from collections.abc import Mapping, Sequence

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, run_starts
from qase_sparql.models.evidence.evidence_set import ENDS, NEWCOMER, EvidenceSet, sources_of
from qase_sparql.models.evidence.protocol import Features, Proposals
from qase_sparql.models.evidence.reasons import RELATION, SOURCE, Reasons
from qase_sparql.models.evidence.view import Slots

_WEAKEST_REASON = 0.05  # a rule that holds less often would only puzzle a reader
_LEAST_CHANCE_AROUND = 0.1


class RelationEvidence:
    """What the sources behind these columns say of some slots of one relation."""

    def __init__(self, evidence: EvidenceSet, slots: Slots, columns: Sequence[str]) -> None:
        self._relation, self._least_chance = slots.relation, evidence.view.effort.least_chance
        self._numbers, used = (
            {source.name: number for number, source in enumerate(evidence.sources)},
            sources_of(columns),
        )
        self._by_source = {source.name: source.for_slots(slots) for source in evidence.sources if source.name in used}

    def candidates(self) -> Proposals:
        """A pair comes once for each source that proposes it."""
        parts = [each.candidates() for each in self._by_source.values()]
        sources, targets, chances = map(np.concatenate, zip(*parts, strict=True))
        kept = chances >= self._least_chance
        return Proposals(sources[kept], targets[kept], chances[kept])

    def features(self, sources: Ints, targets: Ints) -> Features:
        return {
            f"{source}.{name}": column
            for source, evidence in self._by_source.items()
            for name, column in evidence.features(sources, targets).items()
        }

    def reasons(self, sources: Ints, targets: Ints) -> Reasons:
        """The strongest for each pair."""
        best = Reasons.none(len(sources))
        for name, evidence in self._by_source.items():
            own = evidence.reasons(sources, targets)
            own.rows[:, SOURCE], own.rows[:, RELATION] = self._numbers[name], self._relation
            own.strengths[own.strengths < _WEAKEST_REASON] = 0
            best = best.or_stronger(own)
        return best


class Candidates:
    """`links` are those that a slot at either end proposes. Each has one row of features, and so one score."""

    def __init__(self, evidence: EvidenceSet, columns: Sequence[str], forward: Slots, backward: Slots) -> None:
        self.predicate, self._stride = forward.relation // 2, forward.graph.entity_count
        of_objects = [column for column in columns if column.startswith(ENDS[1])]
        self._ends = RelationEvidence(evidence, forward, columns), RelationEvidence(evidence, backward, of_objects)
        ahead, back = (end.candidates() for end in self._ends)
        pairs = np.append(forward.keys(ahead.sources, ahead.targets), forward.keys(back.targets, back.sources))
        order = np.argsort(pairs)
        starts = run_starts(pairs[order])
        subjects, objects = np.divmod(pairs[order[starts]], self._stride)
        self.links = np.column_stack([subjects, np.full(len(starts), self.predicate), objects])
        self.rough_chances = np.maximum.reduceat(np.append(ahead.rough_chances, back.rough_chances)[order], starts)

    @classmethod
    def of_predicate(cls, evidence: EvidenceSet, columns: Sequence[str], predicate: int) -> Candidates:
        return cls(evidence, columns, *evidence.view.both_ends(predicate))

    @classmethod
    def around(
        cls, evidence: EvidenceSet, columns: Sequence[str], predicate: int, focus: Ints, former: Ints
    ) -> Candidates:
        """The likely ones that the entities in focus propose, and those of their `former` links that are plausible.

        Each other end costs as much as a slot in focus, so long shots are left to the next full pass.
        """
        forward, backward = evidence.view.both_ends(predicate)
        former = former[forward.is_plausible[former[:, 0]] & forward.is_target[former[:, 2]]]
        found = cls(evidence, columns, forward.only(focus), backward.only(focus))
        likely = found.links[found.rough_chances >= _LEAST_CHANCE_AROUND]
        if len(links := np.unique(np.concatenate([likely, former]), axis=0)):
            found = cls(evidence, columns, forward.only(distinct(links[:, 0])), backward.only(distinct(links[:, 2])))
        found.links, found.rough_chances = links, np.zeros(len(links))
        return found

    def keep(self, rows: Bools) -> None:
        self.links, self.rough_chances = self.links[rows], self.rough_chances[rows]

    def features(self, links: Ints, columns: Sequence[str]) -> Floats:
        """[links, columns]. A newcomer's columns are those of the subject."""
        subjects, _, objects = links.T
        forward, backward = self._ends[0].features(subjects, objects), self._ends[1].features(objects, subjects)
        return as_matrix(columns, {ENDS[0]: forward, ENDS[1]: backward, NEWCOMER: forward})

    def reasons(self, links: Ints) -> Reasons:
        subjects, _, objects = links.T
        return self._ends[0].reasons(subjects, objects).or_stronger(self._ends[1].reasons(objects, subjects))


def as_matrix(columns: Sequence[str], by_end: Mapping[str, Features]) -> Floats:
    found = [by_end[end][name] for end, name in (column.split(".", 1) for column in columns)]
    return np.array(found, np.float32).T.copy()
