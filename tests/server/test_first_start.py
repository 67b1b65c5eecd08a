"""A server with no model answers at once, and says what it cannot do yet."""

import psutil
from playwright.sync_api import expect

from tests.browsing import ROWS, launched, profile
from tests.conftest import CATALOGUE
from tests.handmade import PREFIX
from tests.running import Server, wait_until

GRAPH = PREFIX + "".join(
    f":s{n} :in :g{n % 12} . :g{n % 12} <http://www.w3.org/2004/02/skos/core#broader> :top . "
    + f":g{n % 12} :has :s{n} . " * (n != 7)
    for n in range(180)
)
HAS = "SELECT ?g { ?g :has :s7 }"


def test_certain_rows_come_at_once_and_guesses_when_the_model_is_there(tmp_path):
    (source := tmp_path / "graph.ttl").write_text(GRAPH)
    arguments, home = (source, "--store", tmp_path / "store", "--allow-updates"), {"XDG_CACHE_HOME": str(tmp_path)}
    with launched() as browser, Server(*arguments, environment=home, waits_for_model=False) as server:
        reply = server.ask("SELECT ?g { :top skos:narrower ?g }")
        assert reply.text.count("entailed") == 12
        assert "Nothing is predicted yet" in reply.headers["Qase-Note"]
        for refused in (
            server.ask(HAS, mode="predicted"),
            server.ask("ASK { FILTER(qase:score(:g7, :has, :s7) > 0) }"),
            server.update("INSERT { GRAPH :guesses { ?g :has :s7 } } WHERE { SERVICE qase:predict { ?g :has :s7 } }"),
            server.get("/health?ready"),
        ):
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert server.get("/health").json()["training"]["predicts"] is False
        assert server.update("INSERT DATA { :s999 :in :g3 }").status_code == 204

        with profile(browser) as open_tab:
            page = open_tab(server, "#suggestions")
            expect(page.locator("#training")).to_contain_text("A model is being trained")
            page.get_by_label("Minimum score").fill("0.1")
            wait_until(lambda: server.ask(HAS, mode="predicted").is_success, seconds=200)
            assert server.rows(HAS, min_score=0.1)[0][::2] == ("http://e.org/g7", "cqd-a")
            wait_until(lambda: server.get("/health?ready").is_success, seconds=200)
            expect(page.locator("#training")).to_have_count(0)
            expect(page.locator(ROWS).first).to_be_visible()
        assert server.rows("SELECT ?g { ?g :has :s999 }", min_score=0.1)[0][0] == "http://e.org/g3"
        assert server.rows(HAS, min_score=0, top_k=1, method="qase")[0][2] == "qase"
    with Server(*arguments[1:], waits_for_model=False) as server:
        assert server.get("/health?ready").is_success


def test_training_that_fails_says_why_and_training_ends_with_its_server(tmp_path):
    home = {"XDG_CACHE_HOME": str(tmp_path)}
    with Server(CATALOGUE, "--text-model", tmp_path, environment=home, waits_for_model=False) as server:
        wait_until(lambda: "Training has failed" in server.log)
        assert str(tmp_path) in server.get("/health?ready").json()["training"]["failure"]
        assert server.ask("SELECT * { ?s :ownedBy ?t }", mode="predicted").status_code == 503
        assert server.rows("SELECT * { ?s :ownedBy ?t }")
    with Server(CATALOGUE, environment=home, waits_for_model=False) as server:
        wait_until(lambda: server.get("/health").json()["training"]["stage"] != "Starting")
        children = psutil.Process(server.process.pid).children()
        server.process.kill()
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children), seconds=10)
