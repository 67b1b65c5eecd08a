"""Answering with trained cones."""

import torch

from qase_sparql.arrays import Floats
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.cones.apertures import Apertures, observe
from qase_sparql.models.cones.branches import read_branches
from qase_sparql.models.cones.design import Cones
from qase_sparql.models.cones.network import AnswerSpace, ConeNetwork, GraphBatch
from qase_sparql.models.cones.queries import SAME, Queries
from qase_sparql.models.scoring.calibration import Calibration, observed_odds

# Cones name no link that the text could confirm, so they get less of the benefit of the doubt.
_TRUST = 0.25


class ConePredictor:
    """Scores every entity as an answer to some queries."""

    def __init__(self, cones: Cones, calibration: Calibration, adjacency: Adjacency, device: str) -> None:
        self._adjacency = adjacency
        self._device, self._calibration, self._knots = choose_device(device), calibration, cones.apertures
        weights = {name: torch.tensor(array, device=self._device) for name, array in cones.weights.items()}
        self._apertures = Apertures.of(cones.apertures).to(self._device)
        self.network = ConeNetwork(cones.design, weights["entities"], weights["relations"]).to(self._device).eval()
        self.network.load_state_dict(weights)

    @torch.no_grad()
    def answer_space(self, queries: Queries) -> AnswerSpace:
        space: AnswerSpace = self.network(GraphBatch.of([queries], self._device))
        return space

    @torch.inference_mode()
    def scores(self, queries: Queries) -> Floats:
        """[queries, entities]: the chance that each entity is an answer, if it is not a stored one."""
        margins, branches = read_branches(queries, self.network.margins_of, self._adjacency)
        rows, columns = (torch.arange(size, device=self._device) for size in margins.shape)
        seen = observe(queries, margins, branches, self._adjacency, (rows[:, None], columns))
        logits = self._apertures(seen).double().cpu().numpy()
        odds = observed_odds(logits, self._knots["logits"], self._knots["log_odds"])
        # All the queries have the same predicates. An answer may be missing for want of any of them.
        used = queries.relations[0, 1:]
        predicates = used[used != SAME] // 2
        return self._calibration.mean_scores(odds, predicates, _TRUST)
