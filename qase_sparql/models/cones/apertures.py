"""From margins to scores.

Trained cones hug the answers that are stored. So each query's cones are widened by an aperture, fitted on
held-out links, which depends on the query's family of shapes, its last relation and its own margins.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

SUMMARY_WIDTH = 5


def summary(margins: Tensor) -> Tensor:
    """[queries, SUMMARY_WIDTH]: how full the cones are, and how deep their best entity lies."""
    inside = margins.sigmoid()
    doubtful = (inside * (1 - inside)).sum(1)
    columns = [
        torch.ones_like(doubtful),
        margins.amax(1).clamp(-10, 10) / 3,
        inside.sum(1).log1p(),
        doubtful.log1p(),
        (doubtful + 0.01).log() / 2,
    ]
    return torch.stack(columns, dim=1)


def widened(
    weights: Mapping[str, Tensor], margins: Tensor, summaries: Tensor, families: Tensor, relations: Tensor
) -> Tensor:
    """[queries, entities]: each margin with its query's aperture, on the scale of a logit."""
    by_family = weights["shared"] + weights["families"][families]  # [queries, 1 + SUMMARY_WIDTH]
    by_relation = weights["relations"][relations]  # [queries, 2]
    apertures = (by_family[:, 1:] * summaries).sum(1) + by_relation[:, 1]
    return margins * (by_family[:, 0] + by_relation[:, 0]).exp()[:, None] + apertures[:, None]
