"""Scoring a newcomer's links. Training hid whole entities and knew all their links, so a logit is a chance as it is."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from qase_sparql.arrays import Floats, Ints, chunks
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.newcomers import NewcomerCandidates
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import Calibration, soft_cap
from qase_sparql.models.scoring.network import AdapterNetwork

_NEWCOMERS_AT_ONCE = 2000
# Training hides about an eighth of a kind. A larger flood of newcomers is an import, whose terms are less like the old.
_USUAL_FLOOD, _DOUBT_A_FLOOD = 0.15, 4  # the share of a kind, and the logits taken off for each unit beyond it
# Every newcomer is a long shot for many an old entity's slot, and together they would bury that slot's other guesses.
# So a link to a newcomer that scores below this is lowered further, in the same order.
_LONG_SHOT = 0.1


class Placer:
    """Scores the usual slots of newcomers."""

    def __init__(self, evidence: EvidenceSet, weights: AdapterWeights, calibration: Calibration) -> None:
        self._evidence, self.columns, view = evidence, weights.columns, evidence.view
        self._network = AdapterNetwork(weights.arrays).to(view.device)
        self.newness = view.kinds.newness(float(calibration.random_loss[0]))
        self._doubt = _DOUBT_A_FLOOD * np.maximum(1 - view.kinds.placed_share - _USUAL_FLOOD, 0)

    def logits(self, features: Floats, relation: int, members: int = 0) -> Floats:
        """From so many of the adapter's members, or with 0 from all."""
        relations = np.full(len(features), relation)
        return self._network.logits(features, relations, 0 * relations, members)[:, 0]

    def scored(self, predicate: int, among: Ints | None) -> Iterator[tuple[NewcomerCandidates, Floats]]:
        """A link between two newcomers is scored from its subject."""
        newcomers = np.flatnonzero(self.newness) if among is None else among[self.newness[among] > 0]
        is_live = ~self._evidence.view.is_deprecated
        for relation, may_be_target in ((2 * predicate, is_live), (2 * predicate + 1, is_live & (self.newness == 0))):
            for some in chunks(newcomers, _NEWCOMERS_AT_ONCE):
                candidates = NewcomerCandidates(self._evidence, self.columns, relation, some, may_be_target)
                parts: list[Floats] = [np.empty(0, np.float32)]
                for rows in chunks(np.arange(len(candidates.sources))):
                    parts.append(self.logits(candidates.features(rows, self.columns), relation))
                logits = np.concatenate(parts) - self._doubt[candidates.sources]
                scores = self.newness[candidates.sources] * soft_cap(expit(logits))
                yield candidates, scores * np.minimum(scores / _LONG_SHOT, 1) ** 3 if relation % 2 else scores
