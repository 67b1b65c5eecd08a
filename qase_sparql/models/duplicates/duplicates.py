"""The list of probable duplicates."""

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels
from qase_sparql.models.duplicates.candidates import Candidates
from qase_sparql.models.duplicates.chance import as_scores, log_odds
from qase_sparql.models.duplicates.reasons import PairInWords

_LOWEST_SCORE = 0.02


class Duplicates:
    """Pairs of IRIs that are probably one thing, the likeliest first. It needs no trained model."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._candidates = graph, Candidates(graph)
        odds = log_odds(self._candidates.features(), int((self._candidates.names.first_rows >= 0).sum()))
        scores, order = as_scores(odds), np.argsort(-odds, kind="stable")
        order = order[scores[order] >= _LOWEST_SCORE]
        pairs = self._candidates.pairs[order]
        links = np.bincount(graph.links[:, [0, 2]].ravel(), minlength=graph.entity_count)[pairs]
        values = np.bincount(graph.values[:, 0], minlength=graph.entity_count)[pairs]
        keeps_first = np.where(links[:, 0] == links[:, 1], values[:, 0] >= values[:, 1], links[:, 0] > links[:, 1])
        self.pairs: Ints = np.where(keeps_first[:, None], pairs[:, ::-1], pairs)  # [n, 2]: to retire, to keep
        self.scores: Floats = scores[order]

    def reason(self, first: int, second: int, labels: Labels) -> str:
        """What agrees and what differs. Where two values are named, the first entity's comes first."""
        return PairInWords(self._graph, self._candidates, labels, (first, second)).reason()
