"""The links of one predicate that are worth scoring, with their features from both ends."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, run_starts
from qase_sparql.models.end import End
from qase_sparql.models.evidence import Evidence

_MOST_OF_A_NAME = 0.7
_PRIOR_LINKS = 30


class Candidates:
    def __init__(self, evidence: Evidence, predicate: int, also: Ints | None = None, focus: Ints | None = None) -> None:
        """With a `focus`, only its entities list candidates, and the plausible links of `also` join them.

        Without one, the links of `also` are not candidates, but can be given features however implausible they are.
        """
        self._evidence, self.predicate = evidence, predicate
        subjects, objects = evidence.slots(2 * predicate), evidence.slots(2 * predicate + 1)
        also = evidence.graph.links[:0] if also is None else also
        if focus is None:
            subjects.plausible[also[:, 0]] = objects.plausible[also[:, 2]] = True
        self._forward, self._backward = End(evidence, subjects, objects, focus), End(evidence, objects, subjects, focus)
        self._list(also[subjects.plausible[also[:, 0]] & objects.plausible[also[:, 2]] & (focus is not None)])
        if focus is not None and len(self.links):
            self._forward = End(evidence, subjects, objects, distinct(self.links[:, 0]))
            self._backward = End(evidence, objects, subjects, distinct(self.links[:, 2]))

    def _list(self, more: Ints) -> None:
        stride = self._evidence.graph.entity_count
        objects, subjects, promise = self._backward.candidates
        listed = [self._forward.candidates, (subjects, objects, promise), (more[:, 0], more[:, 2], np.zeros(len(more)))]
        pairs = np.concatenate([subjects * stride + objects for subjects, objects, _ in listed])
        order = np.argsort(pairs)
        starts = run_starts(pairs[order])
        subjects, objects = np.divmod(pairs[order[starts]], stride)
        self.links = np.column_stack([subjects, np.full(len(starts), self.predicate), objects])
        # A rough chance of being true, known before the features are.
        self.promise = np.maximum.reduceat(np.concatenate([promise for *_, promise in listed])[order], starts)

    def features(self, links: Ints) -> Floats:
        """A link has one row, whichever end listed it, and so one score."""
        subjects, _, objects = links.T
        return np.hstack([self._forward.features(subjects, objects), self._backward.features(objects, subjects)])

    def trust(self) -> Floats:
        """1 for each link, unless the text would very likely have confirmed it and does not."""
        stored = self._evidence.graph.links
        stored = stored[stored[:, 1] == self.predicate]
        objects, size, in_text = self.links[:, 2], self._evidence.graph.entity_count, self._is_in_text(stored)
        # Some objects, such as most classes, are seldom named even where the link holds.
        named, linked = (np.bincount(stored[:, 2], weights, size)[objects] for weights in (in_text, None))
        usually = (named + _PRIOR_LINKS * in_text.sum() / max(len(stored), 1)) / (linked + _PRIOR_LINKS)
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
