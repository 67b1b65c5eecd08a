"""Holding links out: each fold hides different ones, singly and as whole slots."""

from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.graph.graph import Graph

_SINGLE_SHARE = 0.09  # more would leave a fold too unlike the whole graph
_SLOT_SHARE = 0.03
_LARGEST_HIDDEN_SLOT = 30  # nobody forgets more values than this at once
_ENOUGH_HELD_OUT = 3000  # a small graph gets more folds, until they hide this many links
_MOST_FOLDS = 6
_LINKS_FOR_ONE_FOLD = 60_000


@dataclass(frozen=True)
class Fold:
    """One division of a graph's links into kept and hidden ones."""

    kept: Ints
    held_out: Ints  # singly
    held_out_slots: Ints  # the links of the slots that were emptied
    slot_share: float = 0

    @property
    def hidden(self) -> tuple[Ints, ...]:
        """In the order of `HIDING_KINDS`."""
        return self.held_out, self.held_out_slots


def random_folds(graph: Graph, count: int | None, random: np.random.Generator) -> list[Fold]:
    """Entities may lose all their links: insisting otherwise would bias the calibration."""
    links, eligible = graph.links, graph.between_iris(graph.links)
    if count is None:
        wanted = np.clip(_ENOUGH_HELD_OUT // max(eligible.sum() * _SINGLE_SHARE, 1), 2, _MOST_FOLDS)
        count = 1 if eligible.sum() > _LINKS_FOR_ONE_FOLD else int(wanted)
    _, slots, sizes = np.unique(links[:, 1] * graph.entity_count + links[:, 0], return_inverse=True, return_counts=True)
    link_lots = random.permutation(len(links)) // max(len(links) * _SINGLE_SHARE, 1)
    slot_lots = (random.permutation(len(sizes)) // max(len(sizes) * _SLOT_SHARE, 1))[slots]
    folds = []
    for number in range(min(count, int(1 / _SINGLE_SHARE))):
        with_slot = eligible & (slot_lots == number) & (sizes[slots] <= _LARGEST_HIDDEN_SLOT)
        singly = eligible & (link_lots == number) & ~with_slot
        folds.append(Fold(links[~singly & ~with_slot], links[singly], links[with_slot], _SLOT_SHARE))
    return folds


def given_fold(graph: Graph, held_out: Ints) -> Fold:
    index = Adjacency(held_out, graph.entity_count, graph.link_predicate_count)
    subjects, predicates, objects = graph.links.T
    return Fold(graph.links[~index.contains(subjects, 2 * predicates, objects)], held_out, held_out[:0])
