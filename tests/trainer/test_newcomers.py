"""Entities that have only a text or a class, earlier releases, and the backtest."""

import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import rdflib

from qase_sparql import Engine, Model, QaseError
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.text import encoder
from qase_sparql.store.sources import load
from qase_trainer import train
from qase_trainer.hiding.folds import random_folds
from qase_trainer.hiding.history import release_steps
from tests.handmade import BASE, store_of
from tests.running import Server, run
from tests.thesaurus import BROADER, HEADS, PREFIXES, QUICK, placed, term, thesaurus

NEWCOMERS = {
    "a class and a label": term(9000, f"new {HEADS[3]}"),
    "only a label": f':t9000 skos:prefLabel "new {HEADS[3]}" .',
    "a scheme too": term(9000, f"new {HEADS[3]}") + ":t9000 skos:inScheme :scheme .",
    "a label on a node": term(9000, f"new {HEADS[3]}", is_xl=True),
}
PARENT = f"SELECT ?o {{ <{BASE}t9000> {BROADER} ?o }}"
RETIRED = ":t105 owl:deprecated true ." + term(9005, f"new {HEADS[5]}") + term(9006, f"old {HEADS[6]}")
RETIRED += ":t9006 owl:deprecated true ."


def graph_of(turtle):
    return rdflib.Graph().parse(data=turtle, format="turtle")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thesaurus")
    (folder / "terms.ttl").write_text(thesaurus())
    train(folder / "terms.ttl", method="cqd-a", config=QUICK).save(folder / "model")
    return folder / "terms.ttl", folder / "model"


@pytest.mark.parametrize("turtle", NEWCOMERS.values(), ids=NEWCOMERS)
def test_a_new_term_is_placed_without_retraining(trained, turtle):
    engine = Engine([trained[0], graph_of(PREFIXES + turtle)], trained[1])
    (row,) = engine.query(PARENT, explain=True)
    assert str(row.o) == BASE + "t103"
    assert f"(new {HEADS[3]})" in row.qase_why
    assert all(words in row.qase_why for words in ("Because", f"({HEADS[3]})"))


def test_the_validation_figures_tell_of_new_entities(trained):
    report = Engine(*trained).model.report
    assert (report.newcomers.precision > 0.9, report.newcomers.recall > 0.5) == (True, True)
    assert "New entities" in " ".join(report.in_words())


def test_a_term_like_none_gets_no_confident_parent_and_one_of_another_host_no_link(trained):
    turtle = (
        PREFIXES + term(9000, "zzyzx qwq") + f'<http://other.org/x> a skos:Concept ; skos:prefLabel "a {HEADS[3]}" .'
    )
    engine = Engine([trained[0], graph_of(turtle)], trained[1])
    assert list(engine.query(PARENT)) == list(engine.suggest(subject="http://other.org/x")) == []
    assert len(engine.query(PARENT, min_score=0, top_k=5)) == 5


def test_one_that_comes_by_an_update_is_placed_at_once_and_listed(trained, tmp_path):
    with Server(trained[0], "--model", trained[1], "--store", tmp_path / "store", "--allow-updates") as server:
        server.update(f"INSERT DATA {{ {term(9000, f'new {HEADS[20]}')} }}")
        assert [row[0] for row in server.rows(PARENT)] == [BASE + "t120"]
        server.update(f"INSERT DATA {{ {term(9001, f'newer {HEADS[20]}')} {placed(9001, 20)} }}")
        assert [row[0] for row in server.rows(PARENT)] == [BASE + "t120"]


def test_suggest_and_gaps_list_a_new_term_and_never_a_deprecated_one(trained, tmp_path):
    (more := tmp_path / "more.ttl").write_text(PREFIXES + NEWCOMERS["a class and a label"] + RETIRED)
    for command in ("suggest", "gaps"):
        listed = run(command, trained[0], more, "--model", trained[1], "--min-score", 0, "--format", "nt").stdout
        assert f"<{BASE}t9000> {BROADER} <{BASE}t103>" in listed
        assert not any(f"<{BASE}{name}>" in listed for name in ("t105", "t9006"))
    ranked = Engine([trained[0], more], trained[1]).query(PARENT.replace("9000", "9005"), min_score=0)
    assert (len(ranked) > 300, BASE + "t105" in {str(row.o) for row in ranked}) == (True, False)


@pytest.mark.parametrize(
    ("predicate", "is_retired"),
    [
        (":revoked-by", True),
        (":supersededBy", True),
        ("<http://purl.org/dc/terms/isReplacedBy>", True),
        (":replacedBy", False),
    ],
)
def test_a_term_is_retired_by_a_link_to_its_successor(trained, predicate, is_retired):
    more = graph_of(PREFIXES + NEWCOMERS["a class and a label"] + f":t103 {predicate} :t104 .")
    parents = [str(row.o) for row in Engine([trained[0], more], trained[1]).query(PARENT, min_score=0)]
    assert (BASE + "t103" not in parents) == is_retired


def test_a_blank_node_is_no_target_however_alike(trained):
    turtle = NEWCOMERS["a class and a label"] + f'_:b a skos:Concept ; skos:prefLabel "{HEADS[3]}" .'
    turtle += "".join(f":t{number} skos:broader _:b ." for number in range(1003, 2200, 100))
    engine = Engine([trained[0], graph_of(PREFIXES + turtle)], trained[1])
    assert engine.model.table.links[:, [0, 2]].max() < len(engine.model.iris)


def test_a_placed_term_gains_a_tenth_of_the_chance_that_its_text_would_give_a_new_one(trained):
    """With the other adapter muted. A third of the terms get a second parent, so that the graph's rules allow one."""
    seconds = "".join(placed(1000 + 100 * (number % 4) + number // 4, (number // 4 + 9) % 30) for number in range(120))
    sources = [trained[0], graph_of(PREFIXES + seconds + term(9000, f"new {HEADS[3]}") + placed(9000, 17))]
    model = Model.load(trained[1])
    muted = {name: 1e-9 * getattr(model.calibration, name) for name in ("ratios", "trusted_ratios", "kind_ratios")}
    engine = Engine(sources, replace(model, calibration=replace(model.calibration, **muted)))
    own, other = (engine.score(BASE + "t9000", BROADER[1:-1], BASE + parent) for parent in ("t103", "t104"))
    assert (0.05 < own <= 0.1, other < 0.001) == (True, True)


def test_a_reason_calls_an_iri_with_no_prefix_by_its_label(trained, tmp_path):
    (source := tmp_path / "terms.nt").write_text(
        graph_of(thesaurus() + NEWCOMERS["only a label"]).serialize(format="nt")
    )
    (found,) = Engine(source, trained[1]).suggest(subject=BASE + "t9000", predicate=BROADER[1:-1])
    assert (f"\u2018new {HEADS[3]}\u2019" in found.reason, "http" in found.reason) == (True, False)


def test_labels_on_nodes_of_their_own_are_text():
    graph = graph_of(thesaurus(is_xl=True) + NEWCOMERS["a label on a node"])
    engine = Engine(graph, train(graph, method="cqd-a", config=QUICK))
    assert [str(row.o) for row in engine.query(PARENT)] == [BASE + "t103"]


def test_a_link_is_hidden_with_its_twins_too(trained):
    graph = read_graph(load(trained[0]))
    (fold,) = random_folds(graph, 1, np.random.default_rng(0))
    kept, with_twins = ({frozenset(link[::2]) for link in links.tolist()} for links in (fold.kept, fold.hidden[2]))
    assert (len(fold.hidden[2]), kept & with_twins) == (2 * len(with_twins), set())
    assert with_twins


def test_a_step_between_releases():
    old = read_graph(load(store_of(":a :p :b . :c :p :b . :gone :p :b . :a :q :c .")))
    new = read_graph(load(store_of(":a :p :b . :c :p :b, :d . :b :q :a . :d a :C ; :p :b . :e :q :a . :b :q :c .")))
    other = read_graph(load(store_of(":a :p :b . :c :p :d . :d :p :b .")))
    (step,) = release_steps(new, [old])
    assert {new.terms[number][-2] for number in np.flatnonzero(step.has_arrived)} == {"C", "d", "e"}
    assert (len(step.before.links), len(step.added)) == (4, 0)  # the old ones, and the class of :d
    (step,) = release_steps(new, [other])
    assert [[new.terms[link[0]][-2], new.terms[link[2]][-2]] for link in step.added.tolist()] == [
        ["c", "b"],
        ["b", "c"],
    ]
    with pytest.raises(QaseError, match="no link in common"):
        list(release_steps(new, [read_graph(load(store_of(":x :p :y .")))]))


def test_history_teaches_what_these_curators_add():
    """Each term of the last two releases got a link to one old term, which the many older terms lack."""

    def release(children):
        late = (1000 + 100 * place + head for place in range(10, children) for head in range(len(HEADS)))
        return thesaurus(children) + "".join(f":t{number} :reviewedBy :t100, :t1{number % 7:02} .\n" for number in late)

    graph, scores = graph_of(release(12) + NEWCOMERS["a class and a label"]), []
    for history in ([], [graph_of(release(11))]):
        engine = Engine(graph, train(graph, method="cqd-a", config=QUICK, history=history))
        scores.append(engine.score(BASE + "t9000", BASE + "reviewedBy", BASE + "t100"))
    assert scores[1] > scores[0] + 0.1


def test_a_backtest_between_releases_in_git(tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=", *arguments], cwd=tmp_path, check=True)

    git("init", "-q")
    (tmp_path / "data").mkdir()
    unknown = ":t100 :brandNew :t101 . :t1000 skos:broader :t129 . :t101 skos:broader :t1001 ."
    for turtle in (thesaurus(10), thesaurus(11), thesaurus(12) + unknown):
        (tmp_path / "data" / "terms.ttl").write_text(turtle)
        git("add", ".")
        git("commit", "-qm", "release")
    options = ["HEAD~1:data/terms.ttl", "data", "--history", "HEAD~2:data", "--report", "page.html", "--format", "json"]
    done = run("backtest", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    broader = result["arrivals"]["predicates"][BROADER]
    assert (result["new_entities"], broader["links"], broader["mrr"] > 0.95) == (30, 30, True)
    assert broader["confirmed"] >= 0.9 * broader["suggested"] > 20
    assert broader["promised"] == pytest.approx(broader["confirmed"], rel=0.2)
    assert (result["added"]["overall"]["links"], sorted(result["untested"].values())) == (1, [1, 1])
    assert "Because" in result["arrivals"]["hits"][0]["reason"]
    assert all(
        words in (tmp_path / "page.html").read_text() for words in ("30 new entities", "Not tested", "skos:broader")
    )
    for release, cause in (("HEAD~9:data", "git says"), ("HEAD:none.ttl", "git says"), ("none.ttl", "no such file")):
        failed = run("backtest", release, "data", cwd=tmp_path)
        assert (failed.returncode, failed.stderr.count("\n"), cause in failed.stderr) == (1, 1, True), failed.stderr


def test_history_is_for_training_only(trained):
    assert (
        "a --model is trained already"
        in run("suggest", trained[0], "--model", trained[1], "--history", trained[0]).stderr
    )


def test_a_text_model_from_a_folder_is_used_and_its_vectors_are_cached(trained, text_model, monkeypatch):
    model = train(trained[0], method="cqd-a", config=QUICK, text_model=text_model)
    assert any("similar_meaning" in column for column in model.newcomer_adapter.columns)
    encoded, own = [], encoder.load_encoder(str(text_model), str(choose_device("auto")))
    monkeypatch.setattr(
        own, "encode", lambda texts, encode=own.encode, **more: encoded.extend(texts) or encode(texts, **more)
    )
    engine = Engine([trained[0], graph_of(PREFIXES + NEWCOMERS["a class and a label"])], model)
    assert [str(row.o) for row in engine.query(PARENT)] == [BASE + "t103"]
    assert encoded == [f"new {HEADS[3]}"]


def test_a_text_model_that_cannot_be_loaded_fails_before_training(trained, tmp_path):
    result = run("train", trained[0], "--text-model", tmp_path, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert (result.returncode, result.stderr.count("\n"), "cannot be loaded" in result.stderr) == (1, 1, True), (
        result.stderr
    )
