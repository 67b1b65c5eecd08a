"""The adapter: CQD-A's map of the frozen score, widened to a few small networks over all the evidence."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch.nn import functional

from qase_sparql.arrays import Floats, Ints, chunks
from qase_sparql.models.affine import adapted
from qase_sparql.models.embedding import Embedding

_ROWS_A_BATCH = 4096


def member_logits(
    weights: Mapping[str, torch.Tensor], features: torch.Tensor, predicates: torch.Tensor
) -> torch.Tensor:
    """[members, rows, 2] from features [members, rows, width] and predicates [members, rows]."""
    inputs = ((features - weights["mean"]) / weights["spread"]).clamp(-6, 6)
    by_predicate = weights["predicates"]  # [members, predicates, 2 + hidden]
    own = by_predicate.gather(1, predicates[..., None].expand(-1, -1, by_predicate.shape[2]))
    hidden = functional.silu(torch.baddbmm(weights["first_bias"], inputs, weights["first"]) + own[..., 2:])
    hidden = functional.silu(torch.baddbmm(weights["second_bias"], hidden, weights["second"]))
    return torch.baddbmm(weights["last_bias"], hidden, weights["last"]) + own[..., :2]


@torch.no_grad()
def all_member_logits(
    weights: Mapping[str, torch.Tensor], features: torch.Tensor, predicates: torch.Tensor
) -> torch.Tensor:
    """[members, rows, 2], every member on the same rows."""
    members = len(weights["first"])
    batches = zip(features.split(_ROWS_A_BATCH), predicates.split(_ROWS_A_BATCH), strict=True)
    parts = [member_logits(weights, rows.expand(members, -1, -1), used.expand(members, -1)) for rows, used in batches]
    return torch.cat(parts, dim=1)


class Adapter:
    """The widened adapter or the affine one, whichever the weights are for."""

    def __init__(self, weights: Mapping[str, Floats], embedding: Embedding, device: torch.device) -> None:
        self._weights = {name: torch.tensor(array, device=device) for name, array in weights.items()}
        self._embedding, self._device = embedding, device

    def logits(self, links: Ints, features: Callable[[Ints], Floats]) -> Floats:
        """[links, 2]: the log odds of having been held out singly, and with the whole slot."""
        parts = [np.empty((0, 2), np.float32)]
        for some in chunks(links):
            logits = self._affine(some) if "constant" in self._weights else self._widened(some, features(some))
            parts.append(logits.cpu().numpy())
        return np.concatenate(parts)

    def _widened(self, links: Ints, features: Floats) -> torch.Tensor:
        rows, predicates = (torch.from_numpy(array).to(self._device) for array in (features, links[:, 1]))
        return all_member_logits(self._weights, rows, predicates).mean(0)

    def _affine(self, links: Ints) -> torch.Tensor:
        subjects, predicates, objects = links.T
        embedding = self._embedding
        scores = np.einsum("ij,ij->i", embedding.two_way_queries(subjects, 2 * predicates), embedding.entities[objects])
        arrays = (
            scores,
            embedding.entities[subjects],
            embedding.relations[2 * predicates],
            embedding.entities[objects],
        )
        return adapted(self._weights, *(torch.from_numpy(array).to(self._device) for array in arrays))[:, None].expand(
            -1, 2
        )
