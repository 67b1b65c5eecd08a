"""The links of one relation, indexed for the search."""

from dataclasses import dataclass, replace

import numpy as np

from qase_grammar.cnf import Matches
from qase_sparql.arrays import Bools, Floats, Ints, find
from qase_sparql.reasoning.pairs import STRIDE, Pairs


@dataclass(frozen=True)
class Edges:
    """Sorted by source and then target. Stored and entailed links score 1."""

    keys: Ints
    sources: Ints
    targets: Ints
    scores: Floats
    is_entailed: Bools | None = None  # None if no link is
    lacks_entailed: bool = False  # whether there are entailed links that it had no room for

    @classmethod
    def of(cls, keys: Ints, scores: Floats, is_entailed: Bools | None = None) -> Edges:
        order = np.argsort(keys, kind="stable")
        sources, targets = np.divmod(keys[order], STRIDE)
        return cls(keys[order], sources, targets, scores[order], None if is_entailed is None else is_entailed[order])

    def take(self, rows: Ints) -> Edges:
        """Of edges with no entailed link."""
        return Edges(self.keys[rows], self.sources[rows], self.targets[rows], self.scores[rows])

    def with_entailed(self, entailed: Pairs | None, matches: Matches) -> Edges:
        """An entailed link is never a predicted one too."""
        if entailed is None or not len(entailed):
            return replace(self, lacks_entailed=entailed is None)
        own = self.take(np.flatnonzero(find(entailed.keys, self.keys) < 0))
        if matches == "predicted":
            return own
        keys = np.append(own.keys, entailed.keys)
        return Edges.of(keys, np.append(own.scores, np.ones(len(entailed))), np.arange(len(keys)) >= len(own.keys))

    def spans(self, sources: Ints) -> tuple[Ints, Ints]:
        starts = self.sources.searchsorted(sources)
        return starts, self.sources.searchsorted(sources, side="right") - starts

    def find(self, sources: Ints, targets: Ints) -> Ints:
        return find(self.keys, sources * STRIDE + targets)

    def are_entailed(self, rows: Ints) -> Bools | None:
        """A row of -1 is no link."""
        return None if self.is_entailed is None else self.is_entailed[rows] & (rows >= 0)
