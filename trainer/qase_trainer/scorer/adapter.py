"""Fitting the adapter, by cross-fitting: each member leaves out some shares of the links, and scores only those."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import HIDING_KINDS, SINGLY
from qase_sparql.models.scoring.network import AdapterNetwork, unseeing_members
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.runtime.schedule import steps_in_time
from qase_trainer.scorer.examples import Examples

_MEMBERS = 5
_UNSEEING = 2  # members that leave out each share. Their mean is steadier than one, but each sees less
_HIDDEN = 48  # every candidate goes through every member, so they are kept small
_BATCH = 512
_LEARNING_RATE = 6e-3
_WARM_UP = 30  # steps
# A small graph shows the same few missing links in every fold, and needs more weight decay not to memorise them.
_DECAY, _LINKS_FOR_UNIT_DECAY = (0.4, 2), 5000
_PASSES = 8
_STEPS = (300, 4000)  # the fewest that converge, and the most that still gain
_LEAST_SPREAD = 0.3  # a feature that hardly varies in the folds may be a little off in the whole graph
_RANKED_PAIRS = 48
_RANKING_WEIGHT = 0.01  # enough to order a slot's unlikely candidates, which the odds alone hardly tell apart


@dataclass(frozen=True)
class FittedAdapter:
    """The weights, and what they say of examples that they were not fitted to."""

    weights: AdapterWeights
    unseen_logits: Floats  # each example's, from the members that never saw it


def fit_adapter(run: TrainingContext, examples: Examples, columns: Sequence[str], deadline: Deadline) -> FittedAdapter:
    random = np.random.default_rng(run.seed)
    # A link and its inverse go the same way, or one would give the other away.
    lots = run.graph.pair_lots(examples.links)
    is_seen = seen_by_members(lots)
    seen = list(map(np.flatnonzero, is_seen))
    rivals, network = _Rivals(examples, is_seen), new_network(run, examples, len(HIDING_KINDS), random)
    features, predicates, labels, row_weights = (
        torch.from_numpy(array).to(run.device)
        for array in (examples.features, examples.links[:, 1], examples.hiding_kinds + 1, examples.weights)
    )
    optimiser = new_optimiser(network, len(run.graph.links))
    for step, left in steps_in_time(int(np.clip(_PASSES * len(labels) // _BATCH, *_STEPS)), deadline):
        for group in optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * min((step + 1) / _WARM_UP, left)
        drawn = np.stack([rows[random.integers(len(rows), size=_BATCH)] for rows in seen])
        rows = torch.from_numpy(np.hstack([drawn, *rivals.draw(random)])).to(run.device)
        logits = network(features[rows], predicates[rows])
        rows = rows[:, :_BATCH]
        classes = functional.pad(logits[:, :_BATCH], (1, 0)).permute(0, 2, 1)  # the first is "not held out"
        loss = (functional.cross_entropy(classes, labels[rows], reduction="none") * row_weights[rows]).mean()
        if logits.shape[1] > _BATCH:
            better, worse = logits[:, _BATCH:, SINGLY].chunk(2, dim=1)
            loss = loss + _RANKING_WEIGHT * functional.softplus(worse - better).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    weights = AdapterWeights("widened", tuple(columns), HIDING_KINDS, network.arrays(), _UNSEEING)
    return FittedAdapter(weights, network.logits(examples.features, examples.links[:, 1], lots, _UNSEEING))


def seen_by_members(lots: Ints) -> Bools:
    """[members, rows]."""
    is_seen = np.ones((_MEMBERS, _MEMBERS), bool)
    for share in range(_MEMBERS):
        is_seen[unseeing_members(share, _MEMBERS, _UNSEEING), share] = False
    return is_seen[:, lots % _MEMBERS]


def new_network(run: TrainingContext, examples: Examples, outputs: int, random: np.random.Generator) -> AdapterNetwork:
    """It starts out giving every example the odds of the whole."""

    def layer(width: int, next_width: int) -> Floats:
        return random.normal(0, 0.5 / width**0.5, (_MEMBERS, width, next_width))

    base_rate = (examples.held_out.sum() + 0.5) / (examples.weights.sum() + 1)
    arrays = {
        "mean": examples.features.mean(axis=0),
        "spread": examples.features.std(axis=0) + _LEAST_SPREAD,
        "predicates": np.zeros((_MEMBERS, run.graph.link_predicate_count, outputs + _HIDDEN)),
        "first": layer(examples.features.shape[1], _HIDDEN),
        "first_bias": np.zeros((_MEMBERS, 1, _HIDDEN)),
        "second": layer(_HIDDEN, _HIDDEN),
        "second_bias": np.zeros((_MEMBERS, 1, _HIDDEN)),
        "last": layer(_HIDDEN, outputs),
        "last_bias": np.full((_MEMBERS, 1, outputs), np.log(base_rate)),
    }
    return AdapterNetwork(arrays).to(run.device)


def new_optimiser(network: AdapterNetwork, link_count: int) -> torch.optim.AdamW:
    decay = float(np.clip(_LINKS_FOR_UNIT_DECAY / link_count, *_DECAY))
    groups = [
        {"params": [weight], "weight_decay": 0 if name.endswith("bias") else decay}
        for name, weight in network.named_parameters()
    ]
    return torch.optim.AdamW(groups, fused=True)


class _Rivals:
    """For the ranking term: a held-out link, and another candidate for the same slot."""

    def __init__(self, examples: Examples, is_seen: Bools) -> None:
        subjects, predicates, objects = examples.links.T
        stride = int(examples.links.max()) + 1
        slots = np.concatenate([2 * predicates * stride + subjects, (2 * predicates + 1) * stride + objects])
        rows = np.tile(np.arange(len(subjects)), 2)
        positive = examples.hiding_kinds[rows] == SINGLY
        negative = ~examples.held_out[rows]
        order = np.argsort(slots[negative], kind="stable")
        rival_slots, self._rival_rows = slots[negative][order], rows[negative][order]
        self._starts = np.searchsorted(rival_slots, slots[positive])
        self._counts = np.searchsorted(rival_slots, slots[positive], side="right") - self._starts
        self._rows = rows[positive]
        self._usable = [np.flatnonzero((self._counts > 0) & own[self._rows]) for own in is_seen]

    def draw(self, random: np.random.Generator) -> list[Ints]:
        if not all(len(usable) for usable in self._usable):
            return []
        drawn = np.stack([usable[random.integers(len(usable), size=_RANKED_PAIRS)] for usable in self._usable])
        return [self._rows[drawn], self._rival_rows[self._starts[drawn] + random.integers(self._counts[drawn])]]
