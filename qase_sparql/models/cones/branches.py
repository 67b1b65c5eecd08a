"""The branches that lead into a query's target, each with cones of its own.

An entity is judged branch by branch: by its margin there, and by its own links, which may lead back to the
branch's anchor or into the cones of the variable before it. Only the anchors' links and the entity's own are read, so
the cost does not grow with the query's fan-out.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from qase_sparql.arrays import Bools, spread
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.cones.queries import ANCHOR, ANY_OF, SAME, Queries, Shape

_FAR = 12.0  # a margin past which nothing is in doubt
_NEVER = -30.0

Pairs = tuple[Tensor, Tensor]  # indices of queries and of entities, which broadcast
Margins = Callable[[Sequence[Queries]], Sequence[Tensor]]


@dataclass(frozen=True)
class Branch:
    """Each tensor broadcasts to [queries, entities]."""

    margins: Tensor
    support: Tensor  # the best margin, one step before the target, among the entity's own neighbours
    degrees: Tensor  # the entity's links of this relation
    nearness: Tensor  # how many of its neighbours, by any relation, lie inside the cones one step before
    is_anchor: Tensor
    best_before: Tensor  # the highest margin there that no anchor's link vouches for
    sure_before: Tensor  # how many entities such a link vouches for
    shape: Shape

    @property
    def best_margin(self) -> Tensor:
        return torch.maximum(self.margins, self.support)

    def features(self, pairs: Pairs, all_degrees: Tensor) -> Tensor:
        """[pairs, BRANCH_FEATURES]. The first says whether a stored link meets the branch."""
        depth = self.shape.depth
        is_known = self.support >= (_FAR if depth <= 2 else 0)
        known = is_known.sum(1, keepdim=True)
        others = self.margins.masked_fill(is_known | self.is_anchor, _NEVER)
        best, mass = others.amax(1, keepdim=True), others.logsumexp(1, keepdim=True)
        usual = torch.where(known > 0, (self.margins * is_known).sum(1, keepdim=True) / known.clamp(min=1), best)
        inside = self.margins.sigmoid().sum(1, keepdim=True)

        def at(column: Tensor) -> Tensor:
            return column.expand_as(self.margins)[pairs].float()

        margins, support, degrees = at(self.margins), at(self.support), at(self.degrees)
        columns = [
            (support > 0) * (depth == 1),
            *(((margins - level).clamp(-_FAR, _FAR) / 3) for level in (0, at(best), at(mass), at(usual))),
            (margins - at(mass)).clamp(max=0).exp(),
            at(known).log1p(),
            at(known) == 0,
            at(inside).log1p(),
            support.clamp(-_FAR, _FAR) / 4,
            (support - at(self.best_before)).clamp(-_FAR, 0) / 4,
            support.sigmoid(),
            degrees.log1p(),
            degrees == 0,
            at(all_degrees).log1p() / 2,
            at(self.nearness).log1p(),
            (at(self.nearness) + 0.001).log() / 3,
            at(self.sure_before).log1p(),
            (support - at(self.best_before)).clamp(max=0).exp(),
            at(self.is_anchor),
            *(torch.full_like(margins, flag) for flag in (depth > 1, depth > 2, self.shape.kinds.count(ANCHOR) > 1)),
        ]
        return torch.stack([column.float() for column in columns], dim=-1)


def read_branches(queries: Queries, margins_of: Margins, adjacency: Adjacency) -> tuple[Tensor, dict[int, Branch]]:
    """The whole query's margins, and each branch by its node."""
    shape, nodes = queries.shape, queries.branches
    own = {node: queries.branch(node) for node in nodes}
    before = {node: queries.subtree(node) for node in nodes if shape.kinds[node] != ANCHOR}
    whole, *rest = margins_of([queries, *before.values(), *(own.values() if len(nodes) > 1 else ())])
    inner = dict(zip(before, rest, strict=False))
    outer = dict(zip(nodes, rest[len(before) :] or [whole], strict=True))
    return whole, {node: _branch(own[node], outer[node], inner.get(node), adjacency) for node in nodes}


def _branch(queries: Queries, margins: Tensor, before: Tensor | None, adjacency: Adjacency) -> Branch:
    """`queries` have this branch alone. `before` is None where it starts at an anchor."""
    shape, relations, count = queries.shape, queries.relations[:, 1], adjacency.node_count

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(margins.device)

    anchors = tensor(queries.entities[:, np.array(shape.kinds) == ANCHOR])
    is_anchor = torch.zeros_like(margins, dtype=torch.bool).scatter_(1, anchors, True)
    is_sure = is_anchor if before is None else tensor(_next_to_anchors(queries.subtree(1), adjacency))
    unsure = (
        torch.full_like(margins, _NEVER) if before is None else before.clamp(max=_FAR - 1).masked_fill(is_sure, _NEVER)
    )
    before = unsure.masked_fill(is_sure, _FAR)

    starts, stops = (adjacency.relations.searchsorted(key) for key in (relations, relations + 1))
    owners, edges = spread(starts, stops - starts)
    sources, targets = (tensor(owners * count + ends[edges]) for ends in (adjacency.sources, adjacency.targets))
    support = torch.full_like(margins, _NEVER)
    support.view(-1).scatter_reduce_(0, targets, before.ravel()[sources], "amax")
    distinct, places = np.unique(relations, return_inverse=True)
    degrees = np.stack([adjacency.degrees(np.arange(count), int(each) ^ 1) for each in distinct]).astype(np.float32)
    return Branch(
        margins=margins,
        support=support,
        degrees=tensor(degrees[places]),
        nearness=tensor((adjacency.matrix @ before.sigmoid().T.cpu().numpy()).T),
        is_anchor=is_anchor,
        best_before=unsure.masked_fill(is_anchor, _NEVER).amax(1, keepdim=True),
        sure_before=is_sure.sum(1, keepdim=True),
        shape=shape,
    )


def _next_to_anchors(queries: Queries, adjacency: Adjacency) -> Bools:
    """[queries, entities]: those that the anchors' own links make answers."""
    shape, children = queries.shape, queries.shape.children(0)
    met = np.zeros((len(queries), adjacency.node_count), np.int16)
    for node in children:
        if shape.kinds[node] == ANCHOR and queries.relations[0, node] != SAME:
            met[adjacency.follow(queries.entities[:, node], queries.relations[:, node])] += 1
    return met >= (1 if shape.kinds[0] == ANY_OF else len(children))


def combined(shape: Shape, logs: Mapping[int, Tensor], node: int = 0) -> Tensor:
    """The log chance that the branches hold as the shape needs: all of them, or the best arm of a union."""
    if node in logs:
        return logs[node]
    if not (parts := [combined(shape, logs, child) for child in shape.children(node)]):
        return torch.full_like(next(iter(logs.values())), _NEVER)  # a listed value is never a guess
    return torch.stack(parts).amax(0) if shape.kinds[node] == ANY_OF else torch.stack(parts).sum(0)
