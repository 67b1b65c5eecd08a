"""What apertures are fitted on: entities that are not stored answers, and whether held-out links make them so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qase_sparql.deadline import Deadline
from qase_sparql.models.cones.apertures import Observation, observe
from qase_sparql.models.cones.branches import read_branches
from qase_sparql.models.cones.network import ConeNetwork
from qase_sparql.models.cones.queries import ANY_OF, Queries
from qase_trainer.hiding.folds import Fold
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.sampling import SHAPES, QuerySampler

_ROUNDS = 12
_QUERIES_A_DRAW = 128
_PAIRS_A_DRAW = 2_000_000  # of a query and an entity
_NARROW = 15  # a query with more answers than this counts for less
_CANDIDATES = 16  # entities drawn for each query, besides its held-out answers


class Sample(NamedTuple):
    """Pairs of a query and an entity, all of one shape."""

    seen: Observation
    hits: Tensor
    weights: Tensor  # how many entities each row stands for
    emphasis: Tensor
    queries: Tensor  # each row's, numbered within its draw

    @classmethod
    def join(cls, parts: Sequence[Sample]) -> Sample:
        """Of one shape."""
        seen = map(torch.cat, zip(*(part.seen[1:] for part in parts), strict=True))
        rest = map(torch.cat, zip(*(part[1:] for part in parts), strict=True))
        return cls(Observation(parts[0].seen.layout, *seen), *rest)

    def take(self, rows: Tensor) -> Sample:
        seen = Observation(self.seen.layout, *(column.index_select(0, rows) for column in self.seen[1:]))
        return Sample(seen, *(column.index_select(0, rows) for column in self[1:]))

    def only(self, is_kept: Tensor) -> Sample:
        return self.take(is_kept.nonzero()[:, 0])


def draw_samples(network: ConeNetwork, run: TrainingContext, fold: Fold, deadline: Deadline) -> list[Sample]:
    """One for each shape. Queries are drawn with no regard to the held-out links, so most have no missing answer."""
    random = np.random.default_rng(run.seed)
    stored = QuerySampler(run.graph, fold.kept)
    whole = QuerySampler(run.graph, np.concatenate([fold.kept, fold.held_out]))
    count = int(np.clip(_PAIRS_A_DRAW // run.graph.entity_count, 4, _QUERIES_A_DRAW))
    parts: dict[str, list[Sample]] = {}
    for number in range(run.dense_effort.scaled(_ROUNDS, 4)):
        if number and deadline.passed:
            break
        for name, shape in SHAPES.items():
            # People ask both of what is stored and of what they know to be so.
            queries = (stored, whole)[number % 2].sample(shape, count, random)
            if len(queries := queries.take(np.flatnonzero(whole.answers(queries).complete))):
                parts.setdefault(name, []).append(_sample(network, queries, stored, whole, run))
    return list(map(Sample.join, parts.values()))


@torch.no_grad()
def _sample(
    network: ConeNetwork, queries: Queries, stored: QuerySampler, whole: QuerySampler, run: TrainingContext
) -> Sample:
    rows, every = np.arange(len(queries)), whole.answers(queries)
    margins, branches = read_branches(queries, network.margins_of, stored.adjacency)
    is_open, is_answer = torch.ones_like(margins, dtype=torch.bool), torch.zeros_like(margins, dtype=torch.bool)
    is_open[stored.answers(queries).of(rows)] = is_open[:, run.graph.named_count :] = False
    is_answer[every.of(rows)] = True
    # All the hits, and a sample of the others that favours the deepest, to be weighted back.
    by_branches = torch.stack([branch.best_margin for branch in branches.values()])
    by_branches = by_branches.amax(0) if queries.shape.kinds[0] == ANY_OF else by_branches.amin(0)
    shares = (torch.stack([margins, by_branches]).masked_fill(~is_open, -1e4) / 2).softmax(2).mean(0)
    chances = torch.where(is_answer, 1, (_CANDIDATES * (shares + 0.25 / margins.shape[1])).clamp(max=1))
    owners, entities = ((torch.rand_like(chances) < chances) & is_open).nonzero().T
    # Unweighted, a few wide queries with hundreds of answers would set the apertures of all.
    emphasis = torch.from_numpy(np.minimum(_NARROW / every.widths, 1)).float().to(run.device)
    seen = observe(queries, margins, branches, stored.adjacency, (owners, entities))
    return Sample(seen, is_answer[owners, entities], 1 / chances[owners, entities], emphasis[owners], owners)
