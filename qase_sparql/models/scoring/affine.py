"""CQD-A's adapter as published: rho = phi * (1 + alpha) + beta, on the frozen embedding's score phi.

(alpha, beta) is a constant plus linear maps of the subject's, the predicate's and the object's embeddings.
"""

from collections.abc import Mapping

from torch import Tensor

ROLES = ("subject", "predicate", "object")


def adapted(
    weights: Mapping[str, Tensor], scores: Tensor, subjects: Tensor, predicates: Tensor, objects: Tensor
) -> Tensor:
    """The vectors' leading dimensions broadcast against the scores'."""
    terms = weights["constant"] + predicates @ weights["predicate"]
    own = [subjects @ weights["subject"], objects @ weights["object"]]
    alpha, beta = (terms[..., part] + own[0][..., part] + own[1][..., part] for part in (0, 1))
    return scores * (1 + alpha) + beta
