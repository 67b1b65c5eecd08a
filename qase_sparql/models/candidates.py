"""The links of one predicate that are worth scoring, with their features from both ends."""

from collections.abc import Iterator

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, run_starts
from qase_sparql.models.evidence import Evidence

_LINKS_A_CHUNK = 30_000
_MOST_OF_A_NAME = 0.7


class Candidates:
    def __init__(self, evidence: Evidence, predicate: int) -> None:
        self._evidence, self._predicate = evidence, predicate
        self._forward, self._backward = evidence.ends(predicate)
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

    def features_in_chunks(self) -> Iterator[Floats]:
        for start in range(0, len(self.links), _LINKS_A_CHUNK):
            yield self.features(self.links[start : start + _LINKS_A_CHUNK])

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

    def reasons(self, links: Ints) -> Ints:
        subjects, _, objects = links.T
        forward_confidence, forward = self._forward.reasons(subjects, objects)
        backward_confidence, backward = self._backward.reasons(objects, subjects)
        return np.where((forward_confidence >= backward_confidence)[:, None], forward, backward)
