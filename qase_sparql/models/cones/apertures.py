"""From margins to scores.

Trained cones hug the answers that are stored. So each query's cones are widened by an aperture, fitted on
held-out links, which depends on the query's family of shapes, its last relation and its own margins.
Each entity also gets a bias, from how it stands in each branch.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from qase_sparql.models.cones.branches import Branch, Pairs, combined, log_chances
from qase_sparql.models.cones.queries import Queries, Shape
from qase_sparql.store.adjacency import Adjacency

FEATURES = 11


class Observation(NamedTuple):
    """What is known of some pairs of a query and an entity. The queries are of one shape."""

    layout: tuple[Shape, list[int]]  # with the nodes of its branches
    features: Tensor  # [pairs, FEATURES]
    branch_features: Tensor  # [pairs, branches, BRANCH_FEATURES]
    relations: Tensor  # [pairs, branches]


def observe(
    queries: Queries, margins: Tensor, branches: Mapping[int, Branch], adjacency: Adjacency, pairs: Pairs
) -> Observation:
    inside = margins.sigmoid()
    doubtful = (inside * (1 - inside)).sum(1)
    apertures = [
        torch.ones_like(doubtful),
        margins.amax(1).clamp(-10, 10) / 3,
        inside.sum(1).log1p(),
        doubtful.log1p(),
        (doubtful + 0.01).log() / 2,
    ]
    own = margins[pairs]
    met, unmet, empty, degrees = torch.zeros((4, *own.shape), device=own.device)
    all_degrees = torch.from_numpy(adjacency.node_degrees).to(own.device)
    features = {node: branch.features(pairs, all_degrees) for node, branch in branches.items()}
    for node in branches.keys() & queries.shape.children(0):
        lacks, sizes = 1 - features[node][..., 0], branches[node].degrees[pairs]
        met, unmet = met + 1 - lacks, unmet + lacks
        empty, degrees = empty + lacks * (sizes == 0), degrees + lacks * sizes.log1p()
    biases = [met, (unmet == 1).float(), empty, degrees / 2, empty * (unmet == 1)]
    return Observation(
        (queries.shape, list(branches)),
        torch.stack([own / 2, *(column[pairs[0]].expand_as(own) for column in apertures), *biases], dim=-1),
        torch.stack(list(features.values()), dim=-2),
        torch.from_numpy(queries.relations[:, list(branches)]).to(own.device)[pairs[0]],
    )


def widened(weights: Mapping[str, Tensor], seen: Observation) -> Tensor:
    """Each margin with its aperture and bias, on the scale of a logit."""
    shape, nodes = seen.layout
    own = weights["shared"] + weights["families"][shape.family] + weights["relations"][seen.relations[..., 0]]
    logits = (seen.features * own).sum(-1)
    if "first" not in weights:  # format 1 has no weights for branches
        return logits
    chances = log_chances(weights, seen.branch_features, seen.relations, seen.features)
    logs = combined(shape, dict(zip(nodes, chances.unbind(-1), strict=True))).clamp(max=-1e-4)
    return logits + logs - (-logs.expm1()).log()
