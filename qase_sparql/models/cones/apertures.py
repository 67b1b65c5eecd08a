"""From margins to scores.

Trained cones hug the answers that are stored. So each query's cones are widened by an aperture, fitted on
held-out links, which depends on the query's family of shapes, its last relation and its own margins.
Each entity also gets a bias, from how it stands in each branch.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from qase_sparql.arrays import Floats
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.compute.tensors import rows_at
from qase_sparql.models.cones.branches import Branch, Pairs, combined
from qase_sparql.models.cones.design import APERTURE_FEATURES, BRANCH_FEATURES
from qase_sparql.models.cones.queries import FAMILIES, Queries, Shape

_HIDDEN = 32


class Observation(NamedTuple):
    """What is known of some pairs of a query and an entity. The queries are of one shape."""

    layout: tuple[Shape, list[int]]  # with the nodes of its branches
    features: Tensor  # [pairs, APERTURE_FEATURES]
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


class Apertures(nn.Module):
    """Gives each margin its aperture and bias, on the scale of a logit. The network for branches is optional."""

    def __init__(self, relation_count: int, reads_branches: bool = True) -> None:
        super().__init__()
        width, self._reads_branches = len(APERTURE_FEATURES), reads_branches
        self.shared = nn.Parameter(torch.zeros(1, width))
        self.families = nn.Parameter(torch.zeros(FAMILIES, width))
        self.relations = nn.Parameter(torch.zeros(relation_count, width))
        if reads_branches:
            self.branch_relations = nn.Parameter(torch.zeros(relation_count, _HIDDEN))
            self.first = nn.Parameter(torch.randn(len(BRANCH_FEATURES) + width, _HIDDEN) * 0.1)
            self.second = nn.Parameter(torch.randn(_HIDDEN, _HIDDEN) * 0.15)
            self.last = nn.Parameter(torch.randn(_HIDDEN) * 0.1)
            self.last_bias = nn.Parameter(torch.tensor([-3.0]))

    @classmethod
    def of(cls, arrays: Mapping[str, Floats]) -> Apertures:
        with torch.random.fork_rng([]):
            apertures = cls(len(arrays["relations"]), "first" in arrays)
        apertures.load_state_dict({name: torch.tensor(arrays[name]) for name in apertures.state_dict()})
        return apertures

    def forward(self, seen: Observation) -> Tensor:
        shape, nodes = seen.layout
        own = self.shared + self.families[shape.family] + rows_at(self.relations, seen.relations[..., 0])
        logits = (seen.features * own).sum(-1)
        if not self._reads_branches:
            return logits
        logs = combined(shape, dict(zip(nodes, self._log_chances(seen).unbind(-1), strict=True))).clamp(max=-1e-4)
        return logits + logs - (-logs.expm1()).log()

    def _log_chances(self, seen: Observation) -> Tensor:
        """[pairs, branches]: that each branch holds."""
        own, shared = self.first.split([len(BRANCH_FEATURES), len(APERTURE_FEATURES)])
        hidden = (
            seen.branch_features @ own
            + (seen.features @ shared)[..., None, :]
            + rows_at(self.branch_relations, seen.relations)
        )
        hidden = functional.silu(functional.silu(hidden) @ self.second)
        return functional.logsigmoid(hidden @ self.last + self.last_bias) * (1 - seen.branch_features[..., 0])
