"""Searching for settings with Optuna, judged on links that are hidden from every trial."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.planning.options import Method, Options
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import QaseError
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.sources import load
from qase_trainer.evaluation.cases import sample_cases
from qase_trainer.evaluation.metrics import set_metrics
from qase_trainer.evaluation.queries import answers, shape_means
from qase_trainer.hiding.folds import random_folds
from qase_trainer.training import TrainedMethods, train

Settings = dict[str, dict[str, Any]]
_CASES_A_SHAPE = 100


def tune(
    store: EmbeddedStore,
    trials: int,
    method: TrainedMethods,
    seed: int,
    device: str,
    time_limit: float | None,
    report: Callable[[int, float, Settings], None],
    history: Sequence[Graph] = (),
    text_model: str | None = None,
) -> Settings:
    """The settings with the best macro F1 at `min_score=auto`. The first trial is the defaults."""
    try:
        import optuna
    except ImportError:
        raise QaseError("Tuning needs Optuna. Install this package with its extra: pip install '.[tune]'") from None
    whole = read_graph(store)
    reduced, graph = _with_links_hidden(store, whole, seed)
    hidden = graph.links_from(whole)
    cases = (
        list(sample_cases(graph, hidden[~graph.has_links(hidden)], _CASES_A_SHAPE, seed)) if len(graph.links) else []
    )
    if not cases:
        raise QaseError("The graph has too few links to tune on.")
    methods: list[Method] = ["cqd-a", "qase"] if method == "all" else [method]
    tried: list[Settings] = []

    def objective(trial: optuna.Trial) -> float:
        settings = _suggested(trial, "qase" in methods) if trial.number else {}
        model = train(
            graph,
            method=method,
            seed=seed,
            device=device,
            config=settings,
            time_limit=time_limit,
            history=history,
            text_model=text_model,
        )
        answerer, scores = Answerer(EngineState(reduced, graph, model, device)), []
        for options in (Options(min_score="auto", method=each) for each in methods):
            figures = [set_metrics(answers(answerer, case, options), case.missing) for case in cases]
            scores += [own["f1"] for own in shape_means(cases, figures).values()]
        tried.append(settings)
        report(trial.number + 1, quality := float(np.mean(scores)), settings)
        return quality

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6))
    study.optimize(objective, n_trials=trials)
    return tried[study.best_trial.number]


def _with_links_hidden(store: EmbeddedStore, graph: Graph, seed: int) -> tuple[EmbeddedStore, Graph]:
    copy = load(store.quads, merge_graphs=False)
    hidden = random_folds(graph, 1, np.random.default_rng(seed + 1))[0].held_out.tolist()
    triples = " ".join(
        f"{graph.terms[subject]} {graph.predicates[used]} {graph.terms[value]} ." for subject, used, value in hidden
    )
    copy.quads.update(f"DELETE DATA {{ {triples} }}")
    return copy, read_graph(copy)


def _suggested(trial: Any, with_cones: bool) -> Settings:
    embedding = {
        "rank": trial.suggest_categorical("rank", [32, 64, 128, 256]),
        "regularisation": trial.suggest_float("regularisation", 0.005, 0.15, log=True),
        "relation_weight": trial.suggest_float("relation_weight", 0.05, 4, log=True),
    }
    if not with_cones:
        return {"embedding": embedding}
    cones = {
        "architecture": trial.suggest_categorical("architecture", ["single", "cone-wise"]),
        "weighting": trial.suggest_categorical("weighting", ["symmetric", "attention"]),
        "cones": trial.suggest_int("cones", 1, 4),
        "hyperplanes": trial.suggest_int("hyperplanes", 2, 6),
        "learning_rate": trial.suggest_float("learning_rate", 3e-4, 5e-3, log=True),
    }
    return {"embedding": embedding, "cones": cones}


def as_toml(settings: Settings) -> str:
    tables = (
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in settings.items()
    )
    return "\n".join(tables) or "# No trial did better than the defaults.\n"
