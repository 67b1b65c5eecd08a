"""Fitting apertures, and the map from margin to score, on held-out links."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from qase_sparql.arrays import Floats
from qase_sparql.deadline import Deadline
from qase_sparql.models.cones.apertures import FEATURES, entity_features, widened
from qase_sparql.models.cones.network import ConeNetwork, GraphBatch
from qase_sparql.models.cones.queries import FAMILIES, Queries
from qase_trainer.calibration import fit_odds
from qase_trainer.folds import Fold
from qase_trainer.run import Run
from qase_trainer.sampling import SHAPES, QuerySampler

_ROUNDS = 12
_NARROW = 15
_QUERIES_A_DRAW = 128
_CANDIDATES = 16
_FEWEST_HITS = 20
_SHRINKAGE = 10.0
_ITERATIONS = 100


def fit_apertures(network: ConeNetwork, run: Run, fold: Fold, deadline: Deadline) -> dict[str, Floats] | None:
    """The queries are drawn with no regard to the held-out links, so most have no missing answer."""
    random = np.random.default_rng(run.seed)
    stored = QuerySampler(run.graph, fold.kept)
    whole = QuerySampler(run.graph, np.concatenate([fold.kept, fold.held_out]))
    parts = []
    for number in range(_ROUNDS):
        if number and deadline.passed:
            break
        for shape in SHAPES.values():
            # People ask both of what is stored and of what they know to be so.
            queries = (stored, whole)[number % 2].sample(shape, _QUERIES_A_DRAW, random)
            if len(queries):
                parts.append(_observe(network, queries, stored, whole, run))
    if not parts:
        return None
    features, hits, row_weights, emphasis, families, relations = map(torch.cat, zip(*parts, strict=True))
    if hits.sum() < _FEWEST_HITS:
        return None
    sizes = {"shared": 1, "families": FAMILIES, "relations": len(network.relations)}
    weights = {name: torch.zeros(size, FEATURES, device=run.device, requires_grad=True) for name, size in sizes.items()}
    optimiser = torch.optim.LBFGS(list(weights.values()), max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = widened(weights, features, families, relations)
        misfit = functional.binary_cross_entropy_with_logits(
            logits[:, 0], hits.float(), row_weights * emphasis, reduction="sum"
        )
        total = (
            misfit + _SHRINKAGE * (weights["families"].square().sum() + weights["relations"].square().sum())
        ) / len(hits)
        total.backward()
        return total

    optimiser.step(loss)
    fitted = {name: weight.detach() for name, weight in weights.items()}
    logits = widened(fitted, features, families, relations)[:, 0].cpu().numpy()
    knots, log_odds = fit_odds(logits, hits.cpu().numpy(), row_weights.cpu().numpy())
    return {name: weight.cpu().numpy() for name, weight in fitted.items()} | {"logits": knots, "log_odds": log_odds}


@torch.no_grad()
def _observe(
    network: ConeNetwork, queries: Queries, stored: QuerySampler, whole: QuerySampler, run: Run
) -> tuple[Tensor, ...]:
    """Entities that are not stored answers, and whether a held-out link makes them answers."""
    easy, every = stored.answers(queries), whole.answers(queries)
    rows = np.flatnonzero(every.complete)
    margins = network.margins(network(GraphBatch.of([queries], run.device)))[rows]
    features = entity_features(margins, queries.take(rows), stored.adjacency)
    margins[easy.of(rows)] = -torch.inf
    is_answer = torch.zeros_like(margins, dtype=torch.bool)
    is_answer[every.of(rows)] = True
    # All the hits, and a sample of the others that favours the deepest, to be weighted back.
    margins, is_answer = margins[:, : run.graph.iri_count], is_answer[:, : run.graph.iri_count]
    chances = _CANDIDATES * ((margins / 2).softmax(1).nan_to_num() + 0.25 / margins.shape[1])
    chances = torch.where(is_answer, 1, chances.clamp(max=1))
    taken = (torch.rand_like(chances) < chances) & margins.isfinite()
    owners, entities = taken.nonzero().T
    # Unweighted, a few wide queries with hundreds of answers would set the apertures of all.
    emphasis = torch.from_numpy(np.minimum(_NARROW / every.widths[rows], 1)).float().to(run.device)
    families = torch.full_like(owners, queries.shape.family)
    relations = torch.from_numpy(queries.last_relations[rows]).to(run.device)[owners]
    return (
        features[owners, entities][:, None],
        is_answer[owners, entities],
        1 / chances[owners, entities],
        emphasis[owners],
        families,
        relations,
    )
