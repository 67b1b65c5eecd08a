"""Fitting apertures, and the map from margin to score, on held-out links."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from qase_sparql.arrays import Floats
from qase_sparql.models.cones.apertures import FEATURES, widened
from qase_sparql.models.cones.branches import BRANCH_FEATURES
from qase_sparql.models.cones.queries import FAMILIES
from qase_trainer.calibration import fit_odds
from qase_trainer.cones.samples import Sample

_FEWEST_HITS = 20
_ONE_APART_IN = 4
_SHRINKAGE = 10.0
_HIDDEN = 32
_STEPS = 300
_ROWS_A_SHAPE = 1024
_LEARNING_RATE = 0.02
_DECAY = 0.1


def fit_apertures(samples: Sequence[Sample], relation_count: int) -> dict[str, Floats] | None:
    """The map to scores is fitted on queries that the rest never saw, or a small sample would make it too sure."""
    apart = [each.take(each.queries % _ONE_APART_IN == 0) for each in samples]
    samples = [rest for each in samples if len((rest := each.take(each.queries % _ONE_APART_IN > 0)).hits)]
    if min(sum(int(each.hits.sum()) for each in part) for part in (samples, apart)) < _FEWEST_HITS:
        return None
    weights = {
        "shared": torch.zeros(1, FEATURES),
        "families": torch.zeros(FAMILIES, FEATURES),
        "relations": torch.zeros(relation_count, FEATURES),
        "branch_relations": torch.zeros(relation_count, _HIDDEN),
        "first": torch.randn(BRANCH_FEATURES + FEATURES, _HIDDEN) * 0.1,
        "second": torch.randn(_HIDDEN, _HIDDEN) * 0.15,
        "last": torch.randn(_HIDDEN) * 0.1,
        "last_bias": torch.tensor([-3.0]),
    }
    weights = {name: weight.to(samples[0].hits.device).requires_grad_() for name, weight in weights.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY, fused=True)
    hit_count = sum(float((each.hits * each.emphasis).sum()) for each in samples)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 20, 1 - step / _STEPS)
        penalty = _SHRINKAGE * (weights["families"].square().sum() + weights["relations"].square().sum())
        optimiser.zero_grad()
        (sum((_misfit(weights, each) for each in samples), penalty) / hit_count).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimiser.step()
    fitted = {name: weight.detach() for name, weight in weights.items()}
    columns = zip(*((widened(fitted, each.seen), each.hits, each.weights) for each in apart), strict=True)
    knots, log_odds = fit_odds(*(torch.cat(column).cpu().numpy() for column in columns))
    return {name: weight.cpu().numpy() for name, weight in fitted.items()} | {"logits": knots, "log_odds": log_odds}


def _misfit(weights: Mapping[str, Tensor], whole: Sample) -> Tensor:
    """Of the whole sample, estimated from some of its rows."""
    some = whole.take(torch.randint(len(whole.hits), (_ROWS_A_SHAPE,), device=whole.hits.device))
    logits, importance = widened(weights, some.seen), some.weights * some.emphasis
    return len(whole.hits) * functional.binary_cross_entropy_with_logits(logits, some.hits.float(), importance)
