"""The losses for cones: three from the thesis, and the margin loss that repairs them.

The thesis's losses treat each hyperplane alone, so they never see the AND that decides membership, and their
optimum is a half-space. All take answers and non-answers as [queries, entities, width].
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from qase_sparql.models.cones.network import AnswerSpace

_LEAK = 0.01
_NORM_WEIGHT = 2.0  # alpha and beta of appendix G
_DIVERSITY_WEIGHT = 0.5


@dataclass(frozen=True)
class Samples:
    """Some entities for each query, padded to one length."""

    vectors: Tensor  # [queries, entities, width]
    biases: Tensor  # [queries, entities]
    mask: Tensor  # which of them are real


def margin_loss(space: AnswerSpace, answers: Samples, others: Samples) -> Tensor:
    """log(1 + sum exp(margin of non-answers)) + log(1 + sum exp(-margin of answers)), with smooth max and min."""

    def term(samples: Samples, sign: int) -> Tensor:
        margins = (-(-space.sides(samples.vectors)).logsumexp(2)).logsumexp(1) + samples.biases
        return functional.pad((sign * margins).masked_fill(~samples.mask, -torch.inf), (1, 0)).logsumexp(1)

    return (term(others, 1) + term(answers, -1)).mean()


def _cosines(normals: Tensor, samples: Samples) -> Tensor:
    return torch.einsum(
        "qchd,qed->qche", functional.normalize(normals, dim=-1), functional.normalize(samples.vectors, dim=-1)
    )


def _assignment(space: AnswerSpace, answers: Samples) -> Tensor:
    """[queries, cones, answers]: 1 / |A_i| where cone i is the answer's closest."""
    closest = _cosines(space.normals.mean(2, keepdim=True), answers)[:, :, 0].argmax(1)
    assigned = functional.one_hot(closest, space.normals.shape[1]).transpose(1, 2) * answers.mask[:, None]
    return assigned / assigned.sum(2, keepdim=True).clamp(min=1)


def _answer_term(space: AnswerSpace, answers: Samples) -> Tensor:
    penalties = functional.leaky_relu(-_cosines(space.normals, answers), _LEAK)
    return (penalties * _assignment(space, answers)[:, :, None]).sum(3).mean()


def normal_loss(space: AnswerSpace, answers: Samples, others: Samples) -> Tensor:
    """Equation 3."""
    penalties = functional.leaky_relu(_cosines(space.normals, others), _LEAK) * others.mask[:, None, None]
    return _answer_term(space, answers) + penalties.mean()


def softmin_loss(space: AnswerSpace, answers: Samples, others: Samples) -> Tensor:
    """Section 4.3.1: a non-answer need lie outside only one hyperplane. Averaged over them, as in equation 3."""
    cosines = _cosines(space.normals, others)
    penalties = functional.leaky_relu(cosines * functional.softmin(cosines, 2), _LEAK) * others.mask[:, None, None]
    return _answer_term(space, answers) + penalties.sum(2).mean()


def diversity_loss(space: AnswerSpace, answers: Samples, others: Samples) -> Tensor:
    """Appendix G: the normal loss, with the normals pushed away from their answers' centre and from each other."""
    centres = functional.normalize(_assignment(space, answers) @ answers.vectors, dim=-1)[:, :, None]
    normals = functional.normalize(space.normals, dim=-1)
    rejections = normals - (normals * centres).sum(-1, keepdim=True) * centres
    shift = int(torch.randint(1, max(normals.shape[2], 2), ()))
    likeness = functional.cosine_similarity(rejections, rejections.roll(shift, 2), dim=-1).mean()
    spread = rejections.square().sum(-1).mean()
    return normal_loss(space, answers, others) - _NORM_WEIGHT * spread + _DIVERSITY_WEIGHT * likeness


LOSSES = {"margin": margin_loss, "normal": normal_loss, "softmin": softmin_loss, "diversity": diversity_loss}
