"""Training ComplEx with N3 regularisation and a relation-prediction loss (Chen et al. 2021)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.embedding import Embedding
from qase_sparql.store.adjacency import Adjacency, both_ways
from qase_trainer.run import Run

_LEARNING_RATE = 0.1
_INITIAL_SCALE = 1e-3


@dataclass(frozen=True)
class EmbeddingSizes:
    rank: int
    batch: int
    negatives: int
    regularisation: float
    relation_weight: float


def embedding_sizes(run: Run, strength: float = 1) -> EmbeddingSizes:
    config, links = run.config.embedding, len(run.graph.links)
    is_large = links > 60_000
    return EmbeddingSizes(
        rank=config.rank or (128 if is_large else 64),
        batch=config.batch or int(np.clip(links // 20, 32, 1024 if is_large else 512)),
        negatives=config.negatives or (512 if is_large else 256),
        regularisation=config.regularisation * strength,
        relation_weight=config.relation_weight,
    )


class EmbeddingTrainer:
    def __init__(
        self, entity_count: int, predicate_count: int, sizes: EmbeddingSizes, device: torch.device, seed: int
    ) -> None:
        self._sizes, self._device = sizes, device
        self._random = np.random.default_rng(seed)
        self._entities, self._relations = (
            self._tensor(self._random.standard_normal((rows, 2 * sizes.rank), np.float32) * _INITIAL_SCALE)
            for rows in (entity_count, 2 * predicate_count)
        )
        self._entity_squares = torch.zeros_like(self._entities)
        self._relation_squares = torch.zeros_like(self._relations)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def snapshot(self) -> Embedding:
        return Embedding(self._entities.cpu().numpy().copy(), self._relations.cpu().numpy().copy())

    def run_epoch(self, links: Ints, deadline: Deadline) -> None:
        examples = self._random.permutation(both_ways(links))
        entity_count, sizes = len(self._entities), self._sizes
        # Each entity's chance of standing in a batch's softmax, as a target or as a negative.
        shares = np.bincount(examples[:, 2], minlength=entity_count) / len(examples)
        absent = (1 - shares) ** sizes.batch * (1 - 1 / entity_count) ** sizes.negatives
        corrections = self._tensor(-np.log1p(-absent).astype(np.float32))
        for batch in np.array_split(examples, -(-len(examples) // sizes.batch)):
            if deadline.passed:
                return
            negatives = self._random.integers(entity_count, size=sizes.negatives)
            self._step(self._tensor(batch), self._tensor(negatives), corrections)

    def _step(self, batch: torch.Tensor, negatives: torch.Tensor, corrections: torch.Tensor) -> None:
        """Costs the same on any size of graph: only the rows in the batch are read and written."""
        sources, relations, targets = batch.T
        rivals, labels = torch.cat([targets, negatives]).unique(return_inverse=True)
        labels = labels[: len(batch)]
        rows, places = torch.cat([sources, rivals]).unique(return_inverse=True)
        entities = self._entities.index_select(0, rows).requires_grad_()
        all_relations = self._relations.detach().requires_grad_()
        source, rival = entities.index_select(0, places).split([len(batch), len(rivals)])
        relation, target = all_relations.index_select(0, relations), rival.index_select(0, labels)

        logits = torch.addmm(corrections[rivals], _real(_complex(source) * _complex(relation)), rival.T)
        # The true target was not sampled, so it takes no correction.
        logits.data[torch.arange(len(batch)), labels] -= corrections[targets]
        loss = functional.cross_entropy(logits, labels)
        relation_logits = _real(_complex(source).conj() * _complex(target)) @ all_relations.T
        loss = loss + self._sizes.relation_weight * functional.cross_entropy(relation_logits, relations)
        entity_gradient, relation_gradient = torch.autograd.grad(loss, [entities, all_relations])

        weight = self._sizes.regularisation / len(batch)
        entity_uses = torch.bincount(
            torch.cat([places[: len(batch)], places[len(batch) :][labels]]), minlength=len(rows)
        )
        entity_gradient += _n3_gradient(entities.detach(), weight * entity_uses)
        relation_uses = torch.bincount(relations, minlength=len(all_relations))
        relation_gradient += _n3_gradient(self._relations, weight * relation_uses)
        squares = self._entity_squares.index_select(0, rows)
        self._entities.index_copy_(0, rows, _adagrad(entities.detach(), entity_gradient, squares))
        self._entity_squares.index_copy_(0, rows, squares)
        _adagrad(self._relations, relation_gradient, self._relation_squares)

    def mean_reciprocal_rank(self, held_out: Ints, known: Adjacency) -> float:
        """From both ends of each held-out link, among the entities that are not known answers."""
        total = 0.0
        examples = both_ways(held_out)
        for part in np.array_split(examples, len(examples) * len(self._entities) // 4_000_000 + 1):
            sources, relations, targets = part.T
            queries = _real(_complex(self._entities[sources]) * _complex(self._relations[relations]))
            scores = queries @ self._entities.T
            own = scores[np.arange(len(part)), targets]
            scores[known.follow(sources, relations)] = -torch.inf
            scores[np.arange(len(part)), sources] = -torch.inf  # no link from an entity to itself is ever listed
            total += float((1 / (1 + (scores >= own[:, None]).sum(1))).sum())
        return total / len(examples)


def _complex(rows: torch.Tensor) -> torch.Tensor:
    return torch.view_as_complex(rows.unflatten(-1, (-1, 2)))


def _real(rows: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(rows).flatten(-2)


def _n3_gradient(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Of sum(weight * |z|^3). By hand, because autograd's takes as long as the rest of the step."""
    values = _complex(rows)
    moduli = (values.real.square() + values.imag.square()).sqrt_()
    return _real(values * (moduli * (3 * weights[:, None])))


def _adagrad(values: torch.Tensor, gradient: torch.Tensor, squares: torch.Tensor) -> torch.Tensor:
    squares.addcmul_(gradient, gradient)
    return values.addcdiv_(gradient, squares.sqrt().add_(1e-10), value=-_LEARNING_RATE)
