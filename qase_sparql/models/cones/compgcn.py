"""A CompGCN layer (Vashishth et al. 2020) for several sub-models at once.

x'(v) = f(sum over directions d of W_d * weighted sum over neighbours (u, r) of compose(x(u), z(r)))
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from qase_sparql.models.cones.design import ConeDesign
from qase_sparql.models.cones.geometric import degree, dropout_edge, scatter, softmax

_ATTENTION_HEADS = 8


def compose(kind: str, states: Tensor, relations: Tensor) -> Tensor:
    if kind == "multiplication":
        return states * relations
    if kind == "correlation":
        spectrum = torch.fft.rfft(states.float()).conj() * torch.fft.rfft(relations.float())
        return torch.as_tensor(torch.fft.irfft(spectrum, states.shape[-1]))
    left, right = (
        torch.view_as_complex(part.float().contiguous().unflatten(-1, (-1, 2))) for part in (states, relations)
    )
    return torch.view_as_real(left * right).flatten(-2)


def neutral_relation(kind: str, width: int) -> Tensor:
    """The relation whose composition keeps a state's content."""
    step = {"multiplication": 1, "rotation": 2, "correlation": width}[kind]
    return (torch.arange(width) % step == 0).float()


class GroupedLinear(nn.Module):
    """A linear map for each sub-model, as one batched product: [rows, models, in] to [rows, models, out]."""

    def __init__(self, models: int, inputs: int, outputs: int, scale: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(models, inputs, outputs) * scale / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(models, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows.transpose(0, 1), self.weight).transpose(0, 1)


class CompGCNLayer(nn.Module):
    """One round of messages along a query's edges."""

    def __init__(self, design: ConeDesign, models: int, width: int) -> None:
        super().__init__()
        self.design, self.heads = design, math.gcd(_ATTENTION_HEADS, width)
        # Towards the target, away from it, and the self-loop. Identity on the first and zero on the others
        # makes the untrained network ComplEx.
        self.directions = GroupedLinear(models, 3 * width, width, 0)
        self.directions.weight.data[:, :width] = torch.eye(width)
        self.kinds = nn.Parameter(torch.zeros(3, models, 2 * width))
        self.widen, self.narrow = (
            GroupedLinear(models, width, 2 * width, 1),
            GroupedLinear(models, 2 * width, width, 0.05),
        )
        self.relation_map = GroupedLinear(models, width, width, 0)
        self.attention = GroupedLinear(models, width, self.heads, 0.1) if design.weighting == "attention" else None
        self.norm = nn.BatchNorm1d(models * width) if design.batch_norm else None

    def forward(self, states: Tensor, kinds: Tensor, edges: Tensor, relations: Tensor, wanted: Tensor) -> Tensor:
        """The new states of the `wanted` nodes, as [nodes, models, width].

        `relations` are those of the edges, and then of their inverses.
        """
        nodes = len(states)
        # Each node has two inboxes, one for each direction.
        both = torch.cat([edges, edges.flip(0)], dim=1)
        away = (torch.arange(both.shape[1], device=both.device) >= edges.shape[1]).long()
        inboxes, kept = dropout_edge(
            torch.stack([both[0], 2 * both[1] + away]), self.design.edge_dropout, training=self.training
        )
        outboxes = 2 * inboxes[0] + inboxes[1] % 2
        # Counted by direction, both degrees are at least 1, so no edge into the target weighs 0.
        weights = (degree(outboxes, 2 * nodes)[outboxes] * degree(inboxes[1], 2 * nodes)[inboxes[1]]).rsqrt()
        messages = self._messages(states.index_select(0, inboxes[0]), relations[kept], weights, inboxes[1])
        received = scatter(messages, inboxes[1], dim_size=2 * nodes)
        updated = self.directions(torch.cat([received[0::2], received[1::2], states], dim=2).index_select(0, wanted))
        if self.norm is not None:
            updated = self.norm(updated.flatten(1)).view(updated.shape)
        hidden = functional.gelu(self.widen(updated) + self.kinds.index_select(0, kinds[wanted]))
        return torch.as_tensor(updated + self.narrow(hidden))

    def _messages(self, senders: Tensor, relations: Tensor, weights: Tensor, inboxes: Tensor) -> Tensor:
        messages = compose(self.design.composition, senders, relations)
        if self.attention is None:
            return messages * weights[:, None, None]
        shares = softmax(self.attention(messages), inboxes)  # [edges, models, heads]
        return torch.as_tensor((messages.unflatten(-1, (self.heads, -1)) * shares[..., None]).flatten(-2))
