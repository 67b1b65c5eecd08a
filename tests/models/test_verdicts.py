import re
from dataclasses import replace

import numpy as np
import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qase_sparql import Engine, QaseError
from qase_sparql.engine.curation.suggest import PredictedLinks
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.evidence.reasons import STEPS
from qase_sparql.models.verdicts.lines import Verdict, parse_verdicts
from qase_sparql.store.literals import stored_spelling
from qase_sparql.store.sources import load
from tests.conftest import CATALOGUE
from tests.handmade import BASE, model_with, rows, store_of


def test_a_rejected_link_never_comes_back_and_an_accepted_one_stays_a_prediction(model_file, tmp_path):
    link = "<http://example.org/catalogue/Ledger_Worker> <http://example.org/catalogue/ownedBy> <http://example.org/catalogue/%s>"
    (path := tmp_path / "verdicts").write_text(
        f"\ufeff# ours\r\naccept {link % 'Ledger_Team'}\nreject\t{link % 'Ledger_Team'} .\nACCEPT {link % 'Chat_Team'}"
    )
    engine = Engine(CATALOGUE, model_file, verdicts=path)
    for method in ("cqd-a", "qase"):
        found = engine.query("SELECT ?t { :Ledger_Worker :ownedBy ?t }", min_score=0, method=method)
        assert "Ledger_Team" not in str([row.t for row in found])
    assert engine.score(*(link % "Ledger_Team").split()) == 0
    best = next(engine.suggest())
    assert (best.object, best.score, "accepted" in best.reason) == ((link % "Chat_Team").split()[2], 0.99, True)
    assert "you accepted 50% of 2 links" in " ".join(engine.model.report.in_words())


def test_verdicts_recalibrate_their_own_predicate(tmp_path):
    store = store_of(" ".join(f":e{n} :p :a, :c ; :q :a, :c ." for n in range(41)) + " :b :p :b .")
    model = model_with(store, {f"e{n} {predicate} b": 0.8 for n in range(41) for predicate in "pq"})
    lines = (f"{'reject' if n % 4 else 'accept'} <{BASE}e{n}> <{BASE}p> <{BASE}b>\n" for n in range(40))
    (path := tmp_path / "verdicts").write_text("".join(lines))
    engine = Engine(store, model, verdicts=path)
    scores = [rows(engine, f"SELECT * {{ :e40 :{predicate} :b }}", min_score=0.01)[0][0] for predicate in "pq"]
    assert scores == [pytest.approx(0.25, abs=0.03), 0.8]

    path.write_text("\nmaybe <a:a> <a:b> <a:c>")
    with pytest.raises(QaseError, match="line 2: expected accept or reject"):
        Engine(store, model, verdicts=path)


HOMES = " ".join(f":e{n} :home :c{n % 3} ." for n in range(12)) + " ".join(f":n{n} :knows :e0 ." for n in range(32))


@pytest.mark.parametrize(
    ("accepted", "scores"),
    [
        ([], {"e0 home c1": (0, 0.02), "n0 home c0": (0.45, 0.5), "n0 home c1": (0.45, 0.5)}),
        (["n0 home c0"], {"n0 home c0": (0.99, 0.99), "n0 home c1": (0, 0.02)}),
        (["n0 home c0", "n0 home c1"], {"n0 home c0": (0.45, 0.5), "n0 home c1": (0.45, 0.5)}),
        (["e0 home c1"], {"e0 home c1": (0.01, 0.02)}),
    ],
)
def test_verdicts_obey_the_graphs_own_rules(tmp_path, accepted, scores):
    store, unlikely = store_of(HOMES), [f"n{n} home c2" for n in range(1, 32)]
    model = model_with(
        store, {"e0 home c1": 0.019, "n0 home c0": 0.4, "n0 home c1": 0.4} | dict.fromkeys(unlikely, 0.1)
    )
    lines = (f"accept <{BASE}{link.replace(' ', f'> <{BASE}')}>\n" for link in unlikely + accepted)
    (path := tmp_path / "verdicts").write_text("".join(lines))
    engine = Engine(store, model, verdicts=path)
    for link, (lowest, highest) in scores.items():
        assert lowest <= engine.score(*(BASE + name for name in link.split())) <= highest, link


def line(action, link, fields=""):
    return f"{action} <{BASE}{link.replace(' ', f'> <{BASE}')}> {fields}\n"


def scores_with(tmp_path, store, model, lines, links):
    (path := tmp_path / "verdicts").write_text("".join(lines))
    engine = Engine(store, model, verdicts=path)
    return [engine.score(*(BASE + name for name in link.split())) for link in links]


TWO_VALUES = " ".join(f":e{n} :p :a, :c ." for n in range(20)) + " :b :r :d ."


def test_verdicts_reach_links_with_the_same_reason_most(tmp_path):
    store = store_of(TWO_VALUES)
    model = model_with(store, {f"e{n} p b": 0.6 for n in range(20)})
    reasons = np.repeat(model.table.reasons, 2, axis=0)
    reasons[:, STEPS.start] = 0, 1
    is_odd = np.array([int(model.iris[each][len(BASE) + 2 : -1]) % 2 for each in model.table.links[:, 0]])
    model = replace(model, table=replace(model.table, reasons=reasons, reason_ids=is_odd))
    for action, direction in (("reject", -1), ("accept", 1)):
        lines = [line(action, f"e{n} p b") for n in (0, 2, 4)]
        same, other = scores_with(tmp_path, store, model, lines, ["e6 p b", "e7 p b"])
        assert direction * same > direction * other + 0.01 > direction * 0.6 + 0.1


@pytest.mark.parametrize(
    "lines",
    [
        [line("accept", f"e{n} p b", "batch=b1") for n in range(9)],
        [line(action, f"e{n} p b") for n in range(9) for action in ("reject", "undo")],
        [line("accept", f"e{n} p a", "kind=unlikely") for n in range(9)]
        + [line("reject", "e0 p c", "kind=contradiction")],
    ],
    ids=["unread", "undone", "about stored triples"],
)
def test_some_verdicts_teach_nothing(tmp_path, lines):
    model = model_with(store := store_of(TWO_VALUES), {f"e{n} p b": 0.6 for n in range(20)})
    assert scores_with(tmp_path, store, model, lines, ["e15 p b"]) == [0.6]


def test_an_accepted_link_teaches_the_same_once_it_is_stored(tmp_path):
    predicted = {f"e{n} p b": 0.2 + n / 50 for n in range(20)}
    model = model_with(store := store_of(TWO_VALUES), predicted)
    state = EngineState(load(store), read_graph(load(store)), model)
    found = PredictedLinks(state).matching([], 0).only(slice(14, None))
    fields = state.indexes.verdict_applier.evidence_fields(found.links)
    lines = [f"accept {each.verdict_key} evidence={own}\n" for each, own in zip(found.first(None), fields, strict=True)]
    (before,) = scores_with(tmp_path, store, model, lines, ["e15 p b"])
    store = store_of(TWO_VALUES + " ".join(f":e{n} :p :b ." for n in range(6)))
    model = model_with(store, dict(list(predicted.items())[6:]))
    assert before > 0.8
    assert scores_with(tmp_path, store, model, lines, ["e15 p b"]) == [pytest.approx(before, abs=0.1)]


def test_a_verdict_carries_over_to_the_mirror_link(tmp_path):
    store = store_of(
        " ".join(f":e{n} :up :a, :c . :a :down :e{n} . :c :down :e{n} ." for n in range(30)) + " :b :r :d ."
    )
    model = model_with(store, {link: 0.5 for n in range(3) for link in (f"e{n} up b", f"b down e{n}")})
    lines = [line("accept", "e0 up b"), line("reject", "e1 up b")]
    accepted, rejected, other = scores_with(tmp_path, store, model, lines, [f"b down e{n}" for n in range(3)])
    assert (accepted > 0.9, rejected < 0.05, other) == (True, True, 0.5)


TEXTS = st.text(max_size=8).filter(lambda text: not re.search("[\ud800-\udfff]", text))
LINKS = st.tuples(
    st.sampled_from(["<a:s>", "<a:s#t>"]),
    st.sampled_from(["<a:p>", "<a:p> some"]),
    st.one_of(st.just("<a:o>"), st.just("7"), TEXTS.map(lambda text: stored_spelling(str(ox.Literal(text))))),
)


@given(
    st.lists(st.tuples(LINKS, st.sampled_from([True, False, None])), max_size=12), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_the_last_line_on_a_link_counts(given_verdicts, ending):
    text = ending.join(f"{Verdict(link, accepted, {'by': 'a=b'})} # why" for link, accepted in given_verdicts)
    found = parse_verdicts(text, "")
    assert {link: each.accepted for link, each in found.items()} == dict(given_verdicts)
    assert all(each.fields["by"] == "a=b" for each in found.values())
