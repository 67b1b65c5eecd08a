"""The adapter: CQD-A's map of the frozen score, widened to a few small networks over all the evidence."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from qase_sparql.arrays import Floats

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
    def __init__(self, weights: Mapping[str, Floats], device: torch.device) -> None:
        self._weights = {name: torch.tensor(array, device=device) for name, array in weights.items()}
        self._device = device

    def logits(self, features: Floats, predicate: int) -> Floats:
        """[rows, 2]: the log odds of having been held out singly, and with the whole slot."""
        rows = torch.from_numpy(features).to(self._device)
        predicates = torch.full((len(rows),), predicate, device=self._device)
        return np.asarray(all_member_logits(self._weights, rows, predicates).mean(0).cpu().numpy())
