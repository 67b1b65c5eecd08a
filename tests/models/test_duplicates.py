import random

import numpy as np
import pytest

from qase_sparql.graph.labels import Labels
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.duplicates import Duplicates
from qase_sparql.models.duplicates.candidates import Candidates
from qase_sparql.models.duplicates.chance import WEIGHTS
from qase_sparql.store.sources import load
from tests.handmade import BASE, store_of

PREFIXES = """
PREFIX owl: <http://www.w3.org/2002/07/owl#>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
PREFIX xl: <http://www.w3.org/2008/05/skos-xl#>
"""
TOPICS = ("Comets", "Quasars", "Dark matter", "Solar wind", "Pulsars", "Exoplanets", "Nebulae", "Cosmic rays")
BACKGROUND = [
    f':t{number} a :Topic ; :name "{name}" ; :broader :sky ; :code {number} .' for number, name in enumerate(TOPICS)
]
TWICE = ':a a :Topic ; :name "Red dwarfs" ; :broader :sky . :b a :Topic ; :name "red dwarf" ; :code 20 .'


def graph_of(*lines):
    return read_graph(load(store_of(PREFIXES + "\n".join(lines))))


def listed(*lines):
    """The score of each pair, as "retire keep" in local names."""
    graph = graph_of(*lines)
    found = Duplicates(graph)
    names = [" ".join(graph.terms[each][len(BASE) + 1 : -1] for each in pair) for pair in found.pairs]
    return dict(zip(names, found.scores.tolist(), strict=True))


def score(*lines):
    found = listed(*BACKGROUND, *lines)
    return found.get("a b", 0) + found.get("b a", 0)


def reason(*lines):
    graph = graph_of(*BACKGROUND, *lines)
    first, second = (graph.term_ids[f"<{BASE}{name}>"] for name in "ab")
    return Duplicates(graph).reason(first, second, Labels(graph, {"": BASE}))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Red dwarfs", "Red dwarfs"),
        ("Red dwarfs", "RED DWARFS"),
        ("Red dwarfs", "Red-dwarfs."),
        ("Red dwarfs", "Dwarfs, red"),
        ("Red dwarfs", "Red dwrafs"),
        ("Magnetars", "Magnetrs"),
        ("Magnetars", "Magnetaars"),
        ("Magnetars", "Magnatars"),
        ("Spiral galaxies", "Spiral galaxy"),
        ("Kurt Gödel", "Kurt Godel"),
        ("Edwin Powell Hubble", "E. P. Hubble"),
        ("Edwin P. Hubble", "Edwin Hubble"),
        ("Lick Observatory", "Lick Obs."),
        ("The Milky Way", "Milky Way"),
        ("Gas & dust", "Gas and dust"),
        ("Красные карлики", "красные карлки"),
        ("赤色矮星", "赤色 矮星"),
        ("लाल बौना तारा", "तारा, लाल बौना"),
    ],
)
def test_a_name_spelled_another_way_is_found(first, second):
    assert score(f':a a :Topic ; :name "{first}" ; :broader :sky . :b a :Topic ; :name "{second}" ; :code 20 .') > 0.7


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Type Ia supernovae", "Type Ib supernovae"),
        ("Population II stars", "Population III stars"),
        ("Survey, Part 1", "Survey, Part 2"),
        ("Release 1.5", "Release 15"),
        ("Release 1.5", "Release 5.1"),
        ("Vitamin A", "Vitamin"),
        ("C++ libraries", "C# libraries"),
        ("RGB photometry", "RGU photometry"),
        ("Hot interstellar gas", "Interstellar gas"),
        ("John Herschel", "Jane Herschel"),
        ("Starlight (live)", "Starlight (remastered)"),
        ("赤色矮星", "白色矮星"),
    ],
)
def test_siblings_are_no_duplicates(first, second):
    siblings = [f':{iri} a :Topic ; :name "{name}" ; :broader :sky .' for iri, name in (("a", first), ("b", second))]
    assert score(*siblings) < 0.1


def test_a_typo_counts_for_less_if_both_words_are_in_use():
    pair = ':a a :Topic ; :name "Polar maps" . :b a :Topic ; :name "Polar caps" .'
    assert score(pair, ':t0 :note "It has caps, as maps show" .') < 0.5 < score(pair)


def test_initials_count_for_less_if_they_fit_several_names():
    pair = ':a a :Topic ; :name "J. Herschel" . :b a :Topic ; :name "John Herschel" .'
    others = ':c a :Topic ; :name "Jane Herschel" . :d a :Topic ; :name "Julia Herschel" .'
    assert score(pair, others) < 0.5 < score(pair)


@pytest.mark.parametrize(
    "rest",
    [
        ":a a :Song . :b a :Album .",
        ":a a :Song, owl:Thing . :b a :Album, owl:Thing .",
        ":a a :Topic ; :code 20 ; :broader :sky . :b a :Topic ; :code 21 ; :broader :sea .",
        ":a a :Topic . :b a :Topic ; :sequelOf :a .",
    ],
)
def test_namesakes_are_told_apart(rest):
    assert score(':a :name "Starlight" . :b :name "Starlight" .', rest) < 0.2


def test_a_shared_identifier_finds_a_pair_with_different_names():
    pair = ':a a :Topic ; :name "Sol" ; :code 20 ; :broader :sky . :b a :Topic ; :name "Sun" ; :code {} .'
    assert score(pair.format(20)) > score(pair.format(21)) == 0


def test_names_come_from_iris_and_label_nodes_too():
    by_iri = listed(":help :writer :John_Lennon . :girl :writer :Jonh_Lennon . :julia :writer :John_Lennon .")
    assert list(by_iri) == ["Jonh_Lennon John_Lennon"]
    nodes = ':a xl:prefLabel :x . :x xl:literalForm "Red dwarfs" . :b xl:prefLabel :y . :y xl:literalForm "Red dwarf" .'
    assert list(listed(nodes)) == ["b a"]


def test_the_better_connected_one_is_kept():
    assert list(listed(*BACKGROUND, TWICE)) == ["b a"]
    assert list(listed(*BACKGROUND, TWICE, ":t1 :related :b . :t2 :related :b .")) == ["a b"]


@pytest.mark.parametrize(
    "statement",
    [
        ":a owl:sameAs :b .",
        ":b owl:equivalentClass :a .",
        ":a owl:equivalentProperty :b .",
        ":a skos:exactMatch :c . :b skos:exactMatch :c .",
        ":b owl:differentFrom :a .",
        ":a owl:disjointWith :b .",
        ":a owl:deprecated true .",
    ],
)
def test_settled_pairs_and_retired_terms_are_no_candidates(statement):
    assert len(Candidates(graph_of(*BACKGROUND, TWICE)).pairs) == 1
    assert len(Candidates(graph_of(*BACKGROUND, TWICE, statement)).pairs) == 0


@pytest.mark.parametrize(
    "turtle", ["", ":a :p :b .", ':a :name "" . :b :name "?" .', '[] :name "Io" . [] :name "Io" .']
)
def test_a_graph_with_nothing_to_compare_lists_nothing(turtle):
    found = Duplicates(graph_of(turtle))
    assert (found.pairs.shape, found.scores.shape) == ((0, 2), (0,))


def test_the_order_of_the_file_changes_nothing():
    lines = [*BACKGROUND, TWICE, ':c a :Topic ; :name "comets" ; :note [ :by :t1 ] .', ':d :name "Pulsar" .']
    expected = list(listed(*lines).items())
    assert len(expected) == 3
    assert list(listed(*random.Random(1).sample(lines, len(lines))).items()) == expected


def test_a_name_that_thousands_share_makes_no_pairs():
    crowd = [f':e{number} a :Topic ; :name "Untitled" ; :broader :sky .' for number in range(3000)]
    assert len(Candidates(graph_of(*crowd, TWICE)).pairs) == 1


def test_scores_fall_and_every_feature_has_a_weight():
    graph = graph_of(*BACKGROUND, TWICE, ':c a :Topic ; :name "Comets" ; :code 30 .')
    scores = Duplicates(graph).scores
    assert len(scores) == 2
    assert 0.99 >= scores[0] > scores[1] >= 0.02
    features = Candidates(graph).features()
    assert features.keys() == WEIGHTS.keys()
    assert np.isfinite(list(features.values())).all()


def test_the_reason_says_what_agrees_and_what_differs():
    assert reason(TWICE) == (
        "The names “Red dwarfs” and “red dwarf” differ only by a plural; "
        "each has what the other lacks (:broader; :code)."
    )
    assert reason(':a a :Topic ; :name "Io" ; :code 20 ; :of :t1 . :b a :Moon ; :name "Io" ; :code 21 ; :of :t1 .') == (
        "Both are named “Io”; both have :of :t1 (Quasars). "
        "But one has the class :Topic and the other :Moon; they differ in :code (20 against 21)."
    )
