"""Evidence from names: how much of the target's name stands in the source's text."""

from dataclasses import dataclass

from qase_sparql.arrays import Ints
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, SlotEvidence
from qase_sparql.models.evidence.view import Slots
from qase_sparql.models.text.graph_text import GraphText


class NameOverlap(EvidenceSource):
    """It proposes no candidates: a whole name in a text is a step of the path rules."""

    name = "name_overlap"
    feature_names = ("share",)

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _Overlap(self.view.text)


@dataclass(frozen=True)
class _Overlap(SlotEvidence):
    """The same for every relation."""

    text: GraphText

    def features(self, sources: Ints, targets: Ints) -> Features:
        return {"share": self.text.name_overlap(sources, targets)}
