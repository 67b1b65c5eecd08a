import os
import random
import time

import numpy as np
import pyoxigraph as ox
import pytest
import torch

from qase_sparql import Engine, Model, QaseError
from qase_sparql.deadline import Deadline
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_trainer import train
from qase_trainer.cones import apertures
from qase_trainer.runtime.config import read_config
from qase_trainer.runtime.progress import Progress
from qase_trainer.scorer import examples
from tests.conftest import CATALOGUE, LEFT_OUT
from tests.handmade import store_of

QUICK = {"effort": 0.1, "embedding": {"folds": 2, "rank": 16, "epochs": 4}, "cones": {"steps": 5}}


def links_of(suggestions):
    return {(each.subject, each.predicate, each.object): each.score for each in suggestions}


@pytest.fixture(scope="module")
def left_out():
    return {tuple(map(str, quad.triple)) for quad in ox.parse(path=LEFT_OUT)}


def test_facts_left_out_come_back_with_scores_that_hold(engine, left_out):
    found = links_of(engine.suggest(min_score=0.1))
    confident = {link for link, score in found.items() if score >= 0.5}
    assert len(confident & left_out) >= 0.9 * len(confident)
    assert len(confident & left_out) >= 0.6 * len(left_out)
    assert sum(found.values()) == pytest.approx(len(found.keys() & left_out), rel=0.25)
    assert engine.model.report.missing_share == pytest.approx(0.08, abs=0.025)


def test_loss_in_one_predicate_shows_though_the_rest_is_complete():
    whole = [quad for file in (CATALOGUE, LEFT_OUT) for quad in ox.parse(path=file)]
    inverses = [
        ox.Quad(quad.object, ox.NamedNode("a:calledBy"), quad.subject)
        for quad in whole
        if "calls" in quad.predicate.value
    ]
    store = ox.Store()
    random.Random(0).shuffle(inverses)
    store.extend(whole + inverses[:270])
    found = links_of(Engine(store, model := train(store, method="cqd-a")).suggest(predicate="a:calledBy"))
    hidden = {tuple(map(str, quad.triple)) for quad in inverses[270:]}
    assert len(found.keys() & hidden) >= 0.7 * len(hidden)
    assert len(found.keys() & hidden) >= 0.9 * len(found)
    # Which two of four libraries a service uses is chance, and no sign of loss.
    assert model.calibration.ratios[model.predicates.index("<http://example.org/catalogue/uses>"), 0] < 0.1


@pytest.mark.usefixtures("two_threads")
def test_the_same_seed_gives_the_same_file_on_a_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr(apertures, "_STEPS", 20)
    quads = list(ox.parse(path=CATALOGUE))
    ox.serialize(quads[: len(quads) // 3], source := tmp_path / "part.nt")
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        method = "all" if seed == 1 else "cqd-a"
        train(source, seed=seed, config=QUICK, method=method, device="cpu").save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert Model.load(tmp_path / "a").cones is not None
    assert not np.array_equal(*(Model.load(tmp_path / name).embedding.entities for name in "ac"))


def test_a_holdout_is_never_fitted_even_if_it_is_in_the_sources():
    model = train([CATALOGUE, LEFT_OUT], holdout=LEFT_OUT, method="cqd-a", config=QUICK)
    assert len(model.fitted_links) == len(read_graph(load(CATALOGUE)).links)


def test_missing_and_predicate_settings_are_obeyed():
    config = QUICK | {"predicates": {"complete": [":ownedBy"], "leave_out": ["http://example.org/catalogue/calls"]}}
    model = train(CATALOGUE, method="cqd-a", missing=0.2, config=config)
    suggestions = list(Engine(CATALOGUE, model).suggest(min_score=0))
    assert model.report.missing_share == pytest.approx(0.2)
    assert suggestions
    assert not any("ownedBy" in each.predicate or "calls" in each.predicate + each.reason for each in suggestions)


def test_the_published_adapter_learns_too(left_out):
    config = {"embedding": {"rank": 32}, "adapter": {"kind": "affine", "conditioning": "all"}}
    best = links_of(Engine(CATALOGUE, train(CATALOGUE, method="cqd-a", config=config)).suggest(min_score=0, limit=100))
    assert len(best.keys() & left_out) > 40


def test_a_low_effort_and_a_sample_of_the_examples_still_give_scores_that_hold(left_out, tmp_path, monkeypatch):
    """As on a large graph."""
    monkeypatch.setattr(examples, "_ENOUGH_HELD_OUT", 150)
    monkeypatch.setattr(examples, "_ENOUGH_FOR_A_PREDICATE", 10)
    train(CATALOGUE, method="cqd-a", config={"effort": 0.03}).save(tmp_path / "model")
    engine = Engine(CATALOGUE, tmp_path / "model")
    found = links_of(engine.suggest())
    assert len(found.keys() & left_out) >= max(0.85 * len(found), 0.5 * len(left_out))
    assert engine.model.report.missing_share == pytest.approx(0.08, abs=0.035)
    # Changed data is scored with the effort that the adapter learned on.
    changed = Engine([CATALOGUE, store_of(":a :b 1 .")], tmp_path / "model")
    assert changed.model.effort.share == 0.03
    assert len(links_of(changed.suggest()).keys() & found) >= 0.95 * len(found)


def test_a_predicate_that_time_does_not_reach_is_still_ranked(monkeypatch):
    class OutOfTimeAtTheScores(Progress):
        def stage(self, description, steps):
            if description == "Scoring the missing links":
                monkeypatch.setattr(Deadline, "passed", True)
            return super().stage(description, steps)

    config = {"effort": 0.02, "embedding": {"folds": 1}}
    model = train(CATALOGUE, method="cqd-a", config=config, progress=OutOfTimeAtTheScores())
    monkeypatch.undo()
    assert (len(model.table.scores), "time limit" in model.report.notes[0]) == (0, True)
    rows = list(Engine(CATALOGUE, model).query("SELECT ?t { :Ledger_Worker :ownedBy ?t }", min_score=0, top_k=5))
    assert any(row.t.endswith("Ledger_Team") for row in rows)
    assert all(row.qase_score.value < 0.001 for row in rows)


def test_the_time_limit_is_kept_and_told():
    start = time.monotonic()
    model = train(CATALOGUE, time_limit=1, config={"embedding": {"rank": 512}})
    assert time.monotonic() - start < 10  # without the limit, minutes
    assert "time limit" in model.report.notes[0]


def random_links(count, entities, predicates, skew=1):
    dice = random.Random(0)
    return " ".join(
        f":e{dice.randrange(entities)} :p{dice.randrange(predicates)} :e{int(entities * dice.random() ** skew)} ."
        for _ in range(count)
    )


@pytest.mark.parametrize(
    "turtle",
    [
        "",
        ':a :name "A" .',
        random_links(20, 10, 2),
        random_links(200, 205, 3),
        random_links(3000, 600, 1),
        random_links(5000, 500, 5, skew=2),
    ],
    ids=["empty", "literals", "20 links", "200 links", "uniform, one predicate", "skewed"],
)
def test_noise_and_tiny_graphs_get_no_predictions(turtle):
    store = store_of(turtle)
    engine = Engine(store, train(store, method="cqd-a", config={"embedding": {"folds": 2}}))
    assert list(engine.suggest()) == []
    result = engine.query("SELECT * { ?s ?p ?o }")
    assert len(result) == len(store)
    assert len(store) > 200 or "too little to learn from" in result.notes[0]


def test_an_unrelated_release_is_refused_for_a_tiny_graph_too():
    with pytest.raises(QaseError, match="no link in common"):
        train(store_of(":a :p :b ."), history=[store_of(":x :p :y .")])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"cones": {"hyperplane": 3}}, "unknown key cones.hyperplane"),
        ({"cone": {}}, "unknown key cone"),
        ({"cones": {"loss": "hinge"}}, "cones.loss must be one of margin"),
        ({"embedding": {"rank": 0}}, "embedding.rank must be a whole number above 0"),
        ({"effort": 2}, "effort must be above 0 and at most 1"),
        ({"search": 3}, "search must be a table"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(config, message):
    with pytest.raises(QaseError, match=message):
        read_config(config)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_a_clear_error():
    with pytest.raises(QaseError, match="finds no CUDA GPU"):
        train(CATALOGUE, device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_model_trained_on_the_gpu_answers_on_either_device(tmp_path, left_out):
    train(CATALOGUE, device="cuda").save(tmp_path / "model")
    engines = [Engine(CATALOGUE, tmp_path / "model", device=device) for device in ("cuda", "cpu")]
    assert len(links_of(engines[0].suggest()).keys() & left_out) >= 0.6 * len(left_out)
    query = "SELECT ?t { :Tax_Importer :ownedBy ?t }"
    on_gpu, on_cpu = (next(iter(engine.query(query, method="qase", min_score="auto"))) for engine in engines)
    assert (on_gpu.t, float(on_gpu.qase_score)) == (on_cpu.t, pytest.approx(float(on_cpu.qase_score), abs=0.01))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_training_leaves_the_random_numbers_of_the_gpu_alone(device):
    torch.cuda.manual_seed(7)
    before = torch.cuda.get_rng_state()
    assert train(CATALOGUE, device=device, config=QUICK).cones
    assert torch.equal(torch.cuda.get_rng_state(), before)


def test_an_interrupted_save_leaves_the_old_model_whole(engine, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (path := tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        engine.model.save(path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model", b"old")]
