"""The links of one predicate that are worth scoring, with their features from both ends."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, run_starts
from qase_sparql.models.evidence import Evidence

_MOST_OF_A_NAME = 0.7


class Candidates:
    def __init__(self, evidence: Evidence, predicate: int, also: Ints | None = None) -> None:
        """The links in `also` can be given features too, however implausible they are."""
        self._evidence, self._predicate = evidence, predicate
        self._forward, self._backward = evidence.ends(predicate, also)
        stride = evidence.graph.entity_count
        subjects, objects, promise = self._forward.candidates
        more_objects, more_subjects, more_promise = self._backward.candidates
        pairs = np.concatenate([subjects * stride + objects, more_subjects * stride + more_objects])
        order = np.argsort(pairs)
        starts = run_starts(pairs[order])
        subjects, objects = np.divmod(pairs[order[starts]], stride)
        self.links = np.column_stack([subjects, np.full(len(starts), predicate), objects])
        # A rough chance of being true, known before the features are.
        self.promise = np.maximum.reduceat(np.concatenate([promise, more_promise])[order], starts)

    def features(self, links: Ints) -> Floats:
        """A link has one row, whichever end listed it, and so one score."""
        subjects, _, objects = links.T
        return np.hstack([self._forward.features(subjects, objects), self._backward.features(objects, subjects)])

    def trust(self) -> Floats:
        """1 for each link, unless the text would very likely have confirmed it and does not."""
        stored = self._evidence.graph.links
        stored = stored[stored[:, 1] == self._predicate]
        usually = self._is_in_text(stored[:: len(stored) // 2000 + 1]).mean()
        return np.where(self._is_in_text(self.links), 1, (1 - usually) ** 4)

    def _is_in_text(self, links: Ints) -> Bools:
        subjects, _, objects = links.T
        overlap = self._evidence.text.name_overlap
        return np.maximum(overlap(subjects, objects), overlap(objects, subjects)) >= _MOST_OF_A_NAME

    def reasons(self, links: Ints) -> tuple[Floats, Ints]:
        """The confidence of each link's best rule, and that rule as a row of `Reason`."""
        subjects, _, objects = links.T
        forward_confidence, forward = self._forward.reasons(subjects, objects)
        backward_confidence, backward = self._backward.reasons(objects, subjects)
        rules = np.where((forward_confidence >= backward_confidence)[:, None], forward, backward)
        return np.maximum(forward_confidence, backward_confidence), rules
