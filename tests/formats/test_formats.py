"""Files of each released format open whole. Never regenerate these: add one for a new version."""

import os
import shutil
from pathlib import Path

import pytest
import rdflib

from qase_sparql import Engine, Model
from tests.handmade import BASE, store_of
from tests.running import Server, run

HERE = Path(__file__).parent
GRAPH, MODEL = HERE / "graph.ttl", HERE / "model-1.safetensors"
LINK = [BASE + name for name in ("g2", "has", "s10")]


def test_model_format_1():
    engine = Engine(GRAPH, MODEL)
    assert engine.model.fingerprint == engine.model.load(MODEL).fingerprint
    assert engine.score(*LINK) == 0.3287
    assert ":s10 :in :g2" in next(engine.suggest(min_score=0.1, object=LINK[2])).reason
    (row,) = engine.query("SELECT ?t { ?t :has :s10 }", method="qase", min_score=0, top_k=1)
    assert (str(row.t), float(row.qase_score)) == (LINK[0], pytest.approx(0.4028, abs=0.002))
    # On changed data the adapter runs again, so its features must still mean what they meant.
    changed = Engine([GRAPH, store_of(":new :in :g1 .")], MODEL)
    assert changed.score(*LINK) == pytest.approx(0.3282, abs=0.002)


def test_model_format_2():
    model = HERE / "model-2.safetensors"
    engine = Engine(GRAPH, model)
    assert (engine.score(*LINK), engine.model.effort.share) == (0.0229763, 0.5)
    assert Engine([GRAPH, store_of(":new :in :g1 .")], model).score(*LINK) == pytest.approx(0.02284, rel=0.01)
    for pattern, best, score in (("?t :has :s10", "g2", 0.98884), (":g2 :has/:in ?t", "g5", 1.388e-7)):
        (row,) = engine.query(f"SELECT ?t {{ {pattern} }}", method="qase", mode="predicted", min_score=0, top_k=1)
        assert (str(row.t), float(row.qase_score)) == (BASE + best, pytest.approx(score, rel=0.01))


def test_model_format_3():
    graph, model, skos = HERE / "thesaurus.ttl", HERE / "model-3.safetensors", "http://www.w3.org/2004/02/skos/core#"
    engine, parent = Engine(graph, model), (skos + "broader", BASE + "t103")
    assert engine.score(BASE + "t9000", *parent) == 0.951144
    assert "(new rtfotn)" in next(engine.suggest(predicate=parent[0])).reason
    (row,) = engine.query("SELECT ?t { :t9000 skos:broader ?t }", method="qase", min_score=0, top_k=1)
    assert float(row.qase_score) == pytest.approx(0.0003458, rel=0.01)
    changed = Engine([graph, store_of(f':t9001 <{skos}prefLabel> "newer rtfotn" .')], model)
    assert changed.score(BASE + "t9001", *parent) == pytest.approx(0.952, abs=0.005)


def test_model_format_3_with_a_text_regression_and_a_second_opinion():
    graph, model = HERE / "thesaurus.ttl", HERE / "model-3-regression.safetensors"
    skos = "http://www.w3.org/2004/02/skos/core#"
    parent = skos + "broader", BASE + "t103"
    assert Engine(graph, model).score(BASE + "t9000", *parent) == 0.951428
    more = f':t9001 <{skos}prefLabel> "newer rtfotn" . :t9002 <{skos}prefLabel> "newest rtfotn" ; <{parent[0]}> :t104 .'
    changed = Engine([graph, store_of(more)], model)
    assert [changed.score(BASE + each, *parent) for each in ("t9001", "t9002")] == pytest.approx(
        [0.9506, 0.0193], rel=0.01
    )


def test_model_format_3_with_views():
    graph, model = HERE / "tools.ttl", HERE / "model-3-views.safetensors"
    found = [(link.object, link.form, link.score) for link in Engine(graph, model).suggest()]
    assert found == [(f"<{BASE}text>", "some", 0.970257), (f"<{BASE}maker3>", "", 0.950228), ('"Linux"', "", 0.677442)]
    changed = Engine([graph, store_of(":new :group :group1 .")], model)
    assert changed.score(BASE + "new", BASE + "reads", BASE + "video") == pytest.approx(0.629, abs=0.005)
    assert changed.score(BASE + "tool5", BASE + "platform", rdflib.Literal("Linux")) == pytest.approx(0.675, abs=0.005)


def test_model_format_3_with_verdicts():
    engine = Engine(HERE / "thesaurus.ttl", HERE / "model-3-verdicts.safetensors")
    assert len(engine.model.verdicts) == 2
    assert engine.score(BASE + "t9000", "http://www.w3.org/2004/02/skos/core#broader", BASE + "t103") < 0.01


def test_model_format_3_with_fewer_slots_and_no_branch_network():
    model = HERE / "model-3-slots.safetensors"
    engine = Engine(GRAPH, model)
    assert (engine.score(*LINK), engine.model.effort.rarest_slot) == (0.165946, 0.002)
    assert Model.load(HERE / "model-3.safetensors").effort.rarest_slot == 0
    assert Engine([GRAPH, store_of(":new :in :g1 .")], model).score(*LINK) == pytest.approx(0.165, abs=0.002)
    (row,) = engine.query("SELECT ?t { ?t :has :s10 }", method="qase", min_score=0, top_k=1)
    assert (str(row.t), float(row.qase_score)) == (LINK[0], pytest.approx(0.03794, rel=0.01))


def test_a_model_that_an_earlier_version_cached_is_used(tmp_path):
    folder = tmp_path / "qase-sparql" / "0.1.0"
    folder.mkdir(parents=True)
    shutil.copy(MODEL, folder / f"{Model.load(MODEL).fingerprint[:32]}.qase")
    done = run("suggest", GRAPH, "--min-score=0.1", "--format=tsv", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
    assert "\t0.3287\t" in done.stdout
    assert "Training" not in done.stderr


def test_store_format_1(tmp_path):
    shutil.unpack_archive(HERE / "store-1.tar.xz", tmp_path)
    with Server(GRAPH, "--store", tmp_path, "--model", MODEL) as server:
        assert server.rows("SELECT (COUNT(*) AS ?n) { { ?s ?p ?o } UNION { GRAPH :extra { ?s ?p ?o } } }") == [("349",)]


@pytest.mark.parametrize("sources", [[], [HERE / "graphs.trig"]], ids=["alone", "with its source"])
@pytest.mark.parametrize("archive", ["store-1-graphs.tar.xz", "store-2.tar.xz", "store-3.tar.xz"])
def test_a_store_with_merged_graphs_and_updates(tmp_path, archive, sources):
    """Made from graphs.trig, and then these updates.

    INSERT DATA { :s :p :x GRAPH :u { :s :p :y } } ; DELETE DATA { :s :p :f } ; COPY DEFAULT TO :backup
    """
    shutil.unpack_archive(HERE / archive, tmp_path)
    graphs = {"": "abcdex", " g": "bcd", " h": "def", " u": "y", " backup": "abcdex"}
    for start in ("first", "second"):
        with Server(*sources, "--store", tmp_path, "--model", MODEL, "--allow-updates") as server:
            assert server.quads() == sorted(f"s p {each}{name}" for name, values in graphs.items() for each in values)
            if start == "second":
                server.update("DROP GRAPH :backup ; INSERT DATA { GRAPH :u { :s :p :z } } ; DROP GRAPH :g")
                # Only the source tells that it has :b in its default graph too.
                expected = "abdex" if sources or "1" not in archive else "adex"
                assert [row[0][-1] for row in server.rows("SELECT ?o { :s :p ?o } ORDER BY ?o")] == list(expected)
