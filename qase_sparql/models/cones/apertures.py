"""From margins to scores.

Trained cones hug the answers that are stored. So each query's cones are widened by an aperture, fitted on
held-out links, which depends on the query's family of shapes, its last relation and its own margins.
Each entity also gets a bias, from what it already has of the target's own links.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from qase_sparql.arrays import Floats
from qase_sparql.models.cones.queries import ANCHOR, SAME, Queries
from qase_sparql.store.adjacency import Adjacency

FEATURES = 11


def entity_features(margins: Tensor, queries: Queries, adjacency: Adjacency) -> Tensor:
    """[queries, entities, FEATURES]. None of it follows a query beyond the target's own links."""
    inside = margins.sigmoid()
    doubtful = (inside * (1 - inside)).sum(1, keepdim=True)
    apertures = [
        torch.ones_like(doubtful),
        margins.amax(1, keepdim=True).clamp(-10, 10) / 3,
        inside.sum(1, keepdim=True).log1p(),
        doubtful.log1p(),
        (doubtful + 0.01).log() / 2,
    ]
    biases = torch.from_numpy(_biases(queries, adjacency)).to(margins.device)
    return torch.stack([margins / 2, *(column.expand_as(margins) for column in apertures), *biases], dim=2)


def _biases(queries: Queries, adjacency: Adjacency) -> Floats:
    """Over the branches into the target, where an entity lacks the anchor's link: does it have any such link?"""
    entities = np.arange(adjacency.node_count)
    unmet, empty, degrees, met = np.zeros((4, len(queries), len(entities)), dtype=np.float32)
    for node in (node for node in queries.shape.children(0) if queries.relations[0, node] != SAME):
        relations, relation_of = np.unique(queries.relations[:, node], return_inverse=True)
        sizes = np.stack([adjacency.degrees(entities, int(relation) ^ 1) for relation in relations]).astype(np.float32)
        lacks = np.ones_like(unmet)
        if queries.shape.kinds[node] == ANCHOR:
            lacks[adjacency.follow(queries.entities[:, node], queries.relations[:, node])] = 0
        unmet, met = unmet + lacks, met + 1 - lacks
        empty, degrees = empty + lacks * (sizes == 0)[relation_of], degrees + lacks * np.log1p(sizes)[relation_of]
    return np.stack([met, unmet == 1, empty, degrees / 2, empty * (unmet == 1)])


def widened(weights: Mapping[str, Tensor], features: Tensor, families: Tensor, relations: Tensor) -> Tensor:
    """[queries, entities]: each margin with its aperture and bias, on the scale of a logit."""
    own = weights["shared"] + weights["families"][families] + weights["relations"][relations]
    return (features @ own[:, :, None])[:, :, 0]
