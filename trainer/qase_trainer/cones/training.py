"""Training the cone network on queries sampled from the graph."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.compute.device import mixed_precision
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.compute.tensors import rows_at
from qase_sparql.models.cones.design import ConeDesign, Cones
from qase_sparql.models.cones.network import AnswerSpace, ConeNetwork, GraphBatch
from qase_sparql.models.cones.queries import Queries
from qase_trainer.cones.apertures import fit_apertures
from qase_trainer.cones.losses import LOSSES, Samples
from qase_trainer.cones.samples import draw_samples
from qase_trainer.hiding.folds import Fold
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.runtime.schedule import steps_in_time
from qase_trainer.sampling import SHAPES, Answers, QuerySampler

_ANSWERS_A_QUERY = 12  # a sample, so that a wide query costs no more than a narrow one
_NON_ANSWERS_A_QUERY = 24  # the hardest ones, which are those that shape a cone
_SCANNED_ENTITIES = 6000  # among which they are looked for
_BATCHES_A_DRAW = 50  # sampling queries has a fixed cost, which many batches share
_SCANNED_IN_ALL = 500_000_000  # numbers of the entities' vectors, which bounds the time on a large graph
_LINKS_A_STEP, _STEPS = 100, (150, 2000)  # more steps fit the stored answers better, but not the missing ones
_NARROW = 15  # queries with more answers than this are drawn less often
_DROPPED = -1e4  # the offset of a cone that dropout has taken out


def train_cones(
    run: TrainingContext, fold: Fold, before: Embedding, after: Embedding, deadline: Deadline
) -> Cones | None:
    """Fits to the fold's kept links and the embedding of those. The `after` embedding, which grew from it, serves."""
    config = run.config.cones
    with _seeded(run.seed, run.device):
        trainer = ConeTrainer(run, fold, before)
        trainer.fit(deadline.share(0.6))
        run.progress.stage("Widening the cones", 1)
        network = trainer.network.eval()
        samples = draw_samples(network, run, fold, deadline.share(0.5))
        if (apertures := fit_apertures(samples, len(network.relations), config.branch_network)) is None:
            return None
    weights = {name: tensor.cpu().numpy().astype(np.float32) for name, tensor in network.state_dict().items()}
    if config.embeddings == "pretrained":
        weights["entities"] = after.entities
    return Cones(network.design, weights, apertures)


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Leaves the caller's random numbers as they were. `torch.manual_seed` would seed every GPU, used or not."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


class ConeTrainer:
    """Fits the network, so that a query's stored answers lie inside its cones and other entities outside."""

    def __init__(self, run: TrainingContext, fold: Fold, embedding: Embedding) -> None:
        self._run, self._config, self._device = run, run.config.cones, run.device
        self._random = np.random.default_rng(run.seed)
        self._sampler = QuerySampler(run.graph, fold.kept)
        design = ConeDesign(**{name: getattr(self._config, name) for name in ConeDesign.__struct_fields__})
        entities, relations = torch.tensor(embedding.entities), torch.tensor(embedding.relations)
        if self._config.embeddings == "learned":
            entities, relations = (torch.randn_like(table) * table.std() for table in (entities, relations))
        self.network = ConeNetwork(design, entities, relations).to(run.device)
        self.network.entities.requires_grad_(self._config.embeddings == "learned")

    def fit(self, deadline: Deadline) -> None:
        config, network = self._config, self.network
        # A step scans every entity, so on a CPU a large graph gets fewer.
        affordable = _STEPS[1] if self._device.type == "cuda" else _SCANNED_IN_ALL // network.entities.numel()
        steps = config.steps or int(np.clip(min(len(self._run.graph.links) // _LINKS_A_STEP, affordable), *_STEPS))
        advance = self._run.progress.stage("Learning the cones", steps)
        tables = [network.entities, network.relations, network.biases]
        rest = [weight for weight in network.parameters() if all(weight is not table for table in tables)]
        optimiser = torch.optim.Adam([{"params": rest}, {"params": tables}], fused=True)
        for (step, left), batch in zip(steps_in_time(steps, deadline), self._batches(), strict=False):
            for group, speed in zip(optimiser.param_groups, (1, 4), strict=True):
                group["lr"] = config.learning_rate * speed * min((step + 1) / 30, 2 * left, 1)
            optimiser.zero_grad()
            self._loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimiser.step()
            advance()

    def _batches(self) -> Iterator[list[tuple[Queries, Answers, Ints]]]:
        """Each batch has every shape that the graph allows."""
        size = max(self._config.batch // len(SHAPES), 1)
        while True:
            drawn = []
            for shape in SHAPES.values():
                queries = self._sampler.sample(shape, 2 * size * _BATCHES_A_DRAW, self._random)
                answers = self._sampler.answers(queries)
                # Wide queries are many, much alike, and dear to learn.
                is_kept = self._random.random(len(queries)) ** 2 * answers.widths < _NARROW
                if len(usable := np.flatnonzero(answers.complete & is_kept)):
                    drawn.append((queries, answers, np.resize(usable, (_BATCHES_A_DRAW, size))))
            if not drawn:
                return
            for number in range(_BATCHES_A_DRAW):
                yield [(queries, answers, rows[number]) for queries, answers, rows in drawn]

    def _loss(self, batch: list[tuple[Queries, Answers, Ints]]) -> Tensor:
        with mixed_precision(self._device):
            space: AnswerSpace = self.network(
                GraphBatch.of([queries.take(rows) for queries, _, rows in batch], self._device)
            )
        owners, entities, first = list[Ints](), list[Ints](), 0
        for _, answers, rows in batch:
            own, found = answers.of(rows)
            owners, entities, first = [*owners, own + first], [*entities, found], first + len(rows)
        answered, answer_ids = np.concatenate(owners), np.concatenate(entities)
        others = self._non_answers(space, answered, answer_ids)
        if self._config.cone_dropout:
            dropped = torch.rand(space.offsets.shape[:2], device=self._device) < self._config.cone_dropout
            dropped &= ~dropped.all(1, keepdim=True)
            space = AnswerSpace(
                space.normals * ~dropped[..., None, None], space.offsets.masked_fill(dropped[..., None], _DROPPED)
            )
        return LOSSES[self._config.loss](space, self._some_answers(answered, answer_ids, first), others)

    def _samples(self, ids: Tensor, mask: Tensor) -> Samples:
        return Samples(rows_at(self.network.entities, ids), rows_at(self.network.biases, ids), mask)

    def _some_answers(self, owners: Ints, entities: Ints, count: int) -> Samples:
        sizes = np.bincount(owners, minlength=count)[:, None]
        places = np.arange(_ANSWERS_A_QUERY)
        picks = (self._random.integers(sizes) + places * np.maximum(sizes // _ANSWERS_A_QUERY, 1)) % sizes
        ids = entities[np.cumsum(sizes)[:, None] - sizes + picks]
        return self._samples(torch.from_numpy(ids).to(self._device), torch.from_numpy(places < sizes).to(self._device))

    @torch.no_grad()
    def _hardness(self, space: AnswerSpace, scanned: Tensor) -> Tensor:
        if self._config.loss != "margin":  # the thesis draws its non-answers at random
            return torch.rand(len(space.normals), len(scanned), device=self._device)
        # A cone's mean normal finds much the same entities as its hyperplanes, at a fraction of the cost.
        axes = AnswerSpace(space.normals.mean(2, keepdim=True), space.offsets.mean(2, keepdim=True))
        return axes.sides(rows_at(self.network.entities, scanned))[:, :, 0].amax(1) + self.network.biases[scanned]

    def _non_answers(self, space: AnswerSpace, owners: Ints, entities: Ints) -> Samples:
        count = len(self.network.entities)
        scanned = self._random.permutation(count)[:_SCANNED_ENTITIES]
        columns = np.full(count, -1)
        columns[scanned] = np.arange(len(scanned))
        ids = torch.from_numpy(scanned).to(self._device)
        hardness = self._hardness(space, ids)
        seen = columns[entities] >= 0
        hardness[owners[seen], columns[entities[seen]]] = -torch.inf
        values, places = hardness.topk(min(_NON_ANSWERS_A_QUERY, len(scanned)), sorted=False)
        return self._samples(ids[places], values.isfinite())
