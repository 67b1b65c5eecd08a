"""Measuring a model on queries whose missing answers are known, through the engine that users query."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import torch

from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import QueryError
from qase_sparql.store.base import TSV
from qase_trainer.evaluation.cases import Case
from qase_trainer.evaluation.metrics import rank_metrics, set_metrics
lazy from qase_trainer.sampling import SHAPES, QuerySampler

RANKING_DEPTH = 1000
_RANDOM_VECTORS = 10_000
_QUERIES_A_SHAPE = 20

Figures = dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """The figures of all test queries."""

    shapes: dict[str, Figures]
    macro: Figures  # the mean over shapes
    micro: Figures  # the mean over shapes, weighted by their numbers of queries
    model: Figures


def predictions(answerer: Answerer, sparql: str, options: Options) -> tuple[dict[str, float], set[str]]:
    """The first column's predicted values with their scores, and the methods that gave them."""
    plan = answerer.plan(sparql)
    if plan.selection is None or plan.blocks:
        raise QueryError(f"A test query must be a SELECT without aggregates or SERVICE: {sparql}")
    header, *lines = answerer.answer(plan, replace(options, mode="predicted"), TSV).body.decode().split("\n")[:-1]
    score, source = map(header.split("\t").index, plan.selection.labels[:2])
    rows = [line.split("\t") for line in reversed(lines)]
    return {row[0]: float(row[score]) for row in rows}, {row[source].strip('"') for row in rows}


def entailed_answers(answerer: Answerer, sparql: str, missing: Iterable[str]) -> dict[str, float]:
    """Those of the missing answers that need no guess, each with the score 1."""
    lines = answerer.answer(answerer.plan(sparql), Options("certain"), TSV).body.decode().split("\n")[1:-1]
    entailed = {line.partition("\t")[0] for line in lines if '\t"entailed"' in line}
    return dict.fromkeys(entailed.intersection(missing), 1.0)


def answers(answerer: Answerer, case: Case, options: Options) -> dict[str, float]:
    return predictions(answerer, case.sparql, options)[0] | entailed_answers(answerer, case.sparql, case.missing)


def shape_means(cases: Sequence[Case], figures: Sequence[Figures]) -> dict[str, Figures]:
    """As in the QASE thesis, precision, recall and F1 weigh a query by 1 over its number of missing answers."""
    grouped: defaultdict[str, list[tuple[float, Figures]]] = defaultdict(list)
    for case, own in zip(cases, figures, strict=True):
        grouped[case.shape].append((1 / len(case.missing), own))
    means = {}
    for shape, rows in grouped.items():
        weights = [weight for weight, _ in rows]
        means[shape] = {"queries": float(len(rows))} | {
            name: float(
                np.average(
                    [own[name] for _, own in rows], weights=weights if name in ("precision", "recall", "f1") else None
                )
            )
            for name in rows[0][1]
        }
    return means


def evaluate(
    state: EngineState, cases: Sequence[Case], options: Options, advance: Callable[[], None] = lambda: None
) -> Evaluation:
    answerer, figures = Answerer(state), []
    for case in cases:
        chosen = answers(answerer, case, options)
        ranked = answers(answerer, case, replace(options, min_score=0, top_k=RANKING_DEPTH + len(case.missing)))
        figures.append(set_metrics(chosen, case.missing) | rank_metrics(ranked, case.missing))
        advance()
    shapes = shape_means(cases, figures)
    sizes = [own["queries"] for own in shapes.values()]
    macro, micro = (
        {"queries": float(len(cases))}
        | {name: float(np.average([own[name] for own in shapes.values()], weights=weights)) for name in figures[0]}
        for weights in (None, sizes)
    )
    return Evaluation(shapes, macro, micro, _model_figures(state, options))


def _model_figures(state: EngineState, options: Options) -> Figures:
    """The thesis's metrics 1 and 2."""
    cones = state.model.cones if options.method == "qase" else None
    vectors = cones.weights["entities"] if cones else state.model.embedding.entities
    figures = {"embedding_uniqueness": len(np.unique(np.packbits(vectors > 0, axis=1), axis=0)) / len(vectors)}
    return figures | {"answer_space_size": _answer_space_size(state)} if state.model.cones else figures


def _answer_space_size(state: EngineState) -> float:
    """The share of random vectors, as long as the entities' own, that lie inside a sampled query's cones."""
    random, predictor = np.random.default_rng(0), state.cones
    entities = predictor.network.entities.detach()
    directions = torch.from_numpy(random.standard_normal((_RANDOM_VECTORS, entities.shape[1]), np.float32)).to(
        entities.device
    )
    vectors = torch.nn.functional.normalize(directions) * entities.norm(dim=1).mean()
    sampler = QuerySampler(state.graph, state.graph.links)
    groups = filter(len, (sampler.sample(shape, _QUERIES_A_SHAPE, random) for shape in SHAPES.values()))
    return float(
        np.mean([float((predictor.answer_space(group).margins(vectors) > 0).float().mean()) for group in groups])
    )
