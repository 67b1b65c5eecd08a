import numpy as np
import pytest

from qase_sparql.graph.reading import read_graph
from qase_sparql.store.base import Call
from qase_sparql.store.sources import load
from qase_trainer.evaluation.metrics import rank_metrics, set_metrics
from qase_trainer.sampling import SHAPES, QuerySampler, as_sparql
from tests.conftest import CATALOGUE


@pytest.mark.parametrize("shape", SHAPES)
def test_sampled_answers_are_the_stores(shape):
    graph = read_graph(store := load(CATALOGUE))
    sampler = QuerySampler(graph, graph.links)
    queries = sampler.sample(SHAPES[shape], 60, np.random.default_rng(0))
    answers = sampler.answers(queries)
    assert answers.complete.sum() > 10
    for row in np.flatnonzero(answers.complete):
        found = {graph.terms[entity] for entity in answers.of(np.array([row]))[1]}
        assert found == set(store.select(as_sparql(queries, row, graph), Call())) != set()


def test_metrics():
    assert set_metrics(["a", "x"], ["a", "b", "c"]) == {
        "precision": 0.5,
        "recall": 1 / 3,
        "f1": 0.4,
        "answer_set_size": 2,
    }
    # a is first; b is behind x and tied with y; c is not listed.
    ranked = rank_metrics({"a": 0.9, "x": 0.8, "b": 0.5, "y": 0.5}, ["a", "b", "c"])
    assert ranked == pytest.approx({"mrr": (1 + 1 / 2.5) / 3, "hits@1": 1 / 3, "hits@3": 2 / 3, "hits@10": 2 / 3})
