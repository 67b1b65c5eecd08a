"""The gradient of the embedding's loss, by hand, which is a fifth faster than autograd.

For each example the loss is the cross-entropy of its target among the rivals, that of its relation among all
relations, and the sum of |z|^3 over its three vectors (N3). Real and imaginary parts alternate along a row.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Step(NamedTuple):
    """The rows of one batch."""

    sources: Tensor  # rows of the entities, one for each example
    relations: Tensor
    rivals: Tensor  # distinct rows of the entities, every target among them
    labels: Tensor  # each example's target, as a place among the rivals
    corrections: Tensor  # for each rival, minus the log of its chance of being drawn


def product(left: Tensor, right: Tensor) -> Tensor:
    return (left.view(torch.complex64) * right.view(torch.complex64)).view(torch.float32)


def gradients(
    entities: Tensor, relations: Tensor, step: Step, relation_weight: float, regularisation: float
) -> tuple[Tensor, Tensor]:
    """Of the loss summed over the examples, for the entities and for the relations."""
    targets, flip = step.rivals[step.labels], torch.ones_like(relations[0])
    flip[1::2] = -1  # conjugates a row
    source, target, rival = (entities.index_select(0, rows) for rows in (step.sources, targets, step.rivals))
    relation, conjugate = relations.index_select(0, step.relations), source * flip

    queries, pairs = product(source, relation), product(conjugate, target)
    logits = torch.addmm(step.corrections, queries, rival.T)
    logits.scatter_add_(1, step.labels[:, None], -step.corrections[step.labels, None])  # the target was not drawn
    errors = _softmax_errors(logits, step.labels)
    relation_errors = _softmax_errors(pairs @ relations.T, step.relations).mul_(relation_weight)
    by_query, by_pair = errors @ rival, relation_errors @ relations

    by_entity = _n3_gradient(entities, torch.cat([step.sources, targets]), regularisation)
    by_entity.index_add_(0, step.sources, product(by_query, relation.mul_(flip)).add_(product(by_pair * flip, target)))
    by_entity.index_add_(0, step.rivals, errors.T @ queries).index_add_(0, targets, product(by_pair, source))
    by_relation = _n3_gradient(relations, step.relations, regularisation).addmm_(relation_errors.T, pairs)
    return by_entity, by_relation.index_add_(0, step.relations, product(by_query, conjugate))


def _softmax_errors(logits: Tensor, labels: Tensor) -> Tensor:
    return logits.softmax(1).scatter_add_(1, labels[:, None], logits.new_full((len(labels), 1), -1))


def _n3_gradient(rows: Tensor, uses: Tensor, weight: float) -> Tensor:
    counts = rows.new_zeros(len(rows)).index_add_(0, uses, rows.new_full((len(uses),), 3 * weight))
    squares = rows.square()
    moduli = (squares[:, 0::2] + squares[:, 1::2]).sqrt_().mul_(counts[:, None])
    return torch.complex(moduli, moduli).view(torch.float32).mul_(rows)
