"""Evidence for newcomers from their kind: which relations it has, and which targets those lead to."""

import numpy as np

from qase_sparql.arrays import Ints, find, matches, or_zero, rank_in_group
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, Proposals, SlotEvidence
from qase_sparql.models.evidence.view import GraphView, Slots

_SMOOTHING = 2  # imagined links that lead elsewhere


class KindStatistics(EvidenceSource):
    """It also stands in for the target's end, which is not asked about a newcomer."""

    name, serves_placed = "kind_statistics", False
    feature_names = (
        *("log_usual", "log_unusual", "log_usual_size", "log_target_share", "log_kind_share", "same_kind"),
        *("same_namespace", "log_target_size", "is_new_target", "is_unplaced", "log_target_degree", "target_usual"),
    )

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _ByKind(self.view, slots)


class _ByKind(SlotEvidence):
    """The links of one relation, counted by the kinds at their ends."""

    def __init__(self, view: GraphView, slots: Slots) -> None:
        self._slots, self._kinds, adjacency = slots, view.kinds, slots.graph.adjacency
        kinds, own = view.kinds.of_entity, adjacency.of_relation(slots.relation)
        sources, targets = kinds[adjacency.sources[own]], adjacency.targets[own]
        self._to_target = np.unique(slots.keys(sources, targets), return_counts=True)
        self._to_kind = np.unique(slots.keys(sources, kinds[targets]), return_counts=True)
        self._links = np.bincount(sources, minlength=slots.graph.entity_count) + _SMOOTHING
        self._target_sizes = np.bincount(targets, minlength=slots.graph.entity_count)
        self._usual, self._usual_size = view.kinds.mean(slots.degrees > 0), view.kinds.mean(slots.degrees.astype(float))
        self._target_usual = view.kinds.mean(self._target_sizes > 0)

    def candidates(self) -> Proposals:
        """The targets that are most common for the slot's kind."""
        slots, (keys, counts) = self._slots, self._to_target
        kinds, targets = np.divmod(keys, slots.graph.entity_count)
        top = np.flatnonzero(rank_in_group(kinds, counts.astype(float)) < slots.breadth)
        owners, rows = matches(kinds[top], self._kinds.of_entity[slots.sources])
        sources, rows = slots.sources[owners], top[rows]
        kept = slots.is_open(sources, targets[rows])
        return Proposals(sources[kept], targets[rows[kept]], (counts / self._links[kinds])[rows[kept]])

    def features(self, sources: Ints, targets: Ints) -> Features:
        kinds, slots = self._kinds, self._slots
        own, theirs = kinds.of_entity[sources], kinds.of_entity[targets]
        to_target, to_kind = (
            or_zero(counts, find(keys, slots.keys(own, others))) / self._links[own]
            for (keys, counts), others in ((self._to_target, targets), (self._to_kind, theirs))
        )
        return {
            "log_usual": np.log(self._usual[sources] + 0.01),
            "log_unusual": np.log(1.02 - self._usual[sources]),
            "log_usual_size": np.log1p(self._usual_size[sources]),
            "log_target_share": np.log(to_target + 1e-4),
            "log_kind_share": np.log(to_kind + 1e-3),
            "same_kind": own == theirs,
            "same_namespace": kinds.namespaces[sources] == kinds.namespaces[targets],
            "log_target_size": np.log1p(self._target_sizes[targets]),
            "is_new_target": self._target_sizes[targets] == 0,
            "is_unplaced": ~kinds.is_placed[targets],
            "log_target_degree": np.log1p(slots.graph.adjacency.node_degrees[targets]),
            "target_usual": self._target_usual[targets],
        }
