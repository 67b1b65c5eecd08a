"""Training the affine adapter on complex queries, with 1-vs-all cross-entropy."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from qase_sparql.arrays import Floats, Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.scoring.affine import ROLES, adapted
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.sampling import SHAPES, QuerySampler

_QUERIES_A_SHAPE = 10_000
_BATCH = 16
_STEPS = 400
_LEARNING_RATE = 0.02
_FIRST_BETA = -6.0


def fit_affine(run: TrainingContext, embedding: Embedding, links: Ints, deadline: Deadline) -> dict[str, Floats]:
    """On intersections of two and three links, with and without a negated one: shapes that need no beam."""
    config, random = run.config.adapter, np.random.default_rng(run.seed)
    entities = torch.from_numpy(embedding.entities).to(run.device)
    predicates = torch.from_numpy(embedding.relations[0::2].copy()).to(run.device)
    weights = {role: torch.zeros(entities.shape[1], 2, device=run.device) for role in ROLES}
    weights["constant"] = torch.tensor([0, _FIRST_BETA], device=run.device)
    chosen = ROLES if config.conditioning == "all" else [role for role in ROLES if role == config.conditioning]
    optimiser = torch.optim.Adagrad([weights[name].requires_grad_() for name in ("constant", *chosen)], _LEARNING_RATE)
    pools = _queries(QuerySampler(run.graph, links), max(int(_QUERIES_A_SHAPE * config.query_share), 1), random)

    def chances(anchors: Ints, relations: Ints) -> Tensor:
        """[queries, entities]."""
        vectors = torch.from_numpy(embedding.two_way_queries(anchors, relations)).to(run.device)
        is_inverse = torch.from_numpy(relations % 2 == 1).to(run.device)[:, None]
        scores, near, used = vectors @ entities.T, entities[anchors][:, None], predicates[relations // 2][:, None]
        forward, backward = (
            adapted(weights, scores, near, used, entities),
            adapted(weights, scores, entities, used, near),
        )
        return torch.where(is_inverse, backward, forward).sigmoid()

    for step in range(_STEPS * bool(pools)):
        if deadline.passed:
            break
        anchors, relations, answers, negates = pools[step % len(pools)]
        rows = random.integers(len(answers), size=_BATCH)
        atoms = [chances(anchors[rows, atom], relations[rows, atom]) for atom in range(anchors.shape[1])]
        if negates:
            atoms[-1] = (
                1 - atoms[-1] if run.config.search.negation == "standard" else (1 + (torch.pi * atoms[-1]).cos()) / 2
            )
        logs = (torch.stack(atoms) + 1e-12).log()
        logits = logs.sum(0) if run.config.search.t_norm == "product" else logs.amin(0)
        optimiser.zero_grad()
        functional.cross_entropy(logits, torch.from_numpy(answers[rows]).to(run.device)).backward()
        optimiser.step()
    return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}


def _queries(sampler: QuerySampler, count: int, random: np.random.Generator) -> list[tuple[Ints, Ints, Ints, bool]]:
    """(anchors, relations, an answer, whether the last atom is negated)."""
    pools = []
    for name in ("2i", "3i"):
        queries = sampler.sample(SHAPES[name], count, random)
        anchors, relations, answers = queries.entities[:, 1:], queries.relations[:, 1:], queries.entities[:, 0]
        pools.append((anchors, relations, answers, False))
        # To negate: another anchor with the same relation, which is not linked to the answer.
        others = sampler.peers(relations[:, -1] ^ 1, random)
        sound = ~sampler.adjacency.contains(others, relations[:, -1], answers)
        pools.append((np.column_stack([anchors[:, :-1], others])[sound], relations[sound], answers[sound], True))
    return [pool for pool in pools if len(pool[2])]
