"""Training ComplEx with N3 regularisation and a relation-prediction loss (Chen et al. 2021)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.graph.adjacency import Adjacency, both_ways
from qase_sparql.models.compute.embedding import Embedding
from qase_trainer.embedding.gradients import Step, gradients, product
from qase_trainer.runtime.context import TrainingContext

_LEARNING_RATE, _INITIAL_SCALE = 0.1, 1e-3  # as Lacroix et al. 2018 have them
_MERGES_AN_EPOCH = 8  # of several processes' tables; with fewer they drift apart
_MOST_RIVALS = 65_000  # in validation, which would otherwise cost more than an epoch on a large graph


@dataclass(frozen=True)
class EmbeddingSizes:
    """The settings of one embedding, with every default filled in."""

    rank: int
    batch: int
    negatives: int
    regularisation: float
    relation_weight: float


def embedding_sizes(run: TrainingContext, strength: float = 1) -> EmbeddingSizes:
    config, links = run.config.embedding, len(run.graph.links)
    is_large, effort = links > 60_000, run.dense_effort
    # A step costs its batch times its rivals, so a smaller batch makes an epoch cheaper.
    largest_batch = max(round((1024 if is_large else 512) * effort.share), 256)
    return EmbeddingSizes(
        rank=config.rank or 8 * effort.scaled(16 if is_large else 8, 4),
        batch=config.batch or int(np.clip(links // 20, 32, largest_batch)),
        negatives=config.negatives or max(round((512 if is_large else 256) * effort.share), 64),
        regularisation=config.regularisation * strength,
        relation_weight=config.relation_weight,
    )


class EmbeddingTrainer:
    """Holds the tables and Adagrad's sums, and updates them batch by batch."""

    def __init__(self, run: TrainingContext, sizes: EmbeddingSizes, seed: int) -> None:
        self._sizes, self._device, self._processes = sizes, run.device, run.processes
        self._random = np.random.default_rng(seed)
        self._entities, self._relations = (
            self._tensor(self._random.standard_normal((rows, 2 * sizes.rank), np.float32) * _INITIAL_SCALE)
            for rows in (run.graph.entity_count, 2 * run.graph.link_predicate_count)
        )
        self._entity_squares = torch.zeros_like(self._entities)
        self._relation_squares = torch.zeros_like(self._relations)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def snapshot(self) -> Embedding:
        return Embedding(self._entities.cpu().numpy().copy(), self._relations.cpu().numpy().copy())

    @property
    def _tables(self) -> dict[str, torch.Tensor]:
        return {
            "entities": self._entities,
            "relations": self._relations,
            "entity_squares": self._entity_squares,
            "relation_squares": self._relation_squares,
        }

    def state(self) -> dict[str, np.ndarray]:
        return {name: table.cpu().numpy() for name, table in self._tables.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name, table in self._tables.items():
            table.copy_(torch.from_numpy(state[name]))

    def run_epoch(self, links: Ints, deadline: Deadline) -> None:
        examples = both_ways(links)
        examples = examples[self._random.permutation(len(examples))]
        entity_count, sizes = len(self._entities), self._sizes
        # Each entity's chance of standing in a batch's softmax, as a target or as a negative.
        shares = np.bincount(examples[:, 2], minlength=entity_count) / len(examples)
        absent = (1 - shares) ** sizes.batch * (1 - 1 / entity_count) ** sizes.negatives
        corrections = self._tensor(-np.log1p(-absent).astype(np.float32))
        batches = self._tensor(examples).tensor_split(-(-len(examples) // sizes.batch))
        negatives = self._tensor(self._random.integers(entity_count, size=(len(batches), sizes.negatives)))
        for numbers in np.array_split(np.arange(len(batches)), _MERGES_AN_EPOCH):
            with self._merging():
                for number in numbers[self._processes.rank :: self._processes.size].tolist():
                    if not deadline.passed:
                        self._step(batches[number], negatives[number], corrections)

    @contextmanager
    def _merging(self) -> Iterator[None]:
        """Each process trains on its own batches. Then a value becomes their mean, weighted by what each learned."""
        pairs = [(self._entities, self._entity_squares), (self._relations, self._relation_squares)]
        starts = [squares.clone() for _, squares in pairs if self._processes.size > 1]
        yield
        for (values, squares), start in zip(pairs, starts, strict=False):
            learned = (squares - start).add_(1e-30)
            weighted = self._processes.total(values * learned)
            torch.div(weighted, self._processes.total(learned), out=values)
            torch.add(start, learned, out=squares)

    def _step(self, batch: torch.Tensor, negatives: torch.Tensor, corrections: torch.Tensor) -> None:
        """Costs the same on any size of graph: only the rows in the batch are read and written."""
        sources, relations, targets = batch.T
        rivals, labels = torch.cat([targets, negatives]).unique(return_inverse=True)
        labels = labels[: len(batch)]
        rows, places = torch.cat([sources, rivals]).unique(return_inverse=True)
        entities, squares = self._entities.index_select(0, rows), self._entity_squares.index_select(0, rows)
        step = Step(places[: len(batch)], relations, places[len(batch) :], labels, corrections[rivals])
        entity_gradient, relation_gradient = gradients(
            entities, self._relations, step, self._sizes.relation_weight, self._sizes.regularisation
        )
        self._entities.index_copy_(0, rows, _adagrad(entities, entity_gradient, squares))
        self._entity_squares.index_copy_(0, rows, squares)
        _adagrad(self._relations, relation_gradient, self._relation_squares)

    def mean_reciprocal_rank(self, held_out: Ints, known: Adjacency) -> float:
        """From both ends of each held-out link, among the entities that are not known answers, or a sample."""
        total, examples = 0.0, both_ways(held_out)
        stride = len(self._entities) // _MOST_RIVALS + 1
        rivals = self._entities[::stride].contiguous()
        for part in np.array_split(examples, len(examples) * len(rivals) // 1_000_000 + 1):
            sources, relations, targets = part.T
            queries = product(self._entities[sources], self._relations[relations])
            scores, own = queries @ rivals.T, (queries * self._entities[targets]).sum(1)
            rows, answers = known.follow(sources, relations)
            # No link from an entity to itself is ever listed.
            rows, answers = np.append(rows, np.arange(len(part))), np.append(answers, sources)
            pooled = np.array([rows, answers // stride])[:, answers % stride == 0]
            scores[tuple(torch.from_numpy(pooled))] = -torch.inf
            total += float((1 / (1 + scores.ge_(own[:, None]).sum(1))).sum())
        return total / len(examples)


def _adagrad(values: torch.Tensor, gradient: torch.Tensor, squares: torch.Tensor) -> torch.Tensor:
    squares.addcmul_(gradient, gradient)
    return values.addcdiv_(gradient, squares.sqrt().add_(1e-8), value=-_LEARNING_RATE)
