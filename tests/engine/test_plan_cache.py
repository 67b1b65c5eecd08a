"""A plan that is shared between queries answers each as a plan of its own would."""

import random

import pytest

from qase_sparql.engine.planning.options import Options
from qase_sparql.errors import QueryError
from qase_sparql.store.base import TSV

FRAMES = [
    "SELECT ?t { %e :ownedBy ?t }",
    "SELECT ?t { %e %p ?t . %e %p ?t . }",
    "SELECT ?t { { %e %p ?t } UNION { ?t %p %e } FILTER(?t != %e) }",
    "SELECT ?t ?n { [ rdfs:label %s ] :ownedBy ?t . OPTIONAL { ?t rdfs:label ?n FILTER(?n > %s) } }",
    "SELECT ?t (CONCAT(%s, %s) AS ?c) { VALUES ?x { %e %e } ?x :ownedBy ?t MINUS { %e :ownedBy ?t } } ORDER BY ?t",
    "SELECT ?t { ?x :ownedBy ?t FILTER(?x IN (%e, %e)) } VALUES ?t { %e :Ledger_Team }",
    "SELECT ?t { %e :ownedBy ?t # %e %s\n FILTER(STR(?t) != 'a %e b %s') }",
    'SELECT ?t ?c { %e :ownedBy ?t BIND("""x %e \n %s y""" = %s AS ?c) }',
    "SELECT ?p { BIND(qase:score(%e, %p, %e) AS ?p) }",
    "SELECT ?t { SERVICE qase:predict { %e :ownedBy ?t . qase:options qase:minScore 0.1 } }",
    "CONSTRUCT { %e %p ?t } { %e %p ?t }",
]
NAMES = ["Ledger_Worker", "Ledger_API", "Chat_API", "Ledger_Team", "Chat_Team", "Nobody"]


def outcome(answerer, plan, options):
    media_type = "application/n-triples" if plan.form == "construct" else TSV
    answer = answerer.answer(plan, options, media_type)
    return sorted(answer.body.split(b"\n")), answer.notes


@pytest.mark.parametrize("frame", FRAMES)
def test_shared_plans_answer_alike(engine, frame):
    answerer, lots = engine._answerer, random.Random(0)
    base = answerer.state.prefixes[""]
    choices = {
        "e": [*(f":{name}" for name in NAMES), *(f"<{base}{name}>" for name in NAMES)],
        "p": [":ownedBy", ":calls", f"<{base}ownedBy>", "rdfs:label"],
        "s": ['"Ledger Worker"', '"Chat API"', '"<urn:x> :a {0}"', '"é"'],
    }
    first, *rest = frame.split("%")
    for _ in range(40):
        text = first + "".join(lots.choice(choices[part[0]]) + part[1:] for part in rest)
        shared, own = answerer.plan(text), answerer.new_plan(text)
        options = Options(min_score=0.05, method=lots.choice(["auto"] * 5 + ["qase"]))
        exact = answerer.exact_plan(text)
        assert shared.text == own.text == exact.text
        assert (exact.form, exact.asks_for_guesses) == (own.form, own.asks_for_guesses)
        assert outcome(answerer, shared, options) == outcome(answerer, own, options), text


def test_queries_that_differ_in_an_entity_are_parsed_once(engine):
    first, second = (engine._answerer.plan(f"SELECT ?who {{ :{name} :ownedBy ?who }}") for name in NAMES[:2])
    assert first.tree is second.tree


def test_exact_queries_that_differ_in_a_predicate_are_parsed_once(engine):
    first, second = (engine._answerer.exact_plan(f"SELECT ?x {{ :Chat_API :{name} ?x }}") for name in ("calls", "uses"))
    assert first.tree is second.tree


def test_an_error_names_its_place_in_the_text_that_was_sent(engine):
    for name in ("a", "a_much_longer_name"):
        text = f"SELECT ?t {{ :{name} :ownedBy ?t BIND(1 AS ?t) }}"
        with pytest.raises(QueryError, match=f"column {text.rindex('?t') + 1}"):
            engine.query(text)
