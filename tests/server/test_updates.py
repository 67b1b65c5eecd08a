import itertools
import os
import random
import re
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pyoxigraph as ox
import pytest
import rdflib

from qase_sparql import Model
from tests.conftest import CATALOGUE
from tests.running import Server, mock_server, run, wait_until
from tests.w3c import PREFIXES, Manifests, path_of, read

BASE = "http://example.org/catalogue/"
KILLS = int(os.environ.get("QASE_KILLS", "3"))


def triples(server):
    return server.rows("SELECT * { ?s ?p ?o } ORDER BY ?s ?o", "/sparql/exact")


def test_a_store_reopens_with_and_without_its_sources(small, tmp_path):
    source, store = shutil.copy(small[0], tmp_path), ["--store", tmp_path / "store", *small[1:]]
    with Server(source, *store, "--allow-updates") as server:
        assert server.update("DELETE DATA { :a :knows :b } ; INSERT DATA { :b :knows :d }").status_code == 204
        expected = triples(server)
        assert "another server" in run("serve", "--port", 0, *store).stderr
    assert len(expected) == 3
    for sources in ([source], []):
        with Server(*sources, *store) as server:
            assert triples(server) == expected
            assert server.update("CLEAR ALL").status_code == 403
    (tmp_path / "small.ttl").write_text("<a:a> <a:b> <a:c> .")
    assert "has changed since it was loaded" in run("serve", source, "--port", 0, *store).stderr


def test_after_kill_9_every_acknowledged_update_is_there_whole(coneless_file, tmp_path):
    """Three clients send updates and Graph Store writes, while the model is replaced and the journal is folded."""
    dice, acknowledged, numbers = random.Random(0), set(), itertools.count()
    model = shutil.copy(coneless_file, tmp_path)

    def send(server, client):
        with pytest.raises(httpx.TransportError):  # noqa: PT012
            for number in numbers:
                half = f"[] <{BASE}batch> {number} . " * 20
                if client:
                    reply = server.update(f"INSERT DATA {{ {half} }} ; INSERT DATA {{ {half} }}")
                else:
                    reply = server.post("/store?default", content=half * 2, headers={"Content-Type": "text/turtle"})
                    os.utime(model, (0, time.time() // 1))
                assert reply.status_code == 204
                acknowledged.add(str(number))
                time.sleep(0.01)

    for round_number in range(KILLS + 1):
        with Server(CATALOGUE, "--model", model, "--store", tmp_path / "store", "--allow-updates") as server:
            counts = dict(server.rows("SELECT ?n (COUNT(*) AS ?c) { ?s :batch ?n } GROUP BY ?n"))
            assert acknowledged <= counts.keys()
            assert set(counts.values()) <= {"40"}
            if round_number < KILLS:
                assert server.update("DELETE WHERE { ?s :batch ?n }").is_success
                acknowledged.clear()
                kill = os.killpg if round_number % 2 else os.kill
                threading.Timer(dice.uniform(0.3, 2.5), kill, [server.process.pid, signal.SIGKILL]).start()
                with ThreadPoolExecutor(3) as clients:
                    list(clients.map(send, [server] * 3, range(3)))
    assert acknowledged


def test_updates_from_other_sites_and_to_other_hosts_are_refused(scratch):
    with mock_server(lambda *_: (200, {}, b"")) as (url, requests):
        assert scratch.update(f"LOAD SILENT <{url}>").status_code == 400
        assert scratch.update(f"INSERT {{ ?s ?p ?o }} WHERE {{ SERVICE <{url}> {{ ?s ?p ?o }} }}").status_code == 400
    assert requests == []
    for origin, status in {"http://other.example": 403, "null": 403, scratch.url: 204}.items():
        assert scratch.update("CLEAR SILENT GRAPH :g", headers={"Origin": origin}).status_code == status
    assert scratch.get("/sparql", params={"update": "CLEAR ALL"}).status_code == 405


def test_updates_beyond_loopback_need_a_token(small, tmp_path):
    options = [*small, "--store", tmp_path, "--allow-updates", "--allow-host", "proxy.example"]
    assert "QASE_UPDATE_TOKEN" in run("serve", "--port", 0, *options).stderr
    assert "needs --store" in run("serve", *small, "--allow-updates").stderr
    with Server(*options, environment={"QASE_UPDATE_TOKEN": "s3cret"}) as server:
        offers = [
            {},
            {"headers": {"Authorization": "Bearer wrong"}},
            {"headers": {"Authorization": "Bearer s3cret"}},
            {"auth": ("any", "s3cret")},
        ]
        assert [server.update("CLEAR ALL", **offer).status_code for offer in offers] == [401, 401, 204, 204]
        assert "s3cret" not in server.log


def test_predictions_follow_updates_and_a_new_model(model_file, tmp_path):
    served = shutil.copy(model_file, tmp_path)
    owner = "SELECT ?t { :Tax_Gateway :ownedBy ?t }"
    links = ":Tax_Gateway a :Service ; :partOf :Payments ; :calls :Tax_API ; :storesIn :Tax_Database"
    with Server(CATALOGUE, "--model", served, "--store", tmp_path / "store", "--allow-updates") as server:
        assert server.rows(owner) == []
        server.update(f"INSERT DATA {{ {links} ; :newPredicate :Dublin }}")
        assert [(team, source) for team, _, source in server.rows(owner, min_score=0.2)] == [
            (BASE + "Tax_Team", "cqd-a")
        ]
        assert server.get("/health").json()["drift"]["added"] == 5

        block = "SERVICE qase:predict { :Tax_Gateway :ownedBy ?t . qase:options qase:minScore 0.2 }"
        assert server.update(f"INSERT {{ :Tax_Gateway :ownedBy ?t }} WHERE {{ {block} }}").status_code == 400
        assert (
            server.update(f"INSERT {{ GRAPH :guesses {{ :Tax_Gateway :ownedBy ?t }} }} WHERE {{ {block} }}").status_code
            == 204
        )
        assert server.rows("SELECT ?t { GRAPH :guesses { ?s :ownedBy ?t } }", mode="exact") == [(BASE + "Tax_Team",)]

        server.update("DELETE DATA { :Tax_Gateway :calls :Tax_API ; :storesIn :Tax_Database }")
        assert server.rows(owner) == []
        server.update("INSERT DATA { :Tax_Gateway :ownedBy :Tax_Team }")
        assert server.rows(owner) == [(BASE + "Tax_Team", "1.0", "stored")]

        (tmp_path / "catalogue.qase").write_bytes(b"half a file")
        wait_until(lambda: "Still using the old one" in server.log)
        Model.load(model_file).save(served)
        wait_until(lambda: server.rows(owner) and "Now using the new" in server.log)


def quads_of(store):
    dataset = ox.Dataset(store)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def test_w3c_updates(suites, scratch):
    manifests, passed, excepted = Manifests(suites / "rdf-tests" / "sparql" / "sparql11"), 0, []

    def dataset(test, side):
        store = ox.Store()
        pattern = f"<{test}> {side} ?x {{ ?x ut:data ?f }} UNION {{ ?x ut:graphData [ ut:graph ?f ; rdfs:label ?g ] }}"
        for file, name in manifests.select(f"SELECT ?f ?g {{ {pattern} }}"):
            store.load(path=path_of(file), base_iri=file, to_graph=name and ox.NamedNode(name))
        return store

    for test, request in manifests.select("SELECT ?t ?r { ?t mf:action/ut:request ?r }"):
        if re.search(r"(?i)\bLOAD\b", read(request)):  # refused, even when SILENT, without --allow-service
            excepted.append(test)
            continue
        data = (
            f"GRAPH {quad.graph_name} {{ {quad.triple} }}".removeprefix("GRAPH DEFAULT {").removesuffix(
                "}" * (quad.graph_name == ox.DefaultGraph())
            )
            for quad in dataset(test, "mf:action")
        )
        assert scratch.update(f"DROP ALL ; INSERT DATA {{ {' . '.join(data)} }}").status_code == 204
        assert scratch.update(read(request)).status_code == 204, test
        reply = scratch.post(
            "/sparql/exact", data={"query": "SELECT ?s ?p ?o ?g { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"}
        )
        found = [ox.Quad(*row) for row in ox.parse_query_results(reply.content, ox.QueryResultsFormat.JSON)]
        assert quads_of(found) == quads_of(dataset(test, "mf:result")), test
        passed += 1
    print(passed, "passed; excepted:", excepted)
    assert passed > 85
    assert len(excepted) <= 2


@pytest.mark.parametrize("path", ["/sparql", "/sparql/exact"])
def test_w3c_protocol(suites, scratch, path):
    folder = suites / "rdf-tests" / "sparql" / "sparql11" / "protocol"
    graph = rdflib.Graph().parse(folder / "manifest.ttl")
    mf, ut = rdflib.Namespace(PREFIXES["mf"]), rdflib.Namespace(PREFIXES["ut"])
    ht, cnt = rdflib.Namespace("http://www.w3.org/2011/http#"), rdflib.Namespace("http://www.w3.org/2011/content#")
    tests = sorted(graph.subjects(rdflib.RDF.type, mf.ProtocolTest))
    assert len(tests) > 30
    for test in tests:
        scratch.update("DROP ALL")
        for data in graph.objects(test, ut.graphData):
            name, file = graph.value(data, rdflib.RDFS.label), graph.value(data, ut.graph)
            scratch.update(f"INSERT DATA {{ GRAPH <{name}> {{ {read(file)} }} }}")
        for request in graph.items(graph.value(graph.value(test, mf.action), ht.requests)):
            headers = graph.items(listed) if (listed := graph.value(request, ht.headers)) else []
            body, expected = graph.value(request, ht.body), graph.value(request, ht.resp)
            reply = scratch.request(
                str(graph.value(request, ht.methodName)),
                graph.value(request, ht.absolutePath).replace("/sparql/", path),
                headers={
                    str(graph.value(each, ht.fieldName)): str(graph.value(each, ht.fieldValue)) for each in headers
                },
                content=body and graph.value(body, cnt.chars).encode(graph.value(body, cnt.characterEncoding)),
            )
            assert f"{reply.status_code // 100}xx" in " ".join(graph.objects(expected, mf.expectedStatus)), (
                test,
                reply.text,
            )
            if (truth := graph.value(expected, mf.expectedBoolean)) is not None:
                answer = ox.parse_query_results(
                    reply.content, ox.QueryResultsFormat.from_media_type(reply.headers["Content-Type"])
                )
                assert bool(answer) == truth.toPython(), test


def test_a_bulk_update_keeps_the_predictions_and_a_full_pass_comes_despite_more_updates(coneless_file, tmp_path):
    owners, new = "SELECT ?s ?t { ?s :ownedBy ?t }", "SELECT ?t { :Tax_Gateway :ownedBy ?t }"
    with Server(CATALOGUE, "--model", coneless_file, "--store", tmp_path, "--allow-updates") as server:
        before = server.rows(owners, mode="predicted")
        server.update(
            'INSERT { ?s :seen "2027" } WHERE { ?s a ?class } ; INSERT DATA { :Ledger_Worker :ownedBy :Tax_Team . '
            ":Tax_Gateway a :Service ; :partOf :Payments ; :calls :Tax_API ; :storesIn :Tax_Database }"
        )
        # The one that now has its single owner must not keep a second.
        assert server.rows(owners, mode="predicted") == [row for row in before if row[0] != BASE + "Ledger_Worker"]
        numbers = itertools.count()
        wait_until(
            lambda: server.update(f"INSERT DATA {{ :Dublin :n {next(numbers)} }}") and server.rows(new, min_score=0.2),
            seconds=40,
        )
        assert len(server.rows(owners, mode="predicted")) > 0.8 * len(before)
