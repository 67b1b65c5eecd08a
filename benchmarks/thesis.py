"""Table 1 of the QASE thesis for this product: F1 by shape on AIFB and MUTAG, through its grammar and engine.

Models are trained on `train` and calibrated on `valid`. Thresholds are chosen on the validation queries.
Cones bind no intermediate variable, so for them the filters on those are dropped from the queries. The stored
answers of the query as asked are left out of prediction and truth; the "strict" row keeps them in the truth.
"""

import argparse
import random
import re
import time
from dataclasses import replace

import numpy as np
import torch
from data import data_file
from ranking import answerer_for, split

from qase_sparql.deadline import Deadline
from qase_sparql.engine.planning.options import Options
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.device import choose_device
from qase_sparql.store.base import TSV
from qase_sparql.store.sources import load
from qase_trainer.cones.training import train_cones
from qase_trainer.evaluation.cases import read_cases
from qase_trainer.evaluation.metrics import set_metrics
from qase_trainer.evaluation.queries import entailed_answers, predictions, shape_means
from qase_trainer.runtime.config import read_config
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.runtime.progress import SILENT
from qase_trainer.scorer.training import ScorerTraining

SHAPES = ["1p", "2p", "3p", "2i", "3i", "ip", "pi"]
TEST_QUERIES = {  # the thesis's table 4, for the micro average
    "aifb": [1338, 5502, 327, 21266, 243241, 87700, 555803],
    "mutag": [4508, 1059, 114, 14432, 53252, 4979, 103713],
}
ON_INTERMEDIATES = re.compile(
    r"\?[xy] <http://example.org/inDegree> \?[xy]n FILTER\([^)]*\)|FILTER\(\?[xy] != <[^>]*>\)"
)
AS_PUBLISHED = {"embeddings": "learned", "offsets": False, "grounding": False, "batch_norm": True}
VARIANTS = {
    "single, margin loss": {},
    "cone-wise, margin loss": {"architecture": "cone-wise"},
    "hyperplane-wise, margin loss": {"architecture": "hyperplane-wise"},
    "as published, normal loss": AS_PUBLISHED | {"loss": "normal"},
    "as published, softmin loss": AS_PUBLISHED | {"loss": "softmin"},
    "as published, appendix G loss": AS_PUBLISHED | {"loss": "diversity"},
}
THRESHOLDS = np.geomspace(0.002, 0.9, 40)


def cases_of(name, part, most):
    cases = read_cases(data_file(f"benchmarks/{name}/{part}-queries.jsonl.gz"))
    by_shape = ([case for case in cases if case.shape == shape] for shape in SHAPES)
    return [case for own in by_shape for case in random.Random(0).sample(own, min(most, len(own)))]


def for_cones(answerer, cases, strict=False):
    relaxed = [replace(case, sparql=ON_INTERMEDIATES.sub("", case.sparql)) for case in cases]
    for case in relaxed:
        stored = (
            ()
            if strict
            else answerer.answer(answerer.plan(case.sparql), Options("exact"), TSV).body.decode().split("\n")
        )
        if missing := tuple(set(case.missing).difference(stored)):
            yield replace(case, missing=missing)


def answers(answerer, cases, method, min_score):
    for case in cases:
        scores, sources = predictions(answerer, case.sparql, Options(min_score=min_score, method=method))
        scores |= entailed_answers(answerer, case.sparql, case.missing)
        assert sources <= {method}, f"{method} did not answer {case.sparql}"
        yield scores


def without_entailed(whole, cases, found):
    """A guessed class brings its superclasses. The whole graph entails them, but the queries' truth lacks them."""
    for case, scores in zip(cases, found, strict=True):
        entailed = entailed_answers(whole, case.sparql, scores.keys() - case.missing)
        yield {term: score for term, score in scores.items() if term not in entailed}


def f1_by_shape(cases, found, thresholds=None):
    cut = [
        [term for term, score in own.items() if not thresholds or score >= thresholds[case.shape]]
        for case, own in zip(cases, found, strict=True)
    ]
    means = shape_means(cases, [set_metrics(own, case.missing) for case, own in zip(cases, cut, strict=True)])
    return [100 * means[shape]["f1"] for shape in SHAPES]


def best_thresholds(answerer, cases):
    found = list(answers(answerer, cases, "qase", THRESHOLDS[0]))
    table = [f1_by_shape(cases, found, dict.fromkeys(SHAPES, threshold)) for threshold in THRESHOLDS]
    return dict(zip(SHAPES, THRESHOLDS[np.argmax(table, axis=0)], strict=True))


def print_row(name, title, figures):
    cells = [*figures, np.mean(figures), np.average(figures, weights=TEST_QUERIES[name])]
    print(f"| {name} | {title} | " + " | ".join(f"{cell:.1f}" for cell in cells) + " |", flush=True)


def measure(name, arguments):
    start, files = time.perf_counter(), split(name, "train", "degrees")
    graph = read_graph(load(files))
    run = TrainingContext(graph, read_config({"cones": {"steps": arguments.steps}}), choose_device("auto"), 0, SILENT)
    trained = ScorerTraining(run, graph.links_from(read_graph(load(split(name, "valid")))), None, Deadline()).run()
    model = replace(trained.model, cones=train_cones(run, *trained.first_fold, Deadline()))
    print(f"| {name} | trained in {time.perf_counter() - start:.0f} s |", flush=True)

    validating, testing = answerer_for(model, files), answerer_for(model, files + split(name, "valid"))
    thresholds = best_thresholds(validating, list(for_cones(validating, cases_of(name, "valid", 400))))
    cases = cases_of(name, "test", arguments.queries)
    relaxed, strict = (list(for_cones(testing, cases, each)) for each in (False, True))
    print_row(
        name,
        "qase, one threshold a shape",
        f1_by_shape(relaxed, answers(testing, relaxed, "qase", THRESHOLDS[0]), thresholds),
    )
    found = dict(zip((case.sparql for case in strict), answers(testing, strict, "qase", "auto"), strict=True))
    for title, own in (("qase, auto", relaxed), ("qase, auto, strict", strict)):
        print_row(name, title, f1_by_shape(own, [found[case.sparql] for case in own]))
    found = list(answers(testing, cases, "cqd-a", "auto"))
    print_row(name, "cqd-a, auto", f1_by_shape(cases, found))
    found = without_entailed(answerer_for(model, files + split(name, "valid", "test")), cases, found)
    print_row(name, "cqd-a, auto, entailed rows aside", f1_by_shape(cases, found))

    bare = replace(run, config=read_config({"cones": {"steps": arguments.steps, "branch_network": False}}))
    model = replace(trained.model, cones=train_cones(bare, *trained.first_fold, Deadline()))
    found = answers(answerer_for(model, files + split(name, "valid")), relaxed, "qase", "auto")
    print_row(name, "qase, auto, without the branch network", f1_by_shape(relaxed, found))

    for title, settings in VARIANTS.items() if name in arguments.variants else ():
        short = replace(run, config=read_config({"cones": settings | {"steps": arguments.short_steps}}))
        model = replace(trained.model, cones=train_cones(short, *trained.first_fold, Deadline()))
        some = list(for_cones(testing, cases_of(name, "test", 150)))
        answerer = answerer_for(model, files + split(name, "valid"))
        print_row(name, f"short run, auto: {title}", f1_by_shape(some, answers(answerer, some, "qase", "auto")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["aifb", "mutag"])
    parser.add_argument("--queries", type=int, default=1000, help="the most test queries of each shape")
    parser.add_argument("--steps", type=int, help="of the cones; by default as in `train`")
    parser.add_argument("--short-steps", type=int, default=150)
    parser.add_argument("--variants", nargs="*", default=["aifb"], help="the graphs to give the short runs for")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    print("| graph | method | " + " | ".join([*SHAPES, "macro", "micro"]) + " |\n" + "|---" * 11 + "|")
    for name in arguments.names:
        measure(name, arguments)


if __name__ == "__main__":
    main()
