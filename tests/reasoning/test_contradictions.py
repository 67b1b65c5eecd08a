"""Each kind of contradiction is listed with the triples that clash, and what only looks like one is not."""

import random

import pytest

from qase_sparql import Engine
from tests.handmade import BASE, SCHEMA_PREFIXES, store_of

MIRRORED = " ".join(f":p{n} :wrote :b{n} . :b{n} :by :p{n} ." for n in range(30))
CLASH = {
    "an individual in disjoint classes": (
        ":Cat rdfs:subClassOf :Pet . :Pet owl:disjointWith :Car . :kit a :Cat . :tom a :Cat, :Car .",
        ["tom rdf:type Car", "tom rdf:type Cat", "Cat rdfs:subClassOf Pet"],
    ),
    "a class below disjoint ones, and not all below that": (
        "[] a owl:AllDisjointClasses ; owl:members (:A :B :C) . :X rdfs:subClassOf :A, :C . "
        ":Y rdfs:subClassOf :X . :y a :Y .",
        ["X rdfs:subClassOf A", "X rdfs:subClassOf C"],
    ),
    "a class below one that it is disjoint with": (
        ":A owl:disjointWith :B ; rdfs:subClassOf :B .",
        ["A rdfs:subClassOf B"],
    ),
    "a second value": (
        ":mother a owl:FunctionalProperty ; owl:inverseOf :motherOf . :a :mother :m . :n :motherOf :a .",
        ["a mother m", "n motherOf a"],
    ),
    "a second literal": (
        ":born a owl:FunctionalProperty . :a :born 1970, 1971 . :b :born 1970 .",
        ["a born 1970", "a born 1971"],
    ),
    "a shared key": (':id a owl:InverseFunctionalProperty . :a :id "7" . :b :id "7" .', ["a id “7”", "b id “7”"]),
    "the same and different": (":a owl:sameAs :b . :b owl:sameAs :c ; owl:differentFrom :a .", ["a owl:sameAs b"]),
    "a cycle of classes": (
        ":A rdfs:subClassOf :Top, :C . :B rdfs:subClassOf :A . :C rdfs:subClassOf :B .",
        ["A rdfs:subClassOf C; C rdfs:subClassOf B; B rdfs:subClassOf A"],
    ),
    "a cycle through narrower": (":a skos:broader :b ; skos:narrower :b .", ["a skos:broader b", "a skos:narrower b"]),
    "a concept above itself": (":a skos:broader :a .", ["a skos:broader a"]),
    "a cycle of parts": (":in a owl:TransitiveProperty . :a :in :b . :b :in :a .", ["a in b", "b in a"]),
    "related along a hierarchy": (
        ":a skos:broader :b ; skos:related :c . :c skos:narrower :b ; skos:related :a .",
        ["a skos:related c", "a skos:broader b", "c skos:narrower b"],
    ),
    "a deprecated value": (":old owl:deprecated true . :a :uses :old .", ["a uses old", "old owl:deprecated true"]),
    "a deprecated value of a restriction": (
        ":old a owl:DeprecatedClass . :A rdfs:subClassOf [ owl:onProperty :uses ; owl:someValuesFrom :old ] .",
        ["A uses some old"],
    ),
    "a missing mirror": (MIRRORED + ":p1 :wrote :b2 .", ["b2 by p1 is not stored", "p1 wrote b2"]),
}
NO_CLASH = [
    ":A owl:equivalentClass :B ; rdfs:subClassOf :B, :A .",
    ":mother a owl:FunctionalProperty . :a :mother :m, :n . :m owl:sameAs :n .",
    ":like a owl:TransitiveProperty, owl:SymmetricProperty . :a :like :b . :b :like :a .",
    ":a skos:broader :c ; skos:related :b . :b skos:broader :c .",
    ":old owl:deprecated true . :new :replaces :old . :older owl:deprecated true ; :uses :old .",
    ":Live owl:disjointWith owl:DeprecatedClass . :A rdfs:subClassOf :Live .",
    MIRRORED + " ".join(f":p{n} :wrote :c{n} ." for n in range(9)),
    "",
]


def audit(turtle):
    return list(Engine(store_of(SCHEMA_PREFIXES + turtle)).audit())


@pytest.mark.parametrize(("turtle", "cited"), CLASH.values(), ids=CLASH)
def test_a_contradiction_is_listed_once_with_its_triples(turtle, cited):
    (line,) = audit(turtle)
    assert (line.kind, line.score) == ("contradiction", 0)
    assert all(triple in line.reason for triple in cited), line.reason


@pytest.mark.parametrize("turtle", NO_CLASH)
def test_what_is_allowed_is_not_listed(turtle):
    assert audit(turtle) == []


@pytest.mark.parametrize("seed", range(10))
def test_each_link_that_closes_a_cycle_is_cited(seed):
    dice, parents = random.Random(seed), {}
    parents = {node: dice.randrange(node // 2, node) for node in range(1, 200)}
    planted = set()
    for lower in dice.sample(range(50, 200), 4):
        planted.add((parents[parents[parents[lower]]], lower))
    links = " ".join(f":c{lower} skos:broader :c{upper} ." for lower, upper in [*parents.items(), *planted])
    lines = audit(links)
    assert {(f"<{BASE}c{lower}>", f"<{BASE}c{upper}>") for lower, upper in planted} <= {
        (line.subject, line.object) for line in lines
    }
