"""What a verdict says of the link's twins: the other links between the same two entities, such as its inverse."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, matches
from qase_sparql.graph.adjacency import both_ways
from qase_sparql.graph.graph import Graph
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
from qase_sparql.models.verdicts.lessons import SLIP

_DOUBT = 2  # imagined links without a twin, so that a few cases show no habit


def with_twins_moved(graph: Graph, links: Ints, scores: Floats, judged: Ints, accepted: Bools) -> Floats:
    """As far as the graph's stored links of the two predicates go together."""
    edges, are_accepted = both_ways(judged), np.tile(accepted, 2)
    order = np.argsort(pairs := edges[:, 0] * graph.entity_count + edges[:, 2])
    near = np.flatnonzero(np.isin(links[:, 0], edges[:, 0]))
    rows, places = matches(pairs[order], links[near, 0] * graph.entity_count + links[near, 2])
    rows, relations, are_accepted = near[rows], edges[order[places], 1], are_accepted[order[places]]
    raised, lowered = scores.copy(), np.ones(len(scores))
    for own, other in set(zip((2 * links[rows, 1]).tolist(), relations.tolist(), strict=True)):
        are_these = (2 * links[rows, 1] == own) & (relations == other) & (own != other)
        np.maximum.at(raised, rows[are_these & are_accepted], _share(graph, other, own) * HIGHEST_SCORE * (1 - SLIP))
        np.minimum.at(lowered, rows[are_these & ~are_accepted], max(1 - _share(graph, own, other), SLIP))
    return np.asarray(raised * lowered / (1 - raised * (1 - lowered)))


def _share(graph: Graph, relation: int, twin: int) -> float:
    """Of the relation's stored links, those that have this twin."""
    sources, _, targets = graph.links_of(relation // 2).T[:: -1 if relation % 2 else 1]
    return float(graph.adjacency.contains(sources, twin, targets).sum() / (len(sources) + _DOUBT))
