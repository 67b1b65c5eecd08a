"""Section by section, what an answer means. The scores are set by hand."""

import threading

import pytest

from qase_sparql import QaseError
from qase_sparql.models.settings import SearchSettings
from tests.handmade import PREFIX, engine_with, rows

GRAPH = """
:song :writer :ann ; :name "Song" ; a :Song . :tune a :Song ; :name "Tune" ; :producer :bo .
:ann :name "Ann" ; :bornIn :uk ; :age 30 . :bo :name "Bo" ; :bornIn :us ; :age 20 . :cy :name "Ann" ; :age 50 .
:di :name "Di" ; :in :band . :band :has :di .
"""
PREDICTED = {
    "song writer bo": 0.9,
    "song writer cy": 0.6,
    "song writer di": 0.3,
    "cy bornIn uk": 0.8,
    "tune writer ann": 0.7,
}
WRITERS = "SELECT ?w { :song :writer ?w }"
ANN, BO, CY, DI = ("ann", 1, "stored"), ("bo", 0.9, "cqd-a"), ("cy", 0.6, "cqd-a"), ("di", 0.3, "cqd-a")


@pytest.fixture(scope="module")
def engine():
    return engine_with(GRAPH, PREDICTED)


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        (WRITERS, {}, [ANN, BO, CY]),
        (WRITERS, {"mode": "exact"}, [("ann",)]),
        (WRITERS, {"mode": "predicted", "min_score": 0.3}, [BO, CY, DI]),
        (WRITERS, {"mode": "fallback"}, [ANN]),
        (WRITERS, {"top_k": 1}, [ANN, BO]),
        (WRITERS, {"top_k": 0}, [ANN]),
        (WRITERS, {"min_score": 1}, [ANN]),
        (WRITERS, {"min_score": "auto"}, [ANN, BO, CY]),
        (WRITERS + " OFFSET 1", {"mode": "fallback"}, []),
        (WRITERS + " LIMIT 2 OFFSET 1", {}, [BO, CY]),
        (WRITERS + " LIMIT 0", {}, []),
        (WRITERS + " ORDER BY DESC(?w) LIMIT 1", {}, [ANN]),
        (WRITERS + " ORDER BY DESC(?w)", {}, [ANN, CY, BO]),
        (WRITERS + " ORDER BY DESC(?w)", {"top_k": 1}, [ANN, BO]),
        (WRITERS + " ORDER BY ?qase_score", {}, [CY, BO, ANN]),
        (WRITERS + " VALUES ?w { :cy }", {}, [CY]),
        ("SELECT ?w { :tune :writer ?w }", {"mode": "fallback"}, [("ann", 0.7, "cqd-a")]),
        ("SELECT * { :song :writer :bo }", {}, [(0.9, "cqd-a")]),
        ("SELECT * { :song :writer [ :bornIn ?c ] }", {}, [("uk", 1, "stored"), ("us", 0.9, "cqd-a")]),
        ("SELECT DISTINCT ?n { :song :writer/:name ?n }", {}, [("Ann", 1, "stored"), ("Bo", 0.9, "cqd-a")]),
        ('SELECT ?w { ?s :name "Song" ; :writer ?w . ?w :age ?a FILTER(?a > 25) }', {}, [ANN, CY]),
        ("SELECT ?w { :song :writer ?w . ?w :bornIn :uk }", {"min_score": 0.4}, [ANN, ("cy", 0.48, "cqd-a")]),
        (
            "SELECT ?w { :song :writer ?w MINUS { ?w :bornIn :uk } }",
            {"min_score": 0.1},
            [BO, DI, ("cy", 0.12, "cqd-a")],
        ),
        (
            "SELECT ?w ?c { :song :writer ?w OPTIONAL { ?w :bornIn ?c } }",
            {"mode": "predicted"},
            [("bo", "us", 0.9, "cqd-a"), ("cy", None, 0.6, "cqd-a")],
        ),
        (
            "SELECT ?m { :song :writer ?w . ?w :age ?a BIND(?a * 12 AS ?m) }",
            {"top_k": 1},
            [(360, 1, "stored"), (240, 0.9, "cqd-a")],
        ),
        # One predicted link, used twice, counts once.
        (
            "SELECT ?b { :song :writer ?a . ?a :in ?b . ?b :has ?c . :song :writer ?c }",
            {"min_score": 0.2},
            [("band", 0.3, "cqd-a")],
        ),
        ("SELECT ?w { :song :writer ?w FILTER(?qase_score < 0.8) }", {}, [CY]),
        ("SELECT ?w { :song :writer ?w FILTER(?qase_score > 0.1) }", {}, [ANN, BO, CY]),
        # Filtered out, a stored row still keeps its predicted twin away.
        ('SELECT ?n { :song :writer/:name ?n FILTER(?qase_source != "stored") }', {}, [("Bo", 0.9, "cqd-a")]),
        ("SELECT ?qase_source ?w { :tune :writer ?w }", {}, [("cqd-a", "ann", 0.7)]),
        (
            "SELECT ?n (?qase_score * 10 AS ?t) { :song :writer/:name ?n } ORDER BY ?t",
            {},
            [("Bo", 9, 0.9, "cqd-a"), ("Ann", 10, 1, "stored")],
        ),
        ("PREFIX qase: <http://e.org/> SELECT ?score { qase:song :writer ?score }", {}, [ANN, BO, CY]),
        ("SELECT (COUNT(*) AS ?n) { :song :writer ?w }", {}, [(1,)]),
        ("SELECT (COUNT(*) AS ?n) { SERVICE qase:predict { :song :writer ?w } }", {}, [(3,)]),
        (
            "SELECT * { ?s a :Song OPTIONAL { SERVICE qase:predict { ?s :writer ?w . "
            "qase:options qase:mode 'predicted' ; qase:topK 1 ; qase:score ?p } } } ORDER BY ?s",
            {},
            [("song", "bo", 0.9), ("tune", "ann", 0.7)],
        ),
        ("SELECT ?s { ?s a :Song FILTER EXISTS { SERVICE qase:predict { ?s :writer :bo } } }", {}, [("song",)]),
        ("SELECT ?s { ?s a :Song MINUS { SERVICE qase:predict { ?s :writer :bo } } }", {}, [("tune",)]),
        ("SELECT ?w { ?w :age ?a SERVICE qase:predict { :song :writer ?w FILTER(?a > 40) } }", {}, [("cy",)]),
        (
            "SELECT ?p { ?w :age ?a BIND(qase:score(:song, :writer, ?w) AS ?p) } ORDER BY ?p",
            {},
            [(0.6, 1, "stored"), (0.9, 1, "stored"), (1, 1, "stored")],
        ),
        ("SELECT (qase:score(:ann, :age, 30) AS ?a) (qase:score(:ann, :age, 3) AS ?b) {}", {}, [(1, 0, 1, "stored")]),
    ],
)
def test_rows(engine, query, options, expected):
    assert rows(engine, query, **options) == expected


def test_our_columns_give_way_to_the_querys_own(engine):
    result = engine.query(PREFIX + "SELECT ?qase_score { :song :writer ?qase_score }")
    assert list(map(str, result.vars)) == ["qase_score", "qase_score_", "qase_source"]


def test_forms_without_labels_are_exact_unless_they_opt_in(engine):
    assert not engine.query(PREFIX + "ASK { :song :writer :bo }").askAnswer
    assert engine.query(PREFIX + "ASK { SERVICE qase:predict { :song :writer :bo } }").askAnswer
    construct = PREFIX + "CONSTRUCT { ?w a :Writer } WHERE { %s { :song :writer ?w } }"
    assert [len(engine.query(construct % opt_in).graph) for opt_in in ("", "SERVICE qase:predict")] == [1, 3]


@pytest.mark.parametrize(
    ("query", "options", "note"),
    [
        ("SELECT (COUNT(*) AS ?n) { :song :writer ?w }", {}, "An aggregate cannot label a guess"),
        ("SELECT ?w { :song :writr ?w }", {}, "no predicate <http://e.org/writr>. Did you mean <http://e.org/writer>?"),
        ("SELECT ?w { :nothing :writer ?w }", {}, "no entity <http://e.org/nothing>"),
        ("SELECT ?w FROM :g { :song :writer ?w }", {}, "names a dataset"),
        ("SELECT ?w (RAND() AS ?r) { :song :writer ?w }", {}, "?r is new on each run"),
        ("SELECT * { :song :writer ?w OPTIONAL { ?w :bornIn ?c } }", {}, "stored data only in: OPTIONAL"),
        ("SELECT * { :song :writer+ ?w }", {}, "a path with *, + or ?"),
        (WRITERS, {"top_k": 1}, "more predicted rows than top_k"),
        (WRITERS + " LIMIT 1", {}, "Stored rows fill the LIMIT"),
        (WRITERS, {"method": "qase"}, "the cones cannot: the model has none"),
    ],
)
def test_nothing_is_skipped_in_silence(engine, query, options, note):
    assert note in " ".join(engine.query(PREFIX + query, **options).notes)


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("SELECT * { SERVICE <http://127.0.0.1:9/> { ?s ?p ?o } }", {}, "is refused"),
        ("ASK { FILTER EXISTS { SERVICE SILENT ?x {} } }", {"mode": "exact"}, "is refused"),
        ("ASK { SERVICE qase:predict { ?s :writer ?o } }", {"mode": "exact"}, "An exact query cannot"),
        ("ASK { FILTER(qase:score(:a, :b, :c)) }", {"mode": "exact"}, "An exact query cannot"),
        ("ASK { FILTER(qase:score(:a, :b)) }", {}, "takes a subject, a predicate and an object"),
        ("ASK { SERVICE qase:predict { qase:options qase:minScore 2 } }", {}, "min_score must be"),
        ("ASK { GRAPH ?g { SERVICE qase:predict {} } }", {}, "cannot stand inside GRAPH"),
        ("SELECT ?w { :song :writer ?w BIND(1 AS ?w) }", {}, "column 65: .w is already bound"),
        (WRITERS, {"mode": "both"}, "mode must be hybrid, fallback"),
        (WRITERS, {"min_score": float("nan")}, "min_score must be"),
    ],
)
def test_refusals(engine, query, options, message):
    with pytest.raises(QaseError, match=message):
        engine.query(PREFIX + query, **options)


def test_explain_names_the_assumed_links_and_the_negation_factor(engine):
    *_, (_, score, _, assumes, why) = rows(
        engine, "SELECT ?w { :song :writer ?w MINUS { ?w :bornIn :uk } }", min_score=0.1, explain=True
    )
    assert (score, assumes) == (0.12, "<http://e.org/song> <http://e.org/writer> <http://e.org/cy> .")
    assert "multiplies the score by 0.2" in why


@pytest.mark.parametrize(
    ("settings", "pattern", "score"),
    [
        ({"t_norm": "godel"}, ":song :writer ?w . ?w :bornIn :uk", 0.6),
        ({}, "{ :song :writer ?w } UNION { ?w :bornIn :uk }", 0.8),
        ({"disjunction": "noisy-or"}, "{ :song :writer ?w } UNION { ?w :bornIn :uk }", 0.92),
        ({"negation": "cosine"}, ":song :writer ?w MINUS { ?w :bornIn :uk }", 0.057295),
    ],
)
def test_other_t_norms_and_negations(settings, pattern, score):
    engine = engine_with(GRAPH, PREDICTED, search=SearchSettings(**settings))
    assert ("cy", score, "cqd-a") in rows(engine, f"SELECT ?w {{ {pattern} }}", min_score=0.01)


def test_the_budget_keeps_the_best_rows_and_says_so():
    stored = " ".join(f":hub{n % 2} :p :e{n} ." for n in range(200)) + " :a :q :a . :b :q :b ."
    engine = engine_with(stored, {"a q hub0": 0.9, "a q hub1": 0.8}, search=SearchSettings(budget=100))
    result = engine.query(PREFIX + "SELECT ?x { :a :q/:p ?x }")
    assert [float(row.qase_score) for row in result] == [0.9] * 100
    assert "reached its budget" in result.notes[0]


def test_a_chain_of_six_hops_through_a_blank_node():
    engine = engine_with(":a :p :b . :c :p [ :p :d ] . :e :p :f . :f :p :g .", {"b p c": 0.9, "d p e": 0.8})
    assert rows(engine, "SELECT ?x { :a :p/:p/:p/:p/:p/:p ?x }") == [("f", 0.72, "cqd-a")]


def test_threads_get_the_right_rows(engine):
    found = []
    query = "SELECT ?w { :song :writer ?w . ?w :age ?a FILTER(qase:score(:song, :writer, ?w) > %s) }"
    threads = [
        threading.Thread(target=lambda: found.extend(rows(engine, query % (n / 100)) for n in range(30)))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [[ANN, BO, CY]] * 240
