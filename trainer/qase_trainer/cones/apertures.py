"""Fitting apertures, and the map from margin to score, on held-out links."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from qase_sparql.arrays import Floats
from qase_sparql.models.cones.apertures import Apertures
from qase_trainer.cones.samples import Sample
from qase_trainer.scorer.calibration import fit_odds

_FEWEST_HITS = 20  # held-out answers, below which no odds can be measured
_ONE_APART_IN = 4  # queries kept apart for the map to scores
_SHRINKAGE = 10.0  # pulls a rare relation's or family's aperture towards the shared one
_STEPS = 300
_ROWS_A_SHAPE = 1024
_LEARNING_RATE = 0.02
_DECAY = 0.1


def fit_apertures(samples: Sequence[Sample], relation_count: int, reads_branches: bool) -> dict[str, Floats] | None:
    """The map to scores is fitted on queries that the rest never saw, or a small sample would make it too sure."""
    apart = [each.only(each.queries % _ONE_APART_IN == 0) for each in samples]
    samples = [rest for each in samples if len((rest := each.only(each.queries % _ONE_APART_IN > 0)).hits)]
    if min(sum(int(each.hits.sum()) for each in part) for part in (samples, apart)) < _FEWEST_HITS:
        return None
    apertures = Apertures(relation_count, reads_branches).to(samples[0].hits.device)
    optimiser = torch.optim.AdamW(apertures.parameters(), weight_decay=_DECAY, fused=True)
    hit_count = sum(float((each.hits * each.emphasis).sum()) for each in samples)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 20, 1 - step / _STEPS)
        penalty = _SHRINKAGE * (apertures.families.square().sum() + apertures.relations.square().sum())
        optimiser.zero_grad()
        (sum((_misfit(apertures, each) for each in samples), penalty) / hit_count).backward()
        torch.nn.utils.clip_grad_norm_(apertures.parameters(), 1)
        optimiser.step()
    apertures.requires_grad_(False)
    columns = zip(*((apertures(each.seen), each.hits, each.weights) for each in apart), strict=True)
    knots, log_odds = fit_odds(*(torch.cat(column).cpu().numpy() for column in columns))
    return {name: weight.cpu().numpy() for name, weight in apertures.state_dict().items()} | {
        "logits": knots,
        "log_odds": log_odds,
    }


def _misfit(apertures: Apertures, whole: Sample) -> Tensor:
    """Of the whole sample, estimated from some of its rows."""
    some = whole.take(torch.randint(len(whole.hits), (_ROWS_A_SHAPE,), device=whole.hits.device))
    logits, importance = apertures(some.seen), some.weights * some.emphasis
    return len(whole.hits) * functional.binary_cross_entropy_with_logits(logits, some.hits.float(), importance)
