"""After any inserts and deletes, the graph, the rows and the scores are those of a fresh start."""

import contextlib
import copy
import pickle
import random

import numpy as np
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from qase_sparql import Engine
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.planning.options import Options
from qase_sparql.graph.editing import edited
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.model import Model
from qase_sparql.store.base import TSV
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.updating.change import TripleChange
from tests.conftest import CATALOGUE
from tests.handmade import PREFIX, SCHEMA_PREFIXES, store_of
from tests.running import Server, wait_until

ENTITIES = [":a", ":b", ":c", ":d"]
PLAIN = st.tuples(
    st.sampled_from([*ENTITIES, "_:x"]),
    st.sampled_from([":p", ":q", ":r", "a"]),
    st.sampled_from([*ENTITIES, "_:x", "5", '"text"', "<<( :a :p :b )>>"]),
).map(" ".join)
AXIOMS = st.sampled_from(
    [
        ":p a owl:TransitiveProperty",
        ":p rdfs:subPropertyOf :q",
        ":q rdfs:domain :d",
        ":r rdfs:range :c",
        ":a owl:sameAs :b",
        ":c rdfs:subClassOf :d",
        ":a skos:broader :b",
    ]
)
QUERIES = [
    "SELECT * { ?s :q ?o }",
    "SELECT * { ?s :p ?m . ?m :r ?o }",
    "SELECT * { ?s a ?c ; :r ?o }",
    "SELECT * { ?s a :d }",
    "SELECT * { :a :p ?o }",
    "SELECT * { ?s skos:narrower ?o FILTER NOT EXISTS { ?s :r ?x } }",
]


def stored(triples):
    return EmbeddedStore(store_of(SCHEMA_PREFIXES + "".join(f"{each} . " for each in triples)), {"": "http://e.org/"})


def change_between(old, new):
    return TripleChange.of(set(old.quads) - set(new.quads), set(new.quads) - set(old.quads))


def spelled(graph):
    return sorted((graph.terms[s], graph.predicates[p], graph.terms[o]) for s, p, o in [*graph.links, *graph.values])


@settings(max_examples=300)
@given(st.sets(PLAIN), st.sets(PLAIN, max_size=4), st.sets(PLAIN, max_size=3))
def test_an_edited_graph_is_as_if_read_afresh(before, flipped, unchanged):
    old, new = stored(before), stored(before ^ flipped)
    change = change_between(old, new)
    triples = {each: each in spelled(read_graph(new)) for each in spelled(read_graph(stored(unchanged)))}
    triples |= dict.fromkeys(change.removed, False) | dict.fromkeys(change.added, True)
    found, expected = edited(read_graph(old), triples), read_graph(new)
    for name in ("terms", "named_count", "entity_count", "predicates", "link_predicate_count", "links", "values"):
        assert np.array_equal(getattr(found, name), getattr(expected, name)), name


def certain_rows(answerer, query):
    return sorted(answerer.answer(answerer.plan(query), Options("certain"), TSV).body.splitlines())


@settings(max_examples=200)
@given(
    st.sets(PLAIN, max_size=10),
    st.sets(AXIOMS, max_size=2),
    st.lists(PLAIN | PLAIN | AXIOMS, min_size=1, max_size=3),
    st.sampled_from(QUERIES),
)
def test_a_query_that_does_not_wait_for_other_writers_has_the_right_entailed_rows(plain, axioms, flips, query):
    def started(store):
        return LiveState(store, graph := read_graph(store), Model.absent(graph, ""), {})

    triples, options = plain | axioms, Options("certain")
    live = started(store := stored(triples))
    with live.activity.request(), live.activity.request():  # so the updates are a flood from someone else
        for triple in flips:
            old, store = store, stored(triples := triples ^ {triple})
            live.note_update(store, change_between(old, store))
        for _ in range(50):
            live.activity.note_update()
    answerer = live.answerer_for(live.latest.plan(query), options)
    assert certain_rows(answerer, query) == certain_rows(started(store).answerer, query)


@pytest.mark.parametrize(
    ("requests", "updates", "waits_for"), [(1, 1, ":a :c"), (1, 60, ":a :c"), (2, 1, ":a"), (2, 60, "")]
)
@pytest.mark.parametrize("entity", [":a", ":c"])
def test_the_busier_it_is_the_less_a_query_waits(requests, updates, waits_for, entity):
    live = LiveState(old := stored([":a :p :b", ":c :p :d"]), graph := read_graph(old), Model.absent(graph, ""), {})
    new = stored([":a :p :b", ":c :p :d", ":a :p :a"])
    with contextlib.ExitStack() as stack:
        for _ in range(requests):
            stack.enter_context(live.activity.request())
        for _ in range(updates):
            live.note_update(new, change_between(old, new))
    live.answerer_for(live.latest.plan(f"SELECT * {{ {entity} :p ?o }}"), Options())
    assert live.is_behind == (entity not in waits_for)


def random_edits(graph, dice, count):
    """Each is a triple, and whether it is added: a link deleted, a link copied, or a new service with a label."""
    links = sorted(each for each in graph if isinstance(each[2], rdflib.URIRef))
    for number in range(count):
        subject, predicate, value = link = dice.choice(links)
        if number % 3 == 0:
            yield link, False
        elif number % 3 == 1:
            yield (subject, predicate, dice.choice(sorted(set(graph.objects(None, predicate))))), True
        else:
            yield (subject + f"_{number}", rdflib.RDFS.label, rdflib.Literal(f"Tax Copy {number}")), True
            yield (subject + f"_{number}", predicate, value), True


def assert_close(found, expected):
    assert len(expected) > 100
    assert max(abs(found.get(link, 0) - expected.get(link, 0)) for link in found.keys() | expected.keys()) <= 0.02


def test_a_server_ends_up_as_a_fresh_start(coneless_file, tmp_path):
    graph, store = rdflib.Graph().parse(CATALOGUE), ["--store", tmp_path / "store", "--model", coneless_file]
    arms = (f"{{ ?s {each.n3()} ?o BIND({each.n3()} AS ?p) }}" for each in set(graph.predicates()))
    query = f"SELECT ?s ?p ?o {{ {' UNION '.join(arms)} }}"

    def answers(server):
        rows = server.rows(query, min_score=0.01, top_k=100_000)
        return {row[:3] + row[4:]: float(row[3]) for row in rows}

    with Server(CATALOGUE, *store, "--allow-updates") as server:
        for triple, is_added in random_edits(graph, random.Random(0), 30):
            (graph.add if is_added else graph.remove)(triple)
            text = " ".join(term.n3() for term in triple)
            assert server.update(f"{'INSERT' if is_added else 'DELETE'} DATA {{ {text} }}").is_success
            server.rows(f"SELECT * {{ {triple[0].n3()} :ownedBy ?t }}")
        graph.serialize(tmp_path / "final.ttl")
        with Server(tmp_path / "final.ttl", "--model", coneless_file) as fresh:
            expected = answers(fresh)
        assert {row for row in answers(server) if row[3] != "cqd-a"} == {row for row in expected if row[3] != "cqd-a"}
        wait_until(lambda: answers(server).keys() == expected.keys())
        assert_close(answers(server), expected)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.usefixtures("two_threads")
def test_around_a_change_an_engine_scores_as_a_fresh_one_at_once(model_file, seed, monkeypatch):
    graph = rdflib.Graph().parse(CATALOGUE)
    engine = Engine(graph, model_file)
    monkeypatch.setattr(engine, "refresh", pytest.fail)
    for triple, is_added in list(random_edits(graph, random.Random(seed), 3)):
        (graph.add if is_added else graph.remove)(triple)
        assert (engine.score(*triple) == 1) == is_added
    found, expected = (
        {(link.predicate, link.object): link.score for link in each.suggest(subject=triple[0], min_score=0.001)}
        for each in (engine, Engine(graph, model_file))
    )
    assert expected
    assert max(abs(found.get(link, 0) - expected.get(link, 0)) for link in found.keys() | expected.keys()) <= 0.02


def test_an_engine_follows_removal_by_pattern_and_other_spellings():
    name = rdflib.Namespace("http://e.org/")
    graph = rdflib.Graph().parse(data=PREFIX + ":a :p :b, :c ; :n 5 .")
    engine, padded = Engine(graph), rdflib.Literal("05", datatype=rdflib.XSD.integer, normalize=False)
    edits = [
        (lambda: graph.add((name.a, name.n, padded)), 3),
        (lambda: graph.remove((name.a, name.n, padded)), 3),
        (lambda: graph.set((name.a, name.p, name.d)), 2),
        (lambda: graph.add((name.a, name.p, rdflib.URIRef("a:%"))), 3),
        (lambda: graph.update("DELETE WHERE { ?s ?p ?o }"), 0),
    ]
    for edit, count in edits:
        edit()
        assert len(engine.query("SELECT * { ?s ?p ?o }")) == count
    assert engine.score(name.a, name.p, name.d) == 0
    graph.add((name.a, name.p, name.b))
    for duplicate in (copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
        assert (len(duplicate.remove((None, None, None))), len(graph)) == (0, 1)
