"""From a batch of query graphs to their cones, and from cones to margins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qase_sparql.models.cones.compgcn import CompGCNLayer, GroupedLinear, neutral_relation
from qase_sparql.models.cones.design import ConeDesign
from qase_sparql.models.cones.geometric import scatter
from qase_sparql.models.cones.queries import ANCHOR, SAME, Queries

_FIRST_OFFSET = -5
_NEAREST = 32


@dataclass(frozen=True)
class AnswerSpace:
    """For each query, a union of cones, each the intersection of some half-spaces."""

    normals: Tensor  # [queries, cones, hyperplanes, width]
    offsets: Tensor  # [queries, cones, hyperplanes]

    def sides(self, entities: Tensor) -> Tensor:
        """[queries, cones, hyperplanes, entities], for entities [entities, width] or [queries, entities, width]."""
        dots: Tensor = self.normals.flatten(1, 2) @ entities.transpose(-1, -2)
        return dots.view(*self.offsets.shape, -1) + self.offsets[..., None]

    def margins(self, entities: Tensor) -> Tensor:
        """Above 0 inside: on the positive side of every hyperplane of some cone (the thesis's equation 2)."""
        return self.sides(entities).amin(2).amax(1)


@dataclass(frozen=True)
class GraphBatch:
    """Queries of mixed shapes as one graph of many parts."""

    kinds: Tensor
    entities: Tensor
    edges: Tensor  # [2, edges], towards the targets
    relations: Tensor  # each once
    edge_relations: Tensor  # for each edge and then its inverse, a place among those
    owners: Tensor  # each node's query
    targets: Tensor
    variables: Tensor
    inner: Tensor  # the intermediate variables
    depth: int

    @classmethod
    def of(cls, groups: Sequence[Queries], device: torch.device) -> GraphBatch:
        kinds = np.concatenate([np.tile(group.shape.kinds, len(group)) for group in groups])
        parents = np.concatenate([np.tile(group.shape.parents, len(group)) for group in groups])
        targets, inner = np.flatnonzero(parents < 0), np.flatnonzero(parents >= 0)
        owners = np.cumsum(parents < 0) - 1
        entities = np.concatenate([group.entities.ravel() for group in groups]) * (kinds == ANCHOR)
        relations = np.concatenate([group.relations.ravel() for group in groups])[inner]
        edges = np.stack([inner, targets[owners[inner]] + parents[inner]])
        relations = np.concatenate([relations, np.where(relations == SAME, SAME, relations ^ 1)])
        used, places = np.unique(relations, return_inverse=True)
        arrays = {
            "kinds": kinds,
            "entities": entities,
            "edges": edges,
            "relations": used,
            "edge_relations": places,
            "variables": np.flatnonzero(kinds != ANCHOR),
            "owners": owners,
            "targets": targets,
            "inner": inner[kinds[inner] != ANCHOR][relations[: len(inner)][kinds[inner] != ANCHOR] != SAME],
        }
        tensors = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        return cls(depth=max(group.shape.depth for group in groups), **tensors)


class ConeNetwork(nn.Module):
    """Turns query trees into answer spaces."""

    def __init__(self, design: ConeDesign, entities: Tensor, relations: Tensor) -> None:
        super().__init__()
        self.design, width = design, entities.shape[1]
        planes = design.cones * design.hyperplanes
        self.models = {"single": 1, "cone-wise": design.cones, "hyperplane-wise": planes}[design.architecture]
        self.entities, self.relations = nn.Parameter(entities), nn.Parameter(relations)
        self.same = nn.Parameter(neutral_relation(design.composition, width)[None])
        self.biases = nn.Parameter(torch.zeros(len(entities)), requires_grad=design.offsets)
        self.usual_norm = nn.Parameter(entities.norm(dim=1).mean())
        self.grounding = nn.Parameter(torch.tensor([0.7, 1.0, 0.3]))  # sharpness, and the two voices' weights
        self.layers = nn.ModuleList(CompGCNLayer(design, self.models, width) for _ in range(design.layers))
        self.head = GroupedLinear(self.models, width, planes // self.models * (width + 1), 0.05)
        self.offset = nn.Sequential(
            GroupedLinear(self.models, width, 64, 1), nn.GELU(), GroupedLinear(self.models, 64, 1, 0.1)
        )

    def forward(self, batch: GraphBatch) -> AnswerSpace:
        design, is_anchor = self.design, (batch.kinds == ANCHOR)[:, None, None]
        anchors = self.entities.index_select(0, batch.entities)[:, None].expand(-1, self.models, -1)
        table = torch.cat([self.relations, self.same])
        relations = table.index_select(0, batch.relations % len(table))[:, None].expand(-1, self.models, -1)
        states = anchors * is_anchor
        # A query deeper than the network passes through the first layer more than once.
        first = min(design.layers - batch.depth, 0)
        for step in range(first, design.layers):
            # A variable speaks with the strength of an entity, or a long chain would fade out.
            voices = states * (self.usual_norm / (states.square().sum(-1, keepdim=True) + 0.1).sqrt())
            if design.grounding and step > first:
                voices = voices.index_copy(0, batch.inner, self._grounded(states[batch.inner], voices[batch.inner]))
            voices = torch.where(is_anchor, anchors, voices)
            layer, is_last = cast(CompGCNLayer, self.layers[max(step, 0)]), step == design.layers - 1
            wanted = self._read_nodes(batch, is_last)
            updated = layer(voices, batch.kinds, batch.edges, relations.index_select(0, batch.edge_relations), wanted)
            states = states.index_copy(0, wanted, updated.to(states.dtype))
            relations = relations if step < 0 or is_last else relations + layer.relation_map(relations)
        if design.pooling == "target":
            pooled = states.index_select(0, batch.targets)
        else:
            pooled = scatter(states, batch.owners, reduce=design.pooling)
        # Each normal is the pooled state plus a learned correction.
        planes = self.head(pooled).unflatten(-1, (-1, pooled.shape[-1] + 1)).float()
        shape = (len(pooled), design.cones, design.hyperplanes)
        normals = (planes[..., 1:] + pooled[:, :, None]).reshape(*shape, -1)
        offsets = (planes[..., 0] + 3 * self.offset(pooled) + _FIRST_OFFSET).reshape(shape)
        return AnswerSpace(normals, offsets * design.offsets)

    def _read_nodes(self, batch: GraphBatch, is_last: bool) -> Tensor:
        """Those whose new state is of use. An anchor always speaks as itself."""
        if self.design.batch_norm or (is_last and self.design.pooling != "target"):
            return torch.arange(len(batch.kinds), device=batch.kinds.device)
        return batch.targets if is_last else batch.variables

    def _grounded(self, states: Tensor, scaled: Tensor) -> Tensor:
        sharpness, grounded_weight, own_weight = self.grounding
        with torch.no_grad():
            nearest = (states.mean(1) @ self.entities.T).topk(min(_NEAREST, len(self.entities)), sorted=False).indices
        vectors = functional.embedding(nearest, self.entities)  # [variables, nearest, width]
        shares = (sharpness * states @ vectors.transpose(1, 2)).softmax(-1)
        grounded = functional.normalize(shares @ vectors, dim=-1) * self.usual_norm
        return torch.as_tensor(grounded_weight * grounded + own_weight * scaled, dtype=scaled.dtype)

    def margins(self, space: AnswerSpace) -> Tensor:
        """[queries, entities]."""
        return space.margins(self.entities) + self.biases

    def margins_of(self, groups: Sequence[Queries]) -> Sequence[Tensor]:
        """For each group, from one pass over all."""
        margins = self.margins(self(GraphBatch.of(groups, self.entities.device)))
        return list(margins.split(list(map(len, groups))))
