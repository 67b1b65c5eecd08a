"""What a source of evidence is. Each one is a file or folder under `sources`, and a line in that package's list."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.compute.parallel import ShareOut
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.models.evidence.reasons import Reason, Reasons
from qase_sparql.models.evidence.view import GraphView, Slots

Features = dict[str, Floats | Bools]  # by name, each with a value for each pair


@dataclass(frozen=True)
class SourceState:
    """What a source learned, as the model file keeps it. It names terms by their text, so it fits any later graph."""

    version: int
    settings: Mapping[str, Any] = field(default_factory=dict)  # as JSON
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class FitContext:
    """The means for learning that takes time."""

    share_out: ShareOut
    deadline: Deadline = field(default_factory=Deadline)
    advance: Callable[[], None] = lambda: None  # to call after each predicate
    text_model: str = ""  # a sentence encoder's name or folder


class Proposals(NamedTuple):
    """Pairs that are worth scoring, none of them stored."""

    sources: Ints
    targets: Ints
    rough_chances: Floats  # of being true, before the other evidence is heard


class SlotEvidence(ABC):
    """One source's evidence on some slots of one relation. A pair is a slot's entity and a target for it."""

    def candidates(self) -> Proposals:
        return Proposals(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    @abstractmethod
    def features(self, sources: Ints, targets: Ints) -> Features:
        """Of any pairs, and not only of its own candidates."""

    def reasons(self, sources: Ints, targets: Ints) -> Reasons:
        return Reasons.none(len(sources))


class EvidenceSource(ABC):
    """One kind of evidence, on one view of a graph. A source that learns nothing needs only `for_slots`."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # rises when a feature changes its meaning
    feature_names: ClassVar[tuple[str, ...]]
    # Which adapters read it: the one for links between placed entities, and the one for a newcomer's links.
    serves_placed: ClassVar[bool] = True
    serves_newcomers: ClassVar[bool] = True

    def __init__(self, view: GraphView) -> None:
        self.view = view

    @classmethod
    def is_usable(cls, context: FitContext) -> bool:
        """Whether it has what it needs."""
        return True

    @classmethod
    def fit(cls, view: GraphView, context: FitContext) -> Self:
        return cls(view)

    def save(self) -> SourceState:
        return SourceState(self.version)

    @classmethod
    def load(cls, state: SourceState, view: GraphView, context: FitContext) -> Self:
        """What was learned, on the same graph or a changed one. So this also refreshes a source after a change."""
        return cls(view)

    @abstractmethod
    def for_slots(self, slots: Slots) -> SlotEvidence:
        """Does the work that candidates, features and reasons share."""

    @classmethod
    def explain(cls, reason: Reason, source: int, target: int, state: SourceState, citer: Citer) -> Explanation | None:
        """One of its own reasons in words, or None if the graph no longer bears it out.

        This runs while a query is answered, so a source's module must import neither torch nor scipy at its top.
        """
        return None
