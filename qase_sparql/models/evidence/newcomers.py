"""The slots of newcomers, and their candidates. With no links to go by, they are judged from their own end alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, run_starts
from qase_sparql.models.evidence.candidates import RelationEvidence, as_matrix
from qase_sparql.models.evidence.evidence_set import NEWCOMER, EvidenceSet
from qase_sparql.models.evidence.reasons import Reasons

_LEAST_USUAL = 0.02  # a newcomer is asked for each relation that this share of its kind have
_BREADTH = 3  # times the usual number of candidates: there are few such slots, and less to go by


class NewcomerCandidates:
    """For one relation: pairs of a newcomer and a target."""

    def __init__(
        self, evidence: EvidenceSet, columns: Sequence[str], relation: int, newcomers: Ints, may_be_target: Bools
    ) -> None:
        view, self.relation = evidence.view, relation
        slots, opposite = view.both_ends(relation // 2, rare_too=True)[:: -1 if relation % 2 else 1]
        usual = view.kinds.mean(slots.degrees > 0)
        asked = newcomers[(usual[newcomers] >= _LEAST_USUAL) & (slots.degrees[newcomers] == 0)]
        # A leaf can become a parent, so any entity of a fitting kind is a target.
        is_target = (opposite.is_plausible | (view.kinds.mean(opposite.degrees > 0) >= _LEAST_USUAL)) & may_be_target
        is_target &= view.graph.possible_targets(relation)
        slots = slots.including(asked, asked[:0])
        slots = replace(slots, sources=asked, is_target=is_target, breadth=_BREADTH * slots.breadth)
        self._evidence = RelationEvidence(evidence, slots, columns)
        proposed = self._evidence.candidates()
        order = np.argsort(keys := slots.keys(proposed.sources, proposed.targets))
        starts = run_starts(keys[order])
        self.sources, self.targets = np.divmod(keys[order[starts]], view.graph.entity_count)
        self.rough_chances = np.maximum.reduceat(proposed.rough_chances[order], starts)

    def links(self) -> Ints:
        subjects, objects = (self.targets, self.sources) if self.relation % 2 else (self.sources, self.targets)
        return np.column_stack([subjects, np.full(len(subjects), self.relation // 2), objects])

    def features(self, rows: Ints, columns: Sequence[str]) -> Floats:
        return as_matrix(columns, {NEWCOMER: self._evidence.features(self.sources[rows], self.targets[rows])})

    def reasons(self, rows: Ints) -> Reasons:
        return self._evidence.reasons(self.sources[rows], self.targets[rows])
