"""The adapter's training examples: candidate links, and whether each was held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, find
from qase_sparql.models.evidence.candidates import Candidates
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.view import Slots
from qase_sparql.models.scoring.calibration import SINGLY
from qase_trainer.scorer.folds import Fold

# All held-out candidates are examples. Of the others, a sample is drawn and weighted back.
_NEGATIVES_A_POSITIVE = 14
_FEWEST_NEGATIVES = 200
_LEAST_HARDNESS = 0.003  # gives even a hopeless candidate some chance of being drawn
# More held-out links than these teach the adapter nothing more, so of a large graph only some slots are looked at.
_ENOUGH_HELD_OUT = 25_000
_ENOUGH_FOR_A_PREDICATE = 500


@dataclass(frozen=True)
class Examples:
    """A row for each candidate that was drawn."""

    links: Ints
    features: Floats
    hiding_kinds: Ints  # how it was held out, or -1 if it was not
    weights: Floats  # how many candidates each row stands for

    @property
    def held_out(self) -> Bools:
        return self.hiding_kinds >= 0

    def about(self, kind: int) -> Ints:
        """The rows that were held out in this way, or not at all."""
        return np.flatnonzero((self.hiding_kinds == kind) | ~self.held_out)


def gather_examples(
    evidence: EvidenceSet, columns: Sequence[str], fold: Fold, seed: int, context: FitContext
) -> tuple[list[Examples], Ints]:
    """Examples from every plausible slot, not only those that lost a link: most have lost none.

    Also gives, for each predicate, how many of the links that were held out singly it looked for.
    """
    graph = evidence.view.graph
    counts = np.bincount(fold.held_out[:, 1], minlength=graph.link_predicate_count)
    least_share = min(_ENOUGH_HELD_OUT / max(counts.sum(), 1), 1)
    shares = np.clip(_ENOUGH_FOR_A_PREDICATE / np.maximum(counts, 1), least_share, 1)

    def gather(predicate: int) -> tuple[Examples | None, int]:
        if context.deadline.passed:
            return None, 0
        forward, backward = evidence.view.both_ends(predicate)
        subjects, objects = _sampled_ends(forward, backward, shares[predicate])
        candidates = Candidates(
            evidence, forward.only(np.flatnonzero(subjects)), backward.only(np.flatnonzero(objects))
        )
        candidates.keep(subjects[candidates.links[:, 0]] & objects[candidates.links[:, 2]])
        links, hidden = candidates.links, [each[each[:, 1] == predicate] for each in fold.hidden]
        kinds, keys = np.full(len(links), -1), graph.link_keys(links)
        for kind, own in enumerate(hidden):
            kinds[find(np.sort(graph.link_keys(own)), keys) >= 0] = kind
        count = int((subjects[hidden[SINGLY][:, 0]] & objects[hidden[SINGLY][:, 2]]).sum())
        size = _FEWEST_NEGATIVES + _NEGATIVES_A_POSITIVE * count
        chances = np.where(kinds >= 0, 1, _sampling_chances(candidates.rough_chances, size))
        random = np.random.default_rng([seed, predicate])
        taken = random.random(len(links)) < chances
        context.advance()
        weights = (1 / chances[taken]).astype(np.float32)
        return Examples(links[taken], candidates.features(links[taken], columns), kinds[taken], weights), count

    by_size = np.argsort(-counts, kind="stable")
    found = context.share_out(gather, by_size.tolist())
    counts[by_size] = [count for _, count in found]
    return [examples for examples, _ in found if examples], counts


def _sampled_ends(forward: Slots, backward: Slots, share: float) -> Bools:
    """[2, entities]: subjects and objects that make this share of all pairs. The side with more is thinned more."""
    of_subjects = np.clip(np.sqrt(share * (len(backward.sources) + 1) / (len(forward.sources) + 1)), share, 1)
    lots = np.random.default_rng(forward.relation).random((2, len(forward.is_plausible)))
    return np.asarray(lots < [[of_subjects], [share / of_subjects]])


def _sampling_chances(rough_chances: Floats, size: int) -> Floats:
    """About `size` in all, and highest for the candidates that are hardest to tell from true links."""
    if len(rough_chances) <= size:
        return np.ones(len(rough_chances))
    hardness = rough_chances**2 + _LEAST_HARDNESS
    for _ in range(5):
        hardness = hardness * size / np.minimum(hardness, 1).sum()
    return np.asarray(np.minimum(hardness, 1))
