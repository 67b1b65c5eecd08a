"""Evidence on whether a slot lacks a link at all: how full it is, and how usual for an entity of its kind."""

import numpy as np

from qase_sparql.arrays import Ints, distinct, find
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, SlotEvidence
from qase_sparql.models.evidence.view import GraphView, Slots


class SlotStatistics(EvidenceSource):
    """Counts only. It proposes no candidates."""

    name = "slot_statistics"
    feature_names = (
        *("log_size", "is_empty", "one_more", "log_degree"),
        *("most_usual", "least_usual", "mean_usual", "log_unusual", "is_linked"),
    )

    def __init__(self, view: GraphView) -> None:
        super().__init__(view)
        subjects, _, objects = view.graph.links.T
        self._linked_pairs = distinct(subjects * view.graph.entity_count + objects)

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _Statistics(slots, self._linked_pairs, self.view.confidence_scale)


class _Statistics(SlotEvidence):
    """Of one relation."""

    def __init__(self, slots: Slots, linked_pairs: Ints, confidence_scale: float) -> None:
        self._slots, self._linked_pairs, self._scale = slots, linked_pairs, confidence_scale
        self._slots_of_size = np.bincount(slots.degrees[slots.is_plausible], minlength=int(slots.degrees.max()) + 2)

    def features(self, sources: Ints, targets: Ints) -> Features:
        slots, counts = self._slots, self._slots_of_size
        sizes, (most, least, mean) = slots.degrees[sources], (slots.usualness[sources] * self._scale).T
        return {
            "log_size": np.log1p(sizes),
            "is_empty": sizes == 0,
            # Good and Turing's estimate: a slot lacks a link where many like it have one more.
            "one_more": np.log((sizes + 1) * (counts[sizes + 1] + 0.5) / (counts[sizes] + 0.5)),
            "log_degree": np.log1p(slots.graph.adjacency.node_degrees[sources]),
            "most_usual": most,
            "least_usual": least,
            "mean_usual": mean,
            "log_unusual": np.log(1.01 - most),
            "is_linked": find(self._linked_pairs, slots.keys(sources, targets)) >= 0,
        }
