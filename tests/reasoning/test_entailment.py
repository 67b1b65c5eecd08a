"""Entailed links against an independent reasoner, their proofs, and graphs whose closure would not fit in memory."""

import random
import tracemalloc
from collections import Counter

import pytest
import rdflib
from rdflib import OWL, RDF, RDFS, SKOS

from qase_sparql import Engine
from qase_sparql.cli.wiring import without_model
from qase_sparql.engine.curation.suggest import EntailedLinks
from qase_sparql.engine.search import search
from qase_sparql.reasoning import entailment, fixpoint
from qase_sparql.store.sources import load
from tests.handmade import BASE, SCHEMA_PREFIXES, rows, store_of
from tests.reasoning.reference import comparable, entailed_by_owlrl, entailed_rows

EX = rdflib.Namespace(BASE)
SKOS_LINKS = [SKOS.broader, SKOS.narrower, SKOS.related, SKOS.exactMatch, SKOS.broadMatch, SKOS.topConceptOf]


def random_graph(seed):
    dice, graph = random.Random(seed), rdflib.Graph()
    things, classes, properties = (
        [EX[f"{name}{n}"] for n in range(size)] for name, size in (("e", 9), ("C", 6), ("p", 6))
    )

    def add(most, *choices):
        for _ in range(dice.randint(0, most)):
            graph.add(tuple(map(dice.choice, choices)))

    add(14, things, properties, things)
    add(4, things, SKOS_LINKS, things)
    add(6, things, [RDF.type], classes)
    add(2, things, [OWL.sameAs], things)
    add(5, classes, [RDFS.subClassOf] * 4 + [OWL.equivalentClass, OWL.sameAs], classes)
    add(
        4, properties, [RDFS.subPropertyOf] * 3 + [OWL.inverseOf] * 2 + [OWL.equivalentProperty, OWL.sameAs], properties
    )
    add(2, properties, [RDF.type], [OWL.TransitiveProperty, OWL.SymmetricProperty])
    add(1, properties, [RDFS.subPropertyOf], [SKOS.broader, SKOS.related, OWL.sameAs])
    for _ in range(dice.randint(0, 2)):
        steps = rdflib.collection.Collection(graph, rdflib.BNode(), dice.choices(properties, k=dice.randint(2, 3)))
        graph.add((dice.choice(properties), OWL.propertyChainAxiom, steps.uri))
    return graph


@pytest.mark.parametrize("seed", range(40))
def test_entailed_rows_are_those_of_owlrl(seed, monkeypatch):
    if seed % 2:  # as if the closure were too large to hold
        monkeypatch.setattr(entailment.Entailment, "all_links", lambda *_: None)
    graph = random_graph(seed)
    expected = entailed_by_owlrl(graph)
    predicates = {triple[1] for triple in [*expected, *graph]} | {SKOS.narrowerTransitive, OWL.equivalentClass}
    found = list(entailed_rows(Engine(graph), predicates))
    assert len(found) == len(set(found))
    assert comparable(found, graph) == expected


@pytest.mark.parametrize("seed", range(20))
def test_a_proof_cites_stored_triples_that_suffice(seed):
    graph = random_graph(seed)
    state = without_model(load(graph))
    links = EntailedLinks(state, [None] * 3).links.tolist()
    is_axiom = {triple: triple[0].startswith(EX.p) or isinstance(triple[0], rdflib.BNode) for triple in graph}
    for subject, predicate, value in random.Random(seed).sample(links, min(len(links), 12)):
        proof = state.explainer.citer.proof(subject, predicate, value)
        cited = {tuple(rdflib.URIRef(term[1:-1]) for term in triple) for triple in proof.triples}
        assert cited <= set(graph)
        few = rdflib.Graph()
        few += (triple for triple in graph if is_axiom[triple] or triple in cited)
        terms = state.graph.terms[subject], state.entailment.predicates[predicate], state.graph.terms[value]
        assert "and so on" in proof.text or Engine(few).score(*terms) == 1, proof.text


@pytest.mark.parametrize("seed", range(10))
def test_one_hop_gives_the_rows_that_the_search_does(seed):
    graph = random_graph(seed)
    engine = Engine(graph)
    for subject, predicate, value in (triple for triple in graph if rdflib.BNode not in map(type, triple)):
        for pattern in (f"<{subject}> <{predicate}> ?x", f"?x <{predicate}> <{value}>"):
            query = f"SELECT ?x {{ {pattern} }}"
            assert rows(engine, query) == [row[:3] for row in rows(engine, query, explain=True)]


PATTERNS = [
    "?x {p} ?y . ?y {q} ?z",
    "?x {p} ?y . ?y {q} ?x",
    "?x {p} ?x",
    "{e} {p}/^{q} ?x . ?x a ?y",
    "{{ ?x {p} {e} }} UNION {{ ?x {q} ?y }}",
    "?x {p} ?y FILTER NOT EXISTS {{ ?y {q} ?z }}",
    "?x a ?z MINUS {{ ?x {p} {e} }}",
    "VALUES ?y {{ {e} }} ?x {p} ?y ; {q} ?z FILTER(?x != ?z)",
]


@pytest.mark.parametrize("seed", range(20))
def test_a_query_gets_the_rows_that_it_has_on_the_closed_graph(seed, monkeypatch):
    graph, dice = random_graph(seed), random.Random(seed)
    predicates = sorted({RDF.type, SKOS.narrowerTransitive, *(EX[f"p{n}"] for n in range(6))})
    closed = rdflib.Graph()
    closed += [*graph, *entailed_rows(Engine(graph), predicates)]
    if seed % 2:
        monkeypatch.setattr(entailment.Entailment, "all_links", lambda *_: None)
        monkeypatch.setattr(search, "_ROWS_FROM_ANCHORS", -20)  # so that it starts from the entailed links
    engine, reference = Engine(graph), Engine(closed)
    for pattern in PATTERNS * 3:
        first, second = (f"<{dice.choice(predicates)}>" for _ in range(2))
        query = f"SELECT ?x ?z {{ {pattern.format(p=first, q=second, e=f':e{dice.randrange(9)}')} }}"
        found, stored = rows(engine, query, mode="certain"), rows(engine, query, mode="exact")
        assert Counter(row[:2] for row in found[: len(stored)]) == Counter(stored)
        new = set(rows(reference, query, mode="exact")).difference(stored)
        assert Counter(found[len(stored) :]) == Counter((*row, 1, "entailed") for row in new), query


def certain(turtle, query, **options):
    return rows(Engine(store_of(SCHEMA_PREFIXES + turtle)), SCHEMA_PREFIXES + query, mode="certain", **options)


def test_explain_gives_the_axiom_and_the_stored_triples():
    ((*_, assumes, why),) = certain(
        ":owns owl:inverseOf :ownedBy . :a :owns :b .", "SELECT * { :b :ownedBy ?x }", explain=True
    )
    assert assumes is None
    assert why == "b ownedBy a is entailed. Stored: a owns b. Axioms: owns owl:inverseOf ownedBy."


DOMAINS = """
    :teaches rdfs:domain :Teacher ; rdfs:range :Course . :salary rdfs:domain :Teacher .
    :Teacher rdfs:subClassOf :Person .
    :ann a :Teacher ; :teaches :logic . :bo :teaches :logic . :cy a :Person ; :salary 5 .
"""


def test_a_domain_that_the_data_obeys_gives_classes_as_owlrl_does():
    graph = rdflib.Graph().parse(data=f"PREFIX : <{BASE}> {SCHEMA_PREFIXES} {DOMAINS}")
    found = set(entailed_rows(Engine(graph), [RDF.type]))
    assert found == entailed_by_owlrl(graph, domains=graph)
    assert (EX.bo, RDF.type, EX.Person) in found
    (why,) = (row[-1] for row in certain(DOMAINS, "SELECT * { ?x a :Teacher FILTER(?x = :cy) }", explain=True))
    assert why.endswith("Stored: cy salary 5. Axioms: salary rdfs:domain Teacher.")


def test_a_domain_that_the_data_breaks_gives_none():
    found = certain(DOMAINS + ":school a :Building ; :teaches :logic .", "SELECT ?x { ?x a :Teacher }")
    assert found == [("ann", 1, "stored"), ("cy", 1, "entailed")]


def test_a_deep_hierarchy_and_a_large_clique_take_little_memory():
    size = 20_000  # each has hundreds of millions of entailed links
    chain = " ".join(f":c{n} rdfs:subClassOf :c{n + 1} . :e{n} owl:sameAs :e{n + 1} ; a :c{n} ." for n in range(size))
    store = store_of(SCHEMA_PREFIXES + chain + " :e0 :knows :e1 . :x a :c5 .")
    tracemalloc.start()
    try:
        engine = Engine(store)
        for pattern, count in [
            (":c0 rdfs:subClassOf ?x", size),
            (f"?x a :c{size}", size + 2),
            (":e7 :knows ?x", size + 1),
            ("?x owl:sameAs :e9", size),
            (f":x a ?x . ?x rdfs:subClassOf :c{size - 2}", size - 7),
        ]:
            assert len(rows(engine, f"SELECT ?x {{ {pattern} }}", mode="certain")) == count
        assert engine.score(f"{BASE}e3", f"{BASE}knows", f"{BASE}e{size}") == 1
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()


def test_rows_that_the_budget_leaves_out_are_noted(monkeypatch):
    monkeypatch.setattr(entailment, "_MOST_HELD", 100)
    chain = " ".join(f":c{n} rdfs:subClassOf :c{n + 1} ." for n in range(40))
    result = Engine(store_of(SCHEMA_PREFIXES + chain)).query("SELECT * { ?a rdfs:subClassOf ?b }", mode="certain")
    assert 40 < len(result) < 40 * 41 / 2
    assert any("some entailed rows are left out" in note for note in result.notes)


def test_a_chain_that_is_too_large_is_noted(monkeypatch):
    monkeypatch.setattr(fixpoint, "_MOST_PAIRS", 10)
    links = " ".join(f":e{n} :p :hub . :hub :q :e{n} ." for n in range(9))
    engine = Engine(store_of(SCHEMA_PREFIXES + links + ":p owl:propertyChainAxiom (:p :q) ."))
    assert any("property chain" in note for note in engine.query(f"SELECT * {{ ?a <{BASE}p> ?b }}").notes)
