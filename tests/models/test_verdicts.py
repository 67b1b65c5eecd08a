import pytest

from qase_sparql import Engine, QaseError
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
