"""Filtered MRR through the product's grammar and engine: of single links, and of the 14 shapes of query.

The model is trained on `train` and calibrated on `valid`. Links are ranked with `train` alone in the store.
So are queries, as in the published protocol: their easy answers, from `train` and `valid`, are no rivals.
"""

import argparse
import math
import random
import time
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
import torch
from data import data_file

from qase_sparql import Model
from qase_sparql.deadline import Deadline
from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.refresh.refresher import ModelRefresher
from qase_sparql.store.sources import load
from qase_trainer.evaluation.cases import read_cases
from qase_trainer.evaluation.metrics import rank_metrics
from qase_trainer.evaluation.queries import RANKING_DEPTH, entailed_answers, predictions
from qase_trainer.runtime.config import AdapterConfig, read_config
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.runtime.progress import Progress
from qase_trainer.scorer.training import ScorerTraining

SLIDES = {
    "as published": AdapterConfig("affine"),
    "as published, 1% of queries": AdapterConfig("affine", query_share=0.01),
}


def split(name, *parts):
    return [data_file(f"benchmarks/{name}/{part}.nt.gz") for part in parts]


def answerer_for(model, files):
    store = load(files)
    graph = read_graph(store)
    return Answerer(EngineState(store, graph, ModelRefresher.start(model, graph, "auto").model))


def ranked(answerer, sparql, answers):
    options = Options(min_score=0, method="cqd-a", top_k=RANKING_DEPTH + len(answers))
    return predictions(answerer, sparql, options)[0] | entailed_answers(answerer, sparql, answers)


def slots_of(files):
    for quad in load(files).quads:
        yield f"SELECT ?t {{ {quad.subject} {quad.predicate} ?t }}", str(quad.object)
        yield f"SELECT ?t {{ ?t {quad.predicate} {quad.object} }}", str(quad.subject)


def link_mrr(model, stored, also_true, tested, most=math.inf):
    """Each argument is a list of files. Both ends of each tested link are ranked, up to `most` ends."""
    answerer, known, asked = answerer_for(model, stored), defaultdict(set), defaultdict(list)
    for sparql, answer in slots_of(also_true + tested):
        known[sparql].add(answer)
    questions = sorted(slots_of(tested))
    for sparql, answer in random.Random(0).sample(questions, min(most, len(questions))):
        asked[sparql].append(answer)
    total = 0
    for sparql, answers in asked.items():
        scores = ranked(answerer, sparql, known[sparql])
        filtered = {term: score for term, score in scores.items() if term in answers or term not in known[sparql]}
        total += rank_metrics(filtered, answers)["mrr"] * len(answers)
    return total / min(most, len(questions))


def query_mrr(model, name, most):
    answerer, shapes = answerer_for(model, split(name, "train")), defaultdict(list)
    whole = load(split(name, "train", "valid")).quads

    def mrr(case):
        easy = {str(row[0]) for row in whole.query(case.sparql)}.difference(case.missing)
        scores = ranked(answerer, case.sparql, {*case.missing, *easy})
        return rank_metrics({term: score for term, score in scores.items() if term not in easy}, case.missing)["mrr"]

    for case in read_cases(data_file(f"benchmarks/{name}/test-queries.jsonl.gz")):
        shapes[case.shape].append(case)
    means = {}
    for shape, cases in shapes.items():
        sample = random.Random(0).sample(cases, min(most, len(cases)))
        means[shape] = 100 * np.mean(list(map(mrr, sample)))
    positive, negation = (
        np.mean([mean for shape, mean in means.items() if ("n" in shape) == wanted]) for wanted in (False, True)
    )
    return f"query MRR {positive:.1f} / {negation:.1f}: " + ", ".join(
        f"{shape} {mean:.1f}" for shape, mean in means.items()
    )


def trained_models(name, arguments):
    torch.set_flush_denormal(True)
    start, graph = time.perf_counter(), read_graph(load(split(name, "train")))

    class Timed(Progress):
        def stage(self, description, steps):
            print(f"  {time.perf_counter() - start:5.0f} s  {description}", flush=True)
            return super().stage(description, steps)

    config = read_config(arguments.config)
    effort = Effort(config.effort) if config.effort else Effort.affordable(graph)
    run = TrainingContext(graph, config, choose_device("auto"), 0, Timed(), effort, dense_effort=effort)
    training = ScorerTraining(run, graph.links_from(read_graph(load(split(name, "valid")))), None, Deadline(2400))
    model = training.run().model
    print(f"{name}: trained in {time.perf_counter() - start:.0f} s", flush=True)
    yield "default", model
    for title, adapter in SLIDES.items() if arguments.slides else ():
        yield title, training.finish(msgspec.structs.replace(run.config, adapter=adapter)).model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["codex-s", "wn18rr", "nell995", "fb15k237"])
    parser.add_argument(
        "--valid", action="store_true", help="rank the validation links only, as when choosing settings"
    )
    parser.add_argument("--links", type=int, default=8000, help="the most link ends to rank")
    parser.add_argument("--queries", type=int, default=300, help="the most queries of each shape")
    parser.add_argument("--slides", action="store_true", help="also CQD-A as published, on the same embedding")
    parser.add_argument("--config")
    parser.add_argument("--models", type=Path, help="a folder to keep the models in, and to take them from")
    arguments = parser.parse_args()
    for name in arguments.names:
        kept = sorted(arguments.models.glob(f"{name} *.qase")) if arguments.models else []
        models = [(file.stem.split(" ", 1)[1], Model.load(file)) for file in kept] or list(
            trained_models(name, arguments)
        )
        for title, model in models if arguments.models and not kept else ():
            model.save(arguments.models / f"{name} {title}.qase")
        for title, model in models:
            if arguments.links:
                parts = (split(name, part) for part in ("train", "valid", "valid" if arguments.valid else "test"))
                print(f"{name}, {title}: link MRR {link_mrr(model, *parts, arguments.links):.3f}", flush=True)
            has_queries = data_file(f"benchmarks/{name}/test-queries.jsonl.gz").exists()
            if arguments.queries and has_queries and not arguments.valid:
                print(f"{name}, {title}:", query_mrr(model, name, arguments.queries), flush=True)


if __name__ == "__main__":
    main()
