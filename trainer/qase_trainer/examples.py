"""The adapter's training examples: candidate links, and whether each was held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.candidates import Candidates
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.parallel import in_parallel
from qase_sparql.store.adjacency import Adjacency

_NEGATIVES_A_POSITIVE = 20
_FEWEST_NEGATIVES = 200


@dataclass(frozen=True)
class Examples:
    links: Ints
    features: Floats
    held_out: Bools
    weights: Floats  # how many candidates each row stands for

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            np.concatenate([part.links for part in parts]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.held_out for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )


def gather_examples(
    evidence: Evidence, held_out: Ints, seed: int, deadline: Deadline, advance: Callable[[], None]
) -> tuple[list[Examples], Ints]:
    """Examples from every plausible slot, not only those that lost a link: most have lost none.

    Also gives how many links of each predicate were held out, or 0 where time ran out.
    """
    graph = evidence.graph
    answers = Adjacency(held_out, graph.entity_count, graph.link_predicate_count)
    counts = np.bincount(held_out[:, 1], minlength=graph.link_predicate_count)
    surveyed = np.zeros_like(counts)

    def gather(predicate: int) -> Examples | None:
        if deadline.passed:
            return None
        candidates = Candidates(evidence, predicate)
        links = candidates.links
        positive = answers.contains(links[:, 0], 2 * predicate, links[:, 2])
        size = _FEWEST_NEGATIVES + _NEGATIVES_A_POSITIVE * int(counts[predicate])
        chances = np.where(positive, 1, _sampling_chances(candidates.promise, size))
        taken = np.random.default_rng([seed, predicate]).random(len(links)) < chances
        surveyed[predicate] = counts[predicate]
        advance()
        weights = (1 / chances[taken]).astype(np.float32)
        return Examples(links[taken], candidates.features(links[taken]), positive[taken], weights)

    return list(filter(None, in_parallel(gather, np.argsort(-counts, kind="stable").tolist()))), surveyed


def _sampling_chances(promise: Floats, size: int) -> Floats:
    """About `size` in all, and highest for the candidates that are hardest to tell from true links."""
    hardness = promise**2 + 0.003
    chances = np.ones(len(promise))
    if len(promise) > size:
        for _ in range(5):
            hardness = hardness * size / np.minimum(hardness, 1).sum()
        chances = np.minimum(hardness, 1)
    return chances
