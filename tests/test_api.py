import gc
import subprocess
import sys
import weakref

import pytest
import rdflib
from rdflib.plugins.sparql import prepareQuery

from qase_sparql import Engine, Model, QaseError
from tests.conftest import CATALOGUE
from tests.handmade import store_of

C = rdflib.Namespace("http://example.org/catalogue/")
SCORED = "SELECT ?t ?p { ?t a :Team BIND(qase:score(:Ledger_Worker, :ownedBy, ?t) AS ?p) FILTER(?p > 0.5) }"
BLOCK = "SELECT ?t ?p { ?s a :Service SERVICE qase:predict { ?s :ownedBy ?t . qase:options qase:score ?p } }"


@pytest.fixture
def graph():
    return rdflib.Graph().parse(CATALOGUE)


def test_a_default_query_does_not_import_torch(model_file):
    script = f"""
import sys, rdflib.plugins.sparql, qase_sparql
engine = qase_sparql.Engine({str(CATALOGUE)!r}, {str(model_file)!r})
rows = engine.query("SELECT * {{ :Ledger_Worker :ownedBy ?t }}", explain=True)
print(len(rows), "torch" in sys.modules, "scipy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 False False\n"


def test_a_query_for_the_cones_imports_only_what_they_use(model_file):
    script = f"""
import sys, qase_sparql
engine = qase_sparql.Engine({str(CATALOGUE)!r}, {str(model_file)!r}, device="cpu")
(row,) = engine.query("SELECT * {{ :Ledger_Worker :ownedBy ?t }}", method="qase", min_score=0, top_k=1)
print(row.qase_source, "torch._dynamo" in sys.modules, "torch_geometric.datasets" in sys.modules)
from torch_geometric.transforms import ToUndirected
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "qase False False\n"


def test_a_graph_that_is_too_small_is_told_so_without_torch():
    script = f"""
import sys, qase_trainer
print(qase_trainer.train({str(CATALOGUE.with_name("pets.ttl"))!r}).report.notes[0][:19], "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "There is too little False\n"


@pytest.mark.parametrize(
    "pattern",
    [
        "?s a :Service . ?t a :Team BIND({}(?s, :ownedBy, ?t){} AS ?p)",
        "VALUES ?s {{ :Tax_API :No UNDEF 7 }} VALUES ?t {{ :Tax_Team 'x' }} BIND({}(?s, :ownedBy, ?t){} AS ?p)",
        "?s :ownedBy :Tax_Team {{ ?t a :Team BIND({}(?s, :ownedBy, ?t){} AS ?p) }}",
        "?s a :Team OPTIONAL {{ ?s rdfs:label ?t BIND({}(?s, rdfs:label, ?t){} AS ?p) }}",
        "?s a :Team BIND({}(?s, :unknown, :Tax_Team){} AS ?p)",
    ],
)
def test_a_bind_that_is_scored_in_batches_gives_what_single_calls_give(graph, model_file, pattern):
    with Engine(graph, model_file).register_rdflib():
        batched, single = (
            {
                (s, t): -1 if p is None else float(p)
                for s, t, p in graph.query(f"SELECT ?s ?t ?p {{ {pattern.format(*call)} }}")
            }
            for call in (("qase:score", ""), ("COALESCE(qase:score", ")"))
        )
    assert batched
    assert batched == pytest.approx(single, rel=1e-4, abs=1e-18)


def test_rdflib_gives_the_engines_rows_and_can_be_put_back(graph, model_file, engine):
    other, own = rdflib.Graph().parse(CATALOGUE), Engine(graph, model_file)
    declared = "PREFIX qase: <urn:qase:> " + SCORED
    expected = [(C.Ledger_Team, engine.score(C.Ledger_Worker, C.ownedBy, C.Ledger_Team))]
    with own.register_rdflib():
        prepared = prepareQuery(BLOCK, initNs={"": C, "qase": "urn:qase:"})
        for result in (
            graph.query(SCORED),
            *(graph.query(query, initBindings={"s": C.Ledger_Worker}) for query in (BLOCK, prepared)),
        ):
            assert [(row.t, float(row.p)) for row in result] == expected
        assert sorted(graph.query(BLOCK)) == sorted(engine.query(BLOCK))
        assert list(graph.query("SELECT ?t { :Ledger_Worker :ownedBy ?t }")) == []
        assert list(other.query(declared)) == []
    assert list(graph.query(declared)) == []


def test_an_engine_made_from_a_file_serves_any_graph(graph, engine):
    engine.register_rdflib()
    try:
        assert [row.t for row in graph.query(SCORED)] == [C.Ledger_Team]
    finally:
        engine.unregister_rdflib()


def test_changes_to_the_graph_are_followed(graph, model_file):
    engine, link = Engine(graph, model_file), (C.Ledger_Worker, C.ownedBy, C.Ledger_Team)
    with engine.register_rdflib():
        graph.add(link)
        assert [float(row.p) for row in graph.query(SCORED)] == [1]
        graph.remove(link)
        assert 0.5 < engine.score(*link) < 1


def test_an_edited_graph_works_with_the_old_model(graph, model_file):
    graph.remove((C.Ledger_Importer, None, None))
    for predicate, value in {
        rdflib.RDF.type: C.Service,
        C.calls: C.Chat_API,
        C.storesIn: C.Chat_Database,
        C.partOf: C.Messaging,
    }.items():
        graph.add((C.Aaa, predicate, value))
    engine = Engine(graph, model_file)
    for method in ("cqd-a", "qase"):
        assert (
            next(iter(engine.query("SELECT ?t { :Aaa :ownedBy ?t }", min_score="auto", method=method))).t == C.Chat_Team
        )
    assert not any("Ledger_Importer" in each.subject + each.object for each in engine.suggest(min_score=0))


def test_terms_are_rdflibs_own_and_a_dataset_keeps_its_graphs():
    dataset, blank = rdflib.Dataset(), rdflib.BNode()
    values = [rdflib.Literal("a\tb\n"), rdflib.Literal("x", lang="en"), rdflib.Literal(3), blank, C.a]
    for value in values:
        dataset.graph(C.g).add((C.s, C.p, value))
    result = Engine(dataset).query("SELECT ?o { ?s ?p ?o GRAPH ?g { ?s ?p ?o } }")
    assert {row.o for row in result} == set(values)
    assert "without a model" in result.notes[0]


def test_a_model_follows_its_graph_down_to_nothing_and_back(graph, model_file):
    engine, triples = Engine(graph, model_file), list(graph)
    graph.remove((None, None, None))
    assert list(engine.suggest(min_score=0)) == []
    graph.add((C.a, C.ownedBy, C.b))
    graph.add((C.a, C.other, C.b))
    assert len(engine.query("SELECT * { :a :ownedBy ?t }", method="qase")) == 1
    graph.remove((C.a, None, None))
    graph.addN((*triple, graph) for triple in triples)
    assert engine.score(C.Ledger_Worker, C.ownedBy, C.Ledger_Team) > 0.5


def test_nothing_is_answered_from_outdated_data_after_a_refresh_failed(tmp_path):
    (path := tmp_path / "a.ttl").write_text("<a:a> <a:b> <a:c> .")
    engine = Engine([graph := rdflib.Graph(), path])
    graph.add((C.a, C.b, C.c))
    path.write_text("<a:a> <a:b> .")
    for call in (engine.refresh, lambda: engine.query("ASK {}"), lambda: engine.query("ASK {}")):
        with pytest.raises(QaseError, match="line 1"):
            call()
    path.write_text("")
    assert [tuple(row) for row in engine.query("SELECT ?s ?p ?o { ?s ?p ?o }", mode="exact")] == [(C.a, C.b, C.c)]


def test_a_removal_from_one_graph_of_a_dataset_is_noticed():
    dataset = rdflib.Dataset()
    for name in (C.g, C.h):
        dataset.graph(name).add((C.s, C.p, C.o))
    engine, query = Engine(dataset), "SELECT ?g { GRAPH ?g { ?s ?p ?o } }"
    dataset.graph(C.g).remove((C.s, C.p, C.o))
    assert [row.g for row in engine.query(query)] == [C.h]
    dataset.remove_graph(C.h)
    assert list(engine.query(query)) == []


@pytest.mark.parametrize(
    ("text", "datatype"),
    [
        ("12", "int"),
        ("01", "integer"),
        ("1.50", "decimal"),
        ("1.5e0", "double"),
        ("1", "boolean"),
        ("a\t\x1b", "string"),
    ],
)
def test_a_stored_literal_scores_1_however_it_is_spelled(text, datatype):
    literal, graph = rdflib.Literal(text, datatype=rdflib.XSD[datatype], normalize=False), rdflib.Graph()
    engine = Engine(graph.add((C.s, C.p, literal)).add((C.s, C.q, C.o)))
    assert [engine.score(*link, literal) for link in ((C.s, C.p), (C.s, C.q), (C.o, C.p))] == [1, 0, 0]
    assert engine.score(C.s, C.p, rdflib.Literal(7)) == 0


def test_a_replaced_graph_is_freed_at_once(graph, model_file):
    engine = Engine(graph, model_file)
    gc.disable()
    try:
        with engine.register_rdflib():
            graph.add((C.Dublin, C.near, C.Dublin))
            assert len(engine.query("SELECT * { :Ledger_Worker :ownedBy ?t }", explain=True)) == 1
            old = weakref.ref(engine.model)
            graph.add((C.Ledger_Worker, C.ownedBy, C.Ledger_Team))
            assert engine.model is not old()
            assert old() is None
    finally:
        gc.enable()


def test_a_model_with_any_byte_changed_is_refused(small, model_file, tmp_path):
    for path, step in ((small[2], 1), (model_file, 40_009)):
        data = path.read_bytes()
        for place in range(0, len(data), step):
            (tmp_path / "changed").write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
            with pytest.raises(QaseError):
                Model.load(tmp_path / "changed")


@pytest.mark.parametrize("triple", ["<a:first> <a:link> <a:second> .", '<z:last> <z:name> "Something else" .'])
def test_an_unrelated_triple_barely_moves_a_score(engine, model_file, triple):
    changed = Engine([CATALOGUE, store_of(triple)], model_file)
    for one, other in ((engine, changed), (changed, engine)):
        for each in one.suggest(min_score=0.02):
            assert other.score(each.subject, each.predicate, each.object) == pytest.approx(each.score, abs=0.02)
