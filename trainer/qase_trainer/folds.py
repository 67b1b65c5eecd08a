"""Holding links out: each fold hides a different tenth, and trains an embedding on the rest."""

from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.store.adjacency import Adjacency
from qase_sparql.store.graph import Graph

HELD_OUT_SHARE = 0.1
_ENOUGH_HELD_OUT = 3000
_MOST_FOLDS = 6
_LINKS_FOR_ONE_FOLD = 60_000


@dataclass(frozen=True)
class Fold:
    kept: Ints
    held_out: Ints


def random_folds(graph: Graph, count: int | None, random: np.random.Generator) -> list[Fold]:
    """Entities may lose all their links: insisting otherwise would bias the calibration."""
    rows = random.permutation(np.flatnonzero(graph.between_iris(graph.links)))
    size = int(len(rows) * HELD_OUT_SHARE)
    if count is None:
        count = 1 if len(rows) > _LINKS_FOR_ONE_FOLD else int(np.clip(_ENOUGH_HELD_OUT // max(size, 1), 2, _MOST_FOLDS))
    hidden = (
        np.sort(rows[number * size : (number + 1) * size]) for number in range(min(count, int(1 / HELD_OUT_SHARE)))
    )
    return [Fold(np.delete(graph.links, part, axis=0), graph.links[part]) for part in hidden]


def given_fold(graph: Graph, held_out: Ints) -> Fold:
    index = Adjacency(held_out, graph.entity_count, graph.link_predicate_count)
    subjects, predicates, objects = graph.links.T
    return Fold(graph.links[~index.contains(subjects, 2 * predicates, objects)], held_out)
