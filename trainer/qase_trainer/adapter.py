"""Fitting the adapter. Each member leaves out a share of the examples, and is judged on that share."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from qase_sparql.arrays import Floats, Ints, scramble
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import member_logits
from qase_sparql.models.calibration import SINGLY
from qase_trainer.examples import Examples

_MEMBERS = 5
_HIDDEN = 48
_BATCH = 512
_LEARNING_RATE = 6e-3
_DECAY = 0.4
_PASSES = 8
_STEPS = (300, 4000)
_RANKED_PAIRS = 48
_RANKING_WEIGHT = 0.01


@dataclass(frozen=True)
class FittedAdapter:
    weights: dict[str, Floats]
    unseen_logits: Floats  # each example's logit from the member that never saw it


def fit_adapter(
    examples: Examples, predicate_count: int, device: torch.device, seed: int, deadline: Deadline
) -> FittedAdapter:
    random = np.random.default_rng(seed)
    # A link and its inverse go the same way, or one would give the other away.
    shares = scramble(scramble(examples.links[:, 0]) ^ scramble(examples.links[:, 2])) % _MEMBERS
    seen = [np.flatnonzero(shares != member) for member in range(_MEMBERS)]
    rivals = _Rivals(examples, shares)
    weights = _initial_weights(examples, predicate_count, device, random)
    features, predicates, labels, row_weights = (
        torch.from_numpy(array).to(device)
        for array in (examples.features, examples.links[:, 1], examples.ways + 1, examples.weights)
    )
    for name in weights.keys() - {"mean", "spread"}:
        weights[name].requires_grad_()
    optimiser = torch.optim.AdamW(
        [
            {"params": [weight], "weight_decay": 0 if name.endswith("bias") else _DECAY}
            for name, weight in weights.items()
            if weight.requires_grad
        ],
        fused=True,
    )
    steps = int(np.clip(_PASSES * len(labels) // _BATCH, *_STEPS))
    allowed = deadline.remaining
    for step in range(steps):
        if deadline.passed:
            break
        # Under a time limit, the learning rate still falls to zero by the end.
        left = min(1 - step / steps, deadline.remaining / allowed if allowed < np.inf else 1)
        for group in optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * min((step + 1) / 30, left)
        drawn = np.stack([rows[random.integers(len(rows), size=_BATCH)] for rows in seen])
        rows = torch.from_numpy(np.hstack([drawn, *rivals.draw(random)])).to(device)
        logits = member_logits(weights, features[rows], predicates[rows])
        rows = rows[:, :_BATCH]
        classes = functional.pad(logits[:, :_BATCH], (1, 0)).permute(0, 2, 1)  # the first is "not held out"
        loss = (functional.cross_entropy(classes, labels[rows], reduction="none") * row_weights[rows]).mean()
        if logits.shape[1] > _BATCH:
            better, worse = logits[:, _BATCH:, SINGLY].chunk(2, dim=1)
            loss = loss + _RANKING_WEIGHT * functional.softplus(worse - better).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    unseen_logits = np.empty((len(labels), 2), dtype=np.float32)
    with torch.no_grad():
        for member in range(_MEMBERS):
            own = {
                name: weight[member : member + 1] if weight.requires_grad else weight
                for name, weight in weights.items()
            }
            unseen = np.flatnonzero(shares == member)
            unseen_logits[unseen] = (
                member_logits(own, features[unseen][None], predicates[unseen][None])[0].cpu().numpy()
            )
    return FittedAdapter({name: weight.detach().cpu().numpy() for name, weight in weights.items()}, unseen_logits)


def _initial_weights(
    examples: Examples, predicate_count: int, device: torch.device, random: np.random.Generator
) -> dict[str, torch.Tensor]:
    def layer(inputs: int, outputs: int) -> Floats:
        return random.normal(0, 0.5 / inputs**0.5, (_MEMBERS, inputs, outputs))

    base_rate = (examples.held_out.sum() + 0.5) / (examples.weights.sum() + 1)
    arrays = {
        "mean": examples.features.mean(axis=0),
        "spread": examples.features.std(axis=0) + 0.05,
        "predicates": np.zeros((_MEMBERS, predicate_count, 2 + _HIDDEN)),
        "first": layer(examples.features.shape[1], _HIDDEN),
        "first_bias": np.zeros((_MEMBERS, 1, _HIDDEN)),
        "second": layer(_HIDDEN, _HIDDEN),
        "second_bias": np.zeros((_MEMBERS, 1, _HIDDEN)),
        "last": layer(_HIDDEN, 2),
        "last_bias": np.full((_MEMBERS, 1, 2), np.log(base_rate)),
    }
    return {name: torch.tensor(array, dtype=torch.float32, device=device) for name, array in arrays.items()}


class _Rivals:
    """For the ranking term: a held-out link, and another candidate for the same slot."""

    def __init__(self, examples: Examples, shares: Ints) -> None:
        subjects, predicates, objects = examples.links.T
        stride = int(examples.links.max()) + 1
        slots = np.concatenate([2 * predicates * stride + subjects, (2 * predicates + 1) * stride + objects])
        rows = np.tile(np.arange(len(subjects)), 2)
        positive = examples.ways[rows] == SINGLY
        negative = ~examples.held_out[rows]
        order = np.argsort(slots[negative], kind="stable")
        rival_slots, self._rival_rows = slots[negative][order], rows[negative][order]
        self._starts = np.searchsorted(rival_slots, slots[positive])
        self._counts = np.searchsorted(rival_slots, slots[positive], side="right") - self._starts
        self._rows = rows[positive]
        self._usable = [
            np.flatnonzero((self._counts > 0) & (shares[self._rows] != member)) for member in range(_MEMBERS)
        ]

    def draw(self, random: np.random.Generator) -> list[Ints]:
        if not all(len(usable) for usable in self._usable):
            return []
        drawn = np.stack([usable[random.integers(len(usable), size=_RANKED_PAIRS)] for usable in self._usable])
        return [self._rows[drawn], self._rival_rows[self._starts[drawn] + random.integers(self._counts[drawn])]]
