"""Fitting apertures, and the map from margin to score, on held-out links."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from qase_sparql.arrays import Floats
from qase_sparql.deadline import Deadline
from qase_sparql.models.cones.apertures import SUMMARY_WIDTH, summary, widened
from qase_sparql.models.cones.network import ConeNetwork, GraphBatch
from qase_sparql.models.cones.queries import FAMILIES, Queries
from qase_trainer.calibration import fit_odds
from qase_trainer.folds import Fold
from qase_trainer.run import Run
from qase_trainer.sampling import SHAPES, QuerySampler

_ROUNDS = 8
_QUERIES_A_DRAW = 128
_CANDIDATES = 24
_FEWEST_HITS = 20
_SHRINKAGE = 3.0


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
    margins, hits, summaries, families, relations = map(torch.cat, zip(*parts, strict=True))
    real = margins.isfinite()
    if hits[real].sum() < _FEWEST_HITS:
        return None
    margins = margins.masked_fill(~real, 0)
    sizes = {
        "shared": (1, 1 + SUMMARY_WIDTH),
        "families": (FAMILIES, 1 + SUMMARY_WIDTH),
        "relations": (len(network.relations), 2),
    }
    weights = {name: torch.zeros(size, device=run.device, requires_grad=True) for name, size in sizes.items()}
    # Cones without offsets can have margins of any scale.
    weights["shared"].data[0, 0] = -margins[real].std().clamp(min=1e-6).log()
    optimiser = torch.optim.LBFGS(list(weights.values()), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = widened(weights, margins, summaries, families, relations)
        misfit = functional.binary_cross_entropy_with_logits(logits, hits.float(), real.float(), reduction="sum")
        total = (
            misfit + _SHRINKAGE * (weights["families"].square().sum() + weights["relations"].square().sum())
        ) / len(hits)
        total.backward()
        return total

    optimiser.step(loss)
    fitted = {name: weight.detach() for name, weight in weights.items()}
    logits = widened(fitted, margins, summaries, families, relations)[real].cpu().numpy()
    knots, log_odds = fit_odds(logits, hits[real].cpu().numpy(), np.ones(len(logits)))
    return {name: weight.cpu().numpy() for name, weight in fitted.items()} | {"logits": knots, "log_odds": log_odds}


@torch.no_grad()
def _observe(
    network: ConeNetwork, queries: Queries, stored: QuerySampler, whole: QuerySampler, run: Run
) -> tuple[Tensor, ...]:
    """Each query's best candidates that are not stored answers, and whether a held-out link makes them answers."""
    easy, every = stored.answers(queries), whole.answers(queries)
    rows = np.flatnonzero(every.complete)
    margins = network.margins(network(GraphBatch.of([queries], run.device)))[rows]
    summaries = summary(margins)
    margins[easy.of(rows)] = -torch.inf
    is_answer = torch.zeros_like(margins, dtype=torch.bool)
    is_answer[every.of(rows)] = True
    top, places = margins[:, : run.graph.iri_count].topk(min(_CANDIDATES, run.graph.iri_count))
    families = torch.full((len(rows),), queries.shape.family, device=run.device)
    return (
        top,
        is_answer.gather(1, places),
        summaries,
        families,
        torch.from_numpy(queries.last_relations[rows]).to(run.device),
    )
