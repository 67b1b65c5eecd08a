"""Where entailed rows stand between stored and predicted ones, in each mode and each kind of query."""

import pytest
import rdflib

from qase_sparql import Engine, QaseError
from tests.handmade import BASE, PREFIX, SCHEMA_PREFIXES, engine_with, rows

GRAPH = """
    :Cat rdfs:subClassOf :Pet . :feeds owl:inverseOf :fedBy .
    :rex a :Pet ; :age 9 . :tom a :Cat ; :age 3 . :kit a :Cat ; :age 1 . :fox a :Wild ; :age 2 .
    :ann :feeds :rex . :tom :fedBy :ann . :bo :likes :rex .
"""
GUESSES = {"ann feeds tom": 0.9, "ann feeds kit": 0.8, "ann feeds fox": 0.6, "bo likes tom": 0.7}
FED = "SELECT ?x { :ann :feeds ?x }"
STORED, ENTAILED = [("rex", 1, "stored")], [("tom", 1, "entailed")]
PREDICTED = [("kit", 0.8, "cqd-a"), ("fox", 0.6, "cqd-a")]


@pytest.fixture(scope="module")
def engine():
    return engine_with(SCHEMA_PREFIXES + GRAPH, GUESSES)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, STORED + ENTAILED + PREDICTED),
        ({"mode": "certain"}, STORED + ENTAILED),
        ({"mode": "fallback"}, STORED + ENTAILED),
        ({"mode": "predicted"}, PREDICTED),
        ({"mode": "exact"}, [("rex",)]),
        ({"top_k": 1}, STORED + ENTAILED + PREDICTED[:1]),
        ({"top_k": 0}, STORED + ENTAILED),
        ({"min_score": 1}, STORED + ENTAILED),
    ],
)
def test_each_mode(engine, options, expected):
    assert rows(engine, FED, **options) == expected


def test_fallback_predicts_nothing_beside_an_entailed_row(engine):
    assert rows(engine, "SELECT ?x { :ann :feeds ?x . ?x a :Cat }", mode="fallback") == ENTAILED


@pytest.mark.parametrize("order", ["", "ORDER BY ?x", "ORDER BY ?qase_score ?x"])
def test_pages_fit_together(engine, order):
    whole = rows(engine, f"{FED} {order}")
    assert [row for start in range(5) for row in rows(engine, f"{FED} {order} LIMIT 1 OFFSET {start}")] == whole
    expected = {"": "rex tom kit fox", "ORDER BY ?x": "rex tom fox kit"}.get(order, "fox kit rex tom")
    assert [row[0] for row in whole] == expected.split()


def test_a_filter_on_the_source_never_turns_an_entailed_row_into_a_guess(engine):
    query = 'SELECT ?who {{ ?who :feeds ?x . ?x a :Cat FILTER(?qase_source {} "entailed") }}'
    assert rows(engine, query.format("=")) == [("ann", 1, "entailed")]
    assert rows(engine, query.format("!=")) == []


def test_a_prediction_builds_on_an_entailed_link(engine):
    *_, (name, score, _, assumes, why) = rows(engine, "SELECT ?x { :bo :likes ?x . ?x a :Pet }", explain=True)
    assert (name, score) == ("tom", 0.7)
    assert assumes == f"<{BASE}bo> <{BASE}likes> <{BASE}tom> ."
    assert "tom rdf:type Pet is entailed. Stored: tom rdf:type Cat; Cat rdfs:subClassOf Pet." in why


def test_an_entailed_match_of_a_negation_rules_out_new_rows_but_no_stored_one(engine):
    query = "SELECT ?x {{ {} FILTER NOT EXISTS {{ :ann :feeds ?x }} }}"
    assert rows(engine, query.format("?x a :Pet")) == [("kit", 1, "entailed")]
    assert [row[0] for row in sorted(rows(engine, query.format("?x a :Cat")))] == ["kit", "tom"]
    assert rows(engine, query.format(":bo :likes ?x")) == []


def test_what_is_not_searched_still_applies(engine):
    found = rows(engine, "SELECT ?x ?age { ?x a :Pet ; :age ?age FILTER(?age > 2) }", mode="certain")
    assert found == [("rex", 9, 1, "stored"), ("tom", 3, 1, "entailed")]


def test_an_entailed_link_scores_1_and_is_not_suggested(engine):
    assert engine.score(f"{BASE}ann", f"{BASE}feeds", f"{BASE}tom") == 1
    assert [link.score for link in engine.suggest()] == [0.8, 0.7, 0.6]
    assert engine.model.report.overall.predicted == 3


def test_an_aggregate_counts_entailed_rows_only_if_it_opts_in(engine):
    assert rows(engine, "SELECT (COUNT(*) AS ?n) { :ann :feeds ?x }", mode="certain") == [(1,)]
    query = "SELECT (COUNT(*) AS ?n) {{ SERVICE qase:predict {{ :ann :feeds ?x . {} }} }}"
    assert rows(engine, query.format(""), mode="certain") == [(2,)]
    assert rows(engine, query.format('qase:options qase:mode "certain"')) == [(2,)]
    assert rows(engine, query.format('qase:options qase:mode "predicted"')) == [(2,)]
    assert rows(engine, query.format("")) == [(4,)]


@pytest.mark.parametrize(
    "pattern",
    ['SERVICE qase:predict { ?s :feeds ?o . qase:options qase:mode "hybrid" }', "BIND(qase:score(:a, :b, :c) AS ?p)"],
)
def test_mode_certain_refuses_a_guess(engine, pattern):
    with pytest.raises(QaseError, match="mode=certain"):
        rows(engine, f"SELECT * {{ {pattern} }}", mode="certain")


def test_entailed_rows_follow_changes_to_triples_and_to_axioms():
    graph, names = rdflib.Graph().parse(data=PREFIX + SCHEMA_PREFIXES + GRAPH), rdflib.Namespace(BASE)
    engine = Engine(graph)

    def pets():
        return sorted(row[0] for row in rows(engine, "SELECT ?x { ?x a :Pet }"))

    assert pets() == ["kit", "rex", "tom"]
    graph.remove((names.kit, rdflib.RDF.type, None))
    graph.add((names.Wild, rdflib.OWL.equivalentClass, names.Cat))
    assert pets() == ["fox", "rex", "tom"]
    graph.remove((names.Cat, rdflib.RDFS.subClassOf, None))
    assert pets() == ["rex"]
