"""SPARQL 1.2, as far as the store has it."""

import pyoxigraph as ox
import pytest

from tests.conftest import CATALOGUE
from tests.engine.test_suites import answerer_with_guesses, check
from tests.handmade import PREFIX, engine_with, rows, store_of
from tests.running import mock_server, run

DATA = """
    :a :p :b ~ :r {| :q 5 ; :w "x"@en--ltr ; :by :c |} , :c {| :q 7 |} . :b :p :c . :c :p :d .
    << :a :p :d >> :q 9 . :x :y <<( :a :p <<( :z :p 05 )>> )>> .
"""
QUERIES = [
    "VERSION '1.2' SELECT * { << ?s ?p ?o >> :q ?v }",
    "SELECT ?s ?o { << ?s :p ?o ~ ?r >> . ?s :p ?o }",
    "SELECT * { << ?s :p ?o ~ >> :q ?v . ?s :p ?x }",
    "SELECT * { ?s :p ?o{|:q ?v|} }",
    "SELECT * { ?s :p ?o ~ :r {| :by/:p ?x |} {| :q ?v |} ~ [] ; :p ?y , [] ~ }",
    "SELECT * { :r ?p <<( ?s :p ?o )>> . ?o :p ?z }",
    "SELECT * { :x :y <<( [] ?p <<( ?s ?q 5 )>> )>> }",
    "SELECT ?v { VALUES ?t { <<( :a :p :b )>> <<( :a a 'x'@en )>> } [] ?reifies ?t ; :q ?v }",
    "SELECT ?t { ?s :p ?o BIND(<<( ?s :p ?o )>> AS ?t) FILTER(?t != TRIPLE(:b, :p, :c)) }",
    "SELECT (SUBJECT(?t) AS ?s) (PREDICATE(?t) AS ?p) (OBJECT(?t) AS ?o) { [] ?q ?t FILTER isTRIPLE(?t) }",
    "SELECT (LANGDIR(?w) AS ?d) { :r :w ?w FILTER(hasLANG(?w) && hasLANGDIR(?w)) }",
    "SELECT ?w { :r :w ?w FILTER(?w = STRLANGDIR('x', 'en', 'ltr')) }",
    "SELECT ?r { ?r :w 'x'@en--ltr FILTER(!!EXISTS { ?r :by ?c }) }",
    "SELECT * { ?s :p ?o MINUS { ?s :p ?o {| :q 5 |} } FILTER NOT EXISTS { << ?o :p ?s >> } }",
    "CONSTRUCT { ?s :p ?o ~ :n {| :seen true |} } { ?s :p ?o }",
    "ASK { << << :a :p :b >> :q 5 >> :q ( << :a :p :b >> <<( :a :p :b )>> ) }",
]


def test_exact_and_stored_rows_are_those_of_the_bare_store(scratch):
    store = store_of(DATA)
    answerer = answerer_with_guesses(store, 20)
    assert scratch.update(f"VERSION '1.2' DROP ALL ; INSERT DATA {{ {DATA} }}").status_code == 204
    predicted = [check(answerer, store, PREFIX + query) for query in QUERIES]
    assert None not in predicted
    assert sum(map(bool, predicted)) >= 3
    for query in filter(lambda text: "SELECT" in text, QUERIES):
        served = ox.parse_query_results(scratch.ask(query, "/sparql/exact").content, ox.QueryResultsFormat.JSON)
        bare = store.query(PREFIX + query)
        found = (sorted([str(row[name]) for name in bare.variables] for row in each) for each in (served, bare))
        assert next(found) == next(found), query


def test_a_link_beside_an_annotation_is_predicted():
    engine = engine_with(DATA, {"b p d": 0.8, "a p d": 0.6})
    assert rows(engine, "SELECT ?z { :a :p ?o {| :q 5 |} . ?o :p ?z }") == [("c", 1, "stored"), ("d", 0.8, "cqd-a")]
    assert rows(engine, "SELECT ?o { :a :p ?o {| :q 9 |} }") == [("d", 0.6, "cqd-a")]
    assert rows(engine, "SELECT ?o { << :a :p ?o >> :q 9 }") == [("d", 1, "stored")]


def test_a_reifier_is_deleted_only_by_its_name(scratch):
    scratch.update("DROP ALL ; INSERT DATA { :a :p :b ~ :r {| :q :c |} }")
    for unnamed in (
        ":a :p :b {| :q :c |}",
        "<< :a :p :b >> :q :c",
        ":a :p :b ~",
        ":a :p :b ~ :r {| :q :c |} {| :q :c |}",
    ):
        for form in ("DATA", "WHERE"):
            assert "cannot hold a blank node" in scratch.update(f"DELETE {form} {{ {unnamed} }}").text
    assert scratch.update("DELETE WHERE { :a :p ?o ~ ?r {| :q ?c |} }").status_code == 204
    assert scratch.quads() == []


@pytest.mark.parametrize(
    ("start", "middle", "end"),
    [
        ("<<( :a :p ", ":b", " )>>"),
        ("<< :a :p ", ":b", " >>"),
        (":b {| :p ", ":b", " |}"),
        ("", ":b FILTER(!true)", ""),
    ],
)
def test_the_guards_hold(scratch, start, middle, end):
    def nested(depth):
        return f"ASK {{ :s :p {start * depth}{middle.replace('!', '!' * depth)}{end * depth} }}"

    assert scratch.ask(nested(10), "/sparql/exact").json()["boolean"] is False
    for depth in (201, 50_000):
        reply = scratch.ask(nested(depth), "/sparql/exact")
        assert (reply.status_code, "nested deeper than the limit" in reply.text) == (400, True)
    with mock_server(lambda *_: (200, {}, b"")) as (url, requests):
        assert "is refused" in scratch.ask(f"{nested(2)[:-1]} SERVICE <{url}> {{ << ?s ?p ?o >> }} }}").text
    assert requests == []


def test_suggestions_as_reified_triples_assert_nothing(model_file):
    written = run("suggest", CATALOGUE, "--model", model_file, "--subject", ":Ledger_Worker", "--format", "reified")
    (store := ox.Store()).load(written.stdout, ox.RdfFormat.TURTLE)
    names = {"": "http://example.org/catalogue/", "qase": "urn:qase:"}
    assert store.query("ASK { << :Ledger_Worker :ownedBy :Ledger_Team >> qase:score ?p ; qase:why ?w }", prefixes=names)
    assert not store.query("ASK { :Ledger_Worker ?p ?o }", prefixes=names)
