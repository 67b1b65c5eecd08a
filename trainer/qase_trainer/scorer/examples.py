"""The adapter's training examples: candidate links, and whether each was held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, find
from qase_sparql.graph.graph import Graph
from qase_sparql.models.evidence.candidates import Candidates
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.view import Slots
from qase_sparql.models.scoring.calibration import UNTIL_NEXT_RELEASE, WITH_SLOT
from qase_trainer.hiding.folds import Fold, is_only_evidence
from qase_trainer.scorer.negatives import draw_negatives, likeness_to_hits

# All held-out candidates are examples. Of the others, a sample is drawn and weighted back.
_NEGATIVES_A_POSITIVE = 14
_FEWEST_NEGATIVES = 200
_FIRST_DRAW = 60_000  # of a predicate's candidates get their features, by which the hardest are then picked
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
    from_history: Bools  # whether it is from a step between two releases

    @property
    def held_out(self) -> Bools:
        return self.hiding_kinds >= 0

    def about(self, kind: int) -> Ints:
        """The rows that were held out in this way, or that could have been and were not."""
        could_be = self.from_history == (kind == UNTIL_NEXT_RELEASE)
        return np.flatnonzero((self.hiding_kinds == kind) | (~self.held_out & could_be))


def gather_examples(
    evidence: EvidenceSet, columns: Sequence[str], fold: Fold, whole: Graph, seed: int, context: FitContext
) -> tuple[list[Examples], Ints]:
    """Examples from every plausible slot, not only those that lost a link: most have lost none.

    Also gives the hidden links that it looked for, as rows of (subject, predicate, object, how it was hidden).
    """
    graph, from_history = evidence.view.graph, bool(len(fold.hidden[UNTIL_NEXT_RELEASE]))
    hidden = np.concatenate([np.insert(links, 3, kind, axis=1) for kind, links in enumerate(fold.hidden)])
    counts = np.bincount(hidden[hidden[:, 3] != WITH_SLOT, 1], minlength=graph.link_predicate_count)
    least_share = min(_ENOUGH_HELD_OUT / max(int(counts.sum()), 1), 1)
    shares = np.clip(_ENOUGH_FOR_A_PREDICATE / np.maximum(counts, 1), least_share, 1)

    def gather(predicate: int) -> tuple[Examples | None, Ints]:
        if context.deadline.passed:
            return None, hidden[:0]
        forward, backward = evidence.view.both_ends(predicate)
        subjects, objects = _sampled_ends(forward, backward, shares[predicate])
        candidates = Candidates(
            evidence, columns, forward.only(np.flatnonzero(subjects)), backward.only(np.flatnonzero(objects))
        )
        candidates.keep(subjects[candidates.links[:, 0]] & objects[candidates.links[:, 2]])
        own = hidden[hidden[:, 1] == predicate]
        if graph.views.entailed and not from_history:  # a true link that is not looked for is neither hit nor miss
            is_hit = np.isin(graph.link_keys(candidates.links), graph.link_keys(own))
            candidates.keep(is_hit | ~whole.has_links(candidates.links))
        links = candidates.links
        own = own[subjects[own[:, 0]] & objects[own[:, 2]]]
        own = own[np.argsort(graph.link_keys(own))]
        kinds = np.append(own[:, 3], -1)[find(graph.link_keys(own), graph.link_keys(links))]
        size, random = _FEWEST_NEGATIVES + _NEGATIVES_A_POSITIVE * len(own), np.random.default_rng([seed, predicate])
        first_size = max(size, round(_FIRST_DRAW * evidence.view.effort.share))
        rows, weights = draw_negatives(candidates.rough_chances, kinds >= 0, first_size, random)
        features = candidates.features(links[rows], columns)
        kept, more = draw_negatives(likeness_to_hits(features, kinds[rows] >= 0), kinds[rows] >= 0, size, random)
        rows, weights = rows[kept], weights[kept] * more
        context.advance()
        return Examples(links[rows], features[kept], kinds[rows], weights, np.full(len(rows), from_history)), own

    by_size = np.argsort(-counts, kind="stable")
    found = context.share_out(gather, by_size[~is_only_evidence(whole)[by_size]].tolist())
    return [examples for examples, _ in found if examples], np.concatenate([hidden[:0], *(own for _, own in found)])


def _sampled_ends(forward: Slots, backward: Slots, share: float) -> Bools:
    """[2, entities]: subjects and objects that make this share of all pairs. The side with more is thinned more."""
    of_subjects = np.clip(np.sqrt(share * (len(backward.sources) + 1) / (len(forward.sources) + 1)), share, 1)
    lots = np.random.default_rng(forward.relation).random((2, len(forward.is_plausible)))
    return np.asarray(lots < [[of_subjects], [share / of_subjects]])
