"""Fitting the adapter, by cross-fitting: each member leaves out some shares of the links, and scores only those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from qase_sparql.arrays import Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.compute.tensors import rows_at
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import HIDING_KINDS, UNTIL_NEXT_RELEASE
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
_LEAST_DECAY, _MOST_DECAY, _LINKS_FOR_UNIT_DECAY = 0.4, 5, 7000
_PASSES = 8
_STEPS = (300, 4000)  # the fewest that converge, and the most that still gain
_LEAST_SPREAD = 0.3  # a feature that hardly varies in the folds may be a little off in the whole graph
_NEVER = -30  # the logit of a class that an example cannot have


@dataclass(frozen=True)
class FittedAdapter:
    """The weights, and what they say of examples that they were not fitted to."""

    weights: AdapterWeights
    unseen_logits: Floats  # each example's, from the members that never saw it


class AdapterFit:
    """One network being fitted. Examples fall into shares by their lots; `unseeing` members leave out each."""

    def __init__(
        self,
        run: TrainingContext,
        examples: Examples,
        outputs: int,
        biases: int,
        lots: Ints,
        unseeing: int,
        most_decay: float,
    ) -> None:
        """`biases` is how many predicates or relations the middle column of the examples' links can name."""
        self._examples, self._lots, self._unseeing, self._device = examples, lots, unseeing, run.device
        self.random = np.random.default_rng(run.seed)
        is_seen = np.ones((_MEMBERS, _MEMBERS), bool)
        for share in range(_MEMBERS):
            is_seen[unseeing_members(share, _MEMBERS, unseeing), share] = False
        self.is_seen = is_seen[:, lots % _MEMBERS]  # [members, examples]
        self.network = AdapterNetwork(self._initial_arrays(outputs, biases)).to(run.device)
        self._scaled = self.network.scaled(torch.from_numpy(examples.features).to(run.device))
        self._predicates = torch.from_numpy(examples.links[:, 1]).to(run.device)
        decay = float(np.clip((_LINKS_FOR_UNIT_DECAY / len(run.graph.links)) ** 2, _LEAST_DECAY, most_decay))
        weights = dict(self.network.named_parameters())
        undecayed = [weights.pop(name) for name in list(weights) if name.endswith("bias")]
        groups = [{"params": undecayed, "weight_decay": 0}, {"params": weights.values(), "weight_decay": decay}]
        self._optimiser = torch.optim.AdamW(groups, fused=True)

    def _initial_arrays(self, outputs: int, biases: int) -> dict[str, Floats]:
        """They give every example the odds of the whole."""

        def layer(width: int, next_width: int) -> Floats:
            return self.random.normal(0, 0.5 / width**0.5, (_MEMBERS, width, next_width))

        examples = self._examples
        base_rate = (examples.held_out.sum() + 0.5) / (examples.weights.sum() + 1)
        return {
            "mean": examples.features.mean(axis=0),
            "spread": examples.features.std(axis=0) + _LEAST_SPREAD,
            "predicates": np.zeros((_MEMBERS, biases, outputs + _HIDDEN)),
            "first": layer(examples.features.shape[1], _HIDDEN),
            "first_bias": np.zeros((_MEMBERS, 1, _HIDDEN)),
            "second": layer(_HIDDEN, _HIDDEN),
            "second_bias": np.zeros((_MEMBERS, 1, _HIDDEN)),
            "last": layer(_HIDDEN, outputs),
            "last_bias": np.full((_MEMBERS, 1, outputs), np.log(base_rate)),
        }

    def steps(self, count: int, deadline: Deadline) -> Iterator[int]:
        for step, left in steps_in_time(count, deadline):
            for group in self._optimiser.param_groups:
                group["lr"] = _LEARNING_RATE * min((step + 1) / _WARM_UP, left)
            yield step

    def draw(self, pools: Sequence[Ints]) -> torch.Tensor:
        """[members, rows]: a batch from each member's own pool."""
        drawn = np.stack([rows[self.random.integers(len(rows), size=_BATCH)] for rows in pools])
        return torch.from_numpy(drawn).to(self._device)

    def logits(self, rows: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(rows_at(self._scaled, rows), rows_at(self._predicates, rows))
        return logits

    def descend(self, loss: torch.Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()

    def unseen_logits(self) -> Floats:
        return self.network.logits(self._examples.features, self._examples.links[:, 1], self._lots, self._unseeing)


def fit_adapter(run: TrainingContext, examples: Examples, columns: Sequence[str], deadline: Deadline) -> FittedAdapter:
    # A link and its inverse go the same way, or one would give the other away.
    lots = run.graph.pair_lots(examples.links)
    fit = AdapterFit(run, examples, len(HIDING_KINDS), run.graph.link_predicate_count, lots, _UNSEEING, _MOST_DECAY)
    pools = list(map(np.flatnonzero, fit.is_seen))
    # A step between releases shows only what was added, and a random fold only the other kinds.
    is_possible = (np.arange(len(HIDING_KINDS)) == UNTIL_NEXT_RELEASE) == examples.from_history[:, None]
    labels, weights, masks = (
        torch.from_numpy(array).to(run.device)
        for array in (examples.hiding_kinds + 1, examples.weights, np.where(is_possible, 0, _NEVER).astype(np.float32))
    )
    most = run.effort.scaled(_STEPS[1], _STEPS[1] * 3 // 8)
    for _ in fit.steps(int(np.clip(_PASSES * len(labels) // _BATCH, _STEPS[0], most)), deadline):
        rows = fit.draw(pools)
        classes = functional.pad(fit.logits(rows) + rows_at(masks, rows), (1, 0))  # the first is "not held out"
        losses = functional.cross_entropy(classes.transpose(1, 2), labels[rows], reduction="none")
        fit.descend((losses * weights[rows]).mean())
    fitted = AdapterWeights("widened", tuple(columns), HIDING_KINDS, fit.network.arrays(), _UNSEEING)
    return FittedAdapter(fitted, fit.unseen_logits())
