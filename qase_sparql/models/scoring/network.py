"""Running the adapter, on a torch device."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qase_sparql.arrays import Floats, Ints, chunks
from qase_sparql.models.compute.tensors import rows_at
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.affine import adapted

_ROWS_A_BATCH = 1024  # they stay in the processor's cache
_ALL = slice(None)
_FARTHEST = 6  # spreads from the mean, so that a value unlike any in training cannot swing a score


class AdapterNetwork(nn.Module):
    """Several networks of two hidden layers, the *members*, side by side. Each predicate adds biases of its own."""

    mean: Tensor
    spread: Tensor

    def __init__(self, arrays: Mapping[str, Floats]) -> None:
        super().__init__()
        tensors = {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
        for name in ("mean", "spread"):
            self.register_buffer(name, tensors[name])
        self.predicates = nn.Parameter(tensors["predicates"])  # [members, predicates, outputs + hidden]
        self.first, self.first_bias = nn.Parameter(tensors["first"]), nn.Parameter(tensors["first_bias"])
        self.second, self.second_bias = nn.Parameter(tensors["second"]), nn.Parameter(tensors["second_bias"])
        self.last, self.last_bias = nn.Parameter(tensors["last"]), nn.Parameter(tensors["last_bias"])

    def scaled(self, features: Tensor) -> Tensor:
        return (features - self.mean).div_(self.spread).clamp_(-_FARTHEST, _FARTHEST)

    def forward(self, scaled: Tensor, predicates: Tensor, members: slice | list[int] = _ALL) -> Tensor:
        """[members, rows, outputs]. The features and predicates are each member's own rows, or the same for all."""
        last, biases = self.last[members], self.predicates[members]
        places = predicates + biases.shape[1] * torch.arange(len(last), device=last.device)[:, None]
        own_outputs, own_hidden = (
            rows_at(part.flatten(0, 1), places) for part in biases.tensor_split([last.shape[2]], dim=2)
        )
        hidden = torch.baddbmm(
            own_hidden.add_(self.first_bias[members]), scaled.expand(len(last), -1, -1), self.first[members]
        )
        hidden = torch.baddbmm(self.second_bias[members], functional.silu(hidden), self.second[members])
        return torch.baddbmm(self.last_bias[members], functional.silu(hidden), last) + own_outputs

    @torch.no_grad()
    def logits(self, features: Floats, predicates: Ints, lots: Ints, unseeing: int) -> Floats:
        """[rows, outputs]: the mean over the members that never saw each row's share, or with 0 over all."""
        count, logits = len(self.last), np.empty((len(lots), self.last.shape[2]), np.float32)
        for share in range(count):
            members = unseeing_members(share, count, unseeing or count)
            for rows in chunks(np.flatnonzero(lots % count == share), _ROWS_A_BATCH):
                own, biased = (torch.from_numpy(each[rows]).to(self.mean.device) for each in (features, predicates))
                logits[rows] = self(self.scaled(own), biased, members).mean(0).cpu().numpy()
        return logits

    def arrays(self) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}


def unseeing_members(share: int, members: int, count: int) -> list[int]:
    return [(share + step) % members for step in range(count)]


class Adapter:
    """Gives logits by either kind of weights."""

    def __init__(self, weights: AdapterWeights, view: GraphView) -> None:
        self._weights, self._view = weights, view
        self._network = AdapterNetwork(weights.arrays).to(view.device) if weights.kind == "widened" else None

    def logits(self, links: Ints, features: Floats) -> Floats:
        """[links, outputs]."""
        if self._network:
            lots = self._view.graph.pair_lots(links)
            return self._network.logits(features, links[:, 1], lots, self._weights.unseeing_members)
        logits = np.concatenate([np.empty(0, np.float32), *map(self._affine, chunks(links))])
        return np.repeat(logits[:, None], len(self._weights.outputs), axis=1)

    def _affine(self, links: Ints) -> Floats:
        (subjects, predicates, objects), embedding, device = links.T, self._view.embedding, self._view.device
        scores = np.einsum("ij,ij->i", embedding.two_way_queries(subjects, 2 * predicates), embedding.entities[objects])
        arrays = scores, embedding.entities[subjects], embedding.relations[2 * predicates], embedding.entities[objects]
        weights = {name: torch.tensor(array, device=device) for name, array in self._weights.arrays.items()}
        return adapted(weights, *(torch.from_numpy(array).to(device) for array in arrays)).cpu().numpy()
