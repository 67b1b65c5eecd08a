"""A server takes up edited sources, reads an endpoint again, and retrains."""

import re
import shutil

import httpx
import psutil

from qase_sparql import Model
from qase_trainer import train
from tests.conftest import CATALOGUE
from tests.running import Server, oxigraph_server, refusal, wait_until
from tests.thesaurus import QUICK

BASE = "http://example.org/catalogue/"
OWNER = f"SELECT ?t {{ <{BASE}Tax_Gateway> <{BASE}ownedBy> ?t }}"
NEW = f"""@prefix : <{BASE}> .
:Tax_Gateway a :Service ; :partOf :Payments ; :calls :Tax_API ; :storesIn :Tax_Database .
"""


def guessed(server):
    return [row[0] for row in server.rows(OWNER, min_score=0.2) if row[2] == "cqd-a"] == [BASE + "Tax_Team"]


def test_edited_sources_are_taken_up_and_a_broken_one_leaves_the_old_data(coneless_file, tmp_path):
    shutil.copy(CATALOGUE, tmp_path)
    with Server(tmp_path, "--model", coneless_file) as server:
        (tmp_path / "new.ttl").write_text(NEW)
        wait_until(lambda: guessed(server))
        (tmp_path / "new.ttl").write_text(NEW + ":a :b")
        wait_until(lambda: re.search(r"Still using the old one\. .*new\.ttl, line 3", server.log))
        assert guessed(server)
        (tmp_path / "new.ttl").write_text(NEW + ":Tax_Gateway :ownedBy :Ledger_Team .")
        wait_until(lambda: server.rows(OWNER) == [(BASE + "Ledger_Team", "1.0", "stored")])
        (tmp_path / "new.ttl").unlink()
        wait_until(lambda: server.rows(OWNER, min_score=0.01) == [])
        assert server.get("/health").is_success
        # One process holds the data, and one tracks resources: those of the old data have gone.
        wait_until(lambda: len(psutil.Process(server.process.pid).children()) == 2, seconds=10)


def test_an_endpoint_is_read_again(coneless_file):
    assert "--refresh is for an --endpoint" in refusal(CATALOGUE, "--refresh", 1)
    with (
        oxigraph_server(CATALOGUE.read_bytes()) as url,
        Server("--endpoint", url, "--model", coneless_file, "--refresh", 0.2) as server,
    ):
        assert not guessed(server)
        store = url.removesuffix("query") + "store?default"
        httpx.post(store, content=NEW, headers={"Content-Type": "text/turtle"}, trust_env=False).raise_for_status()
        wait_until(lambda: guessed(server))


def test_after_much_drift_it_retrains_as_before_and_keeps_the_model(tmp_path):
    config = QUICK | {"predicates": {"complete": ["partOf"]}}
    train(CATALOGUE, method="cqd-a", config=config).save(model := tmp_path / "own.qase")
    users_own, store = model.read_bytes(), ["--store", tmp_path / "store"]
    guesses = "SELECT * {{ ?s {} ?t }}".format
    with Server(CATALOGUE, *store, "--allow-updates", "--model", model, "--retrain") as server:
        server.update("INSERT { ?s :managedBy ?t ; :paidBy ?t } WHERE { ?s :ownedBy ?t }")
        assert server.rows(guesses(":managedBy"), mode="predicted", min_score=0.05) == []
        wait_until(lambda: "Now using the retrained model" in server.log, seconds=200)
        assert server.get("/health").json()["drift"]["share"] == 0
        rows = server.rows(guesses(":managedBy"), mode="predicted", min_score=0.05)
        assert rows
        assert server.rows(guesses(":partOf"), mode="predicted", min_score=0.05) == []
        assert server.log.count("a new one is being trained") == 1
    assert model.read_bytes() == users_own
    assert Model.load(tmp_path / "store" / "model.qase").training_options == Model.load(model).training_options
    with Server(*store) as server:
        assert server.rows(guesses(":managedBy"), mode="predicted", min_score=0.05) == rows
        assert "worked out anew" not in server.log
