import subprocess
import sys

import pytest
import rdflib
from rdflib.plugins.sparql import prepareQuery

from qase_sparql import Engine
from tests.conftest import CATALOGUE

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
