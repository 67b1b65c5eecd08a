"""The links of one predicate that are worth scoring, with their features from both ends."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, run_starts
from qase_sparql.models.end import End
from qase_sparql.models.evidence import Evidence, Slots

_MOST_OF_A_NAME = 0.7
_PRIOR_LINKS = 30


class Candidates:
    def __init__(
        self, evidence: Evidence, predicate: int, also: Ints | None = None, focus: Ints | None = None, share: float = 1
    ) -> None:
        """With a `focus`, only its entities list candidates, and the plausible links of `also` join them.

        Without one, the links of `also` are not candidates, but can be given features however implausible they are.
        With a `share`, only about that much of all pairs is looked at: see `is_sampled`.
        """
        self._evidence, self.predicate = evidence, predicate
        subjects, objects = evidence.slots(2 * predicate), evidence.slots(2 * predicate + 1)
        also = evidence.graph.links[:0] if also is None else also
        if focus is None:
            subjects.plausible[also[:, 0]] = objects.plausible[also[:, 2]] = True
        self._sampled = _sampled_ends(subjects, objects, share)
        sources = (focus, focus) if share == 1 else tuple(map(np.flatnonzero, self._sampled))
        self._forward = End(evidence, subjects, objects, sources[0])
        self._backward = End(evidence, objects, subjects, sources[1])
        self._list(also[subjects.plausible[also[:, 0]] & objects.plausible[also[:, 2]] & (focus is not None)])
        if focus is not None and len(self.links):
            self._forward = End(evidence, subjects, objects, distinct(self.links[:, 0]))
            self._backward = End(evidence, objects, subjects, distinct(self.links[:, 2]))

    def is_sampled(self, subjects: Ints, objects: Ints) -> Bools:
        return np.asarray(self._sampled[0][subjects] & self._sampled[1][objects])

    def _list(self, more: Ints) -> None:
        stride = self._evidence.graph.entity_count
        objects, subjects, promise = self._backward.candidates
        listed = [self._forward.candidates, (subjects, objects, promise), (more[:, 0], more[:, 2], np.zeros(len(more)))]
        pairs = np.concatenate([subjects * stride + objects for subjects, objects, _ in listed])
        order = np.flatnonzero(np.concatenate([self.is_sampled(subjects, objects) for subjects, objects, _ in listed]))
        order = order[np.argsort(pairs[order])]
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
        stored = self._evidence.graph.links_of(self.predicate)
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


def _sampled_ends(subjects: Slots, objects: Slots, share: float) -> Bools:
    """[2, entities]. The side with more slots is thinned more, which leaves the fewest to look at."""
    if share == 1:
        return np.ones((2, len(subjects.plausible)), dtype=bool)
    of_subjects = np.clip(np.sqrt(share * (objects.plausible.sum() + 1) / (subjects.plausible.sum() + 1)), share, 1)
    lots = np.random.default_rng(subjects.relation).random((2, len(subjects.plausible)))
    return np.asarray(lots < [[of_subjects], [share / of_subjects]])
