"""Rules, text and the graph's own constraints, against naive references and small graphs."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qase_sparql.graph.adjacency import Adjacency, both_ways
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.evidence.sources.path_rules.paths import walk
from qase_sparql.models.scoring.constraints import Constraints
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.store.sources import load
from tests.handmade import BASE, store_of

NODES, BODIES = st.integers(0, 6), st.lists(st.integers(0, 3), min_size=1, max_size=3)


@given(
    st.sets(st.tuples(NODES, st.integers(0, 1), NODES), min_size=1, max_size=30),
    st.lists(BODIES, min_size=1, max_size=12),
)
def test_walks_count_the_simple_paths(triples, steps):
    links, bodies = np.array(list(triples)), np.array([[*body, -1, -1][:3] for body in steps])
    edges, expected = set(map(tuple, both_ways(links).tolist())), Counter()
    for number, body in enumerate(bodies):
        for nodes in itertools.permutations(range(7), int((body >= 0).sum()) + 1):
            if edges.issuperset(zip(nodes, body, nodes[1:], strict=False)):
                expected[nodes[0], nodes[-1], number] += 1
    *found, counts = walk([Adjacency(links, 7, 2)], np.arange(7), bodies)
    assert dict(zip(zip(*found, strict=True), counts, strict=True)) == expected


def test_complex_scores_and_their_means():
    # (1 + 2i)(3 + 4i) = -5 + 10i, and Re((-5 + 10i) * conj(1 + 1i)) = 5.
    one = Embedding(np.array([[1, 2], [1, 1]], np.float32), np.array([[3, 4], [1, 0]], np.float32))
    ends = np.array([0]), np.array([1])
    assert one.scores(ends[0], 0, ends[1]) == [5]
    assert one.two_way_scores(ends[0], 0, ends[1]) == one.two_way_scores(ends[1], 1, ends[0]) == [(5 + 3) / 2]
    doubled = Embedding(one.entities, 2 * one.relations)
    assert Embedding.mean_of([one, doubled]).scores(ends[0], 0, ends[1]) == pytest.approx([7.5])


def test_mentions_are_found_in_any_script_with_the_words_before_them():
    turtle = """:ann :name "Ann Lee (singer)" . :tokyo :name "東京" . :song :name "Song" ; :p :Bo_Ray ;
        :about "A tune that was, so the sleeve says, written by ANN LEE and Bo Ray. 彼女は東京に住む" ."""
    graph = read_graph(load(store_of(turtle)))
    text = GraphText(graph)
    found = {(graph.terms[named][len(BASE) + 1 : -1], [*text.spellings, ""][cue]) for _, cue, named in text.mentions}
    assert found >= {("ann", ""), ("ann", "written"), ("Bo_Ray", "written"), ("tokyo", "")}


PEOPLE = " ".join(f":p{n} a :Person ; :home :c{n % 3} ; :likes :p{(n + 1) % 12}, :p{(n + 2) % 12} ." for n in range(12))
PEOPLE += " :c0 a :City . :c1 a :City . :c2 a :City . :new a :Person . :blank :p :c0 ."
NAMESPACES = """PREFIX owl: <http://www.w3.org/2002/07/owl#> PREFIX sh: <http://www.w3.org/ns/shacl#>
    PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> """
TYPE, SUBCLASS = (
    "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>",
    "<http://www.w3.org/2000/01/rdf-schema#subClassOf>",
)
SHAPE = ":shape sh:targetClass :Person ; sh:property [ sh:path :likes ; sh:maxCount %d ] ."


@pytest.mark.parametrize(
    ("more", "link", "is_allowed"),
    [
        ("", "new home c1", True),
        ("", "p0 home c1", False),  # nearly everyone has one
        ("", "p0 likes p5", True),
        ("", "p0 likes c1", False),  # no city is liked
        ("", "c1 likes p0", False),
        ("", "Person likes p0", False),  # a term of the vocabulary
        (":p0 a :Artist . :p1 a :Artist .", f"p2 {TYPE} Artist", True),
        (":p0 a :Artist . :p1 a :Artist .", f"c0 {TYPE} Artist", False),  # never together
        (":p0 a :Artist . :p1 a :Artist .", f"Person {TYPE} Artist", False),
        ("", "blank p c1", True),
        (":p a owl:FunctionalProperty .", "blank p c1", False),
        (":p a owl:FunctionalProperty . :blank :p :c2 .", "blank p c1", True),  # the data does not obey it
        (SHAPE % 2, "p0 likes p5", False),
        (SHAPE % 3, "p0 likes p5", True),
        (SHAPE % 1, "p0 likes p5", True),
        (":A rdfs:subClassOf :B . :B rdfs:subClassOf :C . :D rdfs:subClassOf :C .", f"A {SUBCLASS} C", False),
        (":A rdfs:subClassOf :B . :B rdfs:subClassOf :C . :D rdfs:subClassOf :C .", f"C {SUBCLASS} A", False),
        (":A rdfs:subClassOf :B . :B rdfs:subClassOf :C . :D rdfs:subClassOf :C .", f"A {SUBCLASS} D", True),
    ],
)
def test_the_graphs_own_rules(more, link, is_allowed):
    graph = read_graph(load(store_of(NAMESPACES + PEOPLE + more)))
    subject, predicate, value = (name if name[0] == "<" else f"<{BASE}{name}>" for name in link.split())
    ends = [np.array([graph.term_ids[term]]) for term in (subject, value)]
    (score,) = Constraints(graph).applied(graph.link_predicate_ids[predicate], *ends, np.array([0.9]))
    assert score == pytest.approx(0.9) if is_allowed else score < 0.02


def test_candidates_for_a_single_value_exclude_each_other():
    graph = read_graph(load(store_of(PEOPLE)))
    new, first, second = (graph.term_ids[f"<{BASE}{name}>"] for name in ("new", "c0", "c1"))
    home = graph.link_predicate_ids[f"<{BASE}home>"]
    assert (
        Constraints(graph).applied(home, np.array([new, new]), np.array([first, second]), np.array([0.9, 0.9])).sum()
        < 1
    )
