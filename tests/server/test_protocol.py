import json
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import httpx
import psutil
import pyoxigraph as ox
import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper import JSON, SPARQLWrapper

from tests.conftest import CATALOGUE, ROOT
from tests.running import Server, mock_server, run, wait_until

BASE = "http://example.org/catalogue/"
QUERY = f"PREFIX : <{BASE}> SELECT ?s ?n {{ ?s :ownedBy/:worksOn :Payments ; rdfs:label ?n }}"
GRAPH_QUERY = "#SELECT\nCONSTRUCT WHERE { :Dublin ?p ?o }"
CROSS_PRODUCT = "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
SLOW = CROSS_PRODUCT.replace("*", "(COUNT(*) AS ?n)")


def test_every_interface_gives_the_same_rows(server, engine, model_file):
    def plain(rows):
        return [(str(s), str(n), float(score), str(source)) for s, n, score, source in rows]

    def from_json(answer):
        return plain([row[name]["value"] for name in answer["head"]["vars"]] for row in answer["results"]["bindings"])

    expected = plain(engine.query(QUERY))
    assert {row[-1] for row in expected} == {"stored", "cqd-a"}
    client = SPARQLWrapper(server.url + "/sparql/hybrid", returnFormat=JSON)
    client.setQuery(QUERY)
    assert from_json(client.queryAndConvert()) == expected
    assert plain(rdflib.Graph(SPARQLStore(server.url + "/sparql/hybrid")).query(QUERY)) == expected
    curl = ["curl", "-sS", "--noproxy", "*", server.url + "/sparql/hybrid", "--data-urlencode", f"query={QUERY}"]
    assert from_json(json.loads(subprocess.check_output(curl))) == expected
    assert from_json(server.get("/sparql/hybrid", params={"query": QUERY}).json()) == expected
    assert (
        from_json(
            server.post("/sparql/hybrid", content=QUERY, headers={"Content-Type": "application/sparql-query"}).json()
        )
        == expected
    )
    assert (
        from_json(
            json.loads(run("query", CATALOGUE, "--model", model_file, "--query", QUERY, "--format", "json").stdout)
        )
        == expected
    )
    assert server.rows(QUERY, "/sparql/exact", mode="hybrid") == [row[:2] for row in expected if row[-1] == "stored"]


def test_the_score_function_works_through_the_workers(server, engine):
    query = "SELECT ?t (qase:score(:Tax_API, :ownedBy, ?t) AS ?p) { ?t a :Team } ORDER BY DESC(?p) LIMIT 3"
    assert [float(row[1]) for row in server.rows(query)] == [float(row.p) for row in engine.query(query)]


@pytest.mark.parametrize(
    ("query", "accept", "media_type"),
    [
        (QUERY, "", "application/sparql-results+json"),
        (QUERY, "*/*", "application/sparql-results+json"),
        (QUERY, "text/csv;q=0.5, application/sparql-results+xml;q=0.9, */*;q=0.1", "application/sparql-results+xml"),
        (QUERY, "text/html, image/gif, *; q=.2, */*; q=.2", "application/sparql-results+json"),
        (QUERY, "text/csv", "text/csv"),
        ("ASK {}", "text/tab-separated-values", "text/tab-separated-values"),
        (GRAPH_QUERY, "*/*", "text/turtle"),
        (GRAPH_QUERY, "application/sparql-results+xml, application/rdf+xml", "application/rdf+xml"),
        (GRAPH_QUERY, "application/ld+json", "application/ld+json"),
        (GRAPH_QUERY, 'application/ld+json;profile="http://www.w3.org/ns/json-ld#expanded"', "application/ld+json"),
        (GRAPH_QUERY, 'text/turtle;q=0.5, application/ld+json; profile="a:b,c;q=0"; q=0.9', "application/ld+json"),
        (QUERY, "text/csv; charset=utf-8; header=present", "text/csv"),
        (GRAPH_QUERY, "application/n-quads", "application/n-quads"),
    ],
)
def test_negotiation(server, query, accept, media_type):
    reply = server.get("/sparql", params={"query": query}, headers={"Accept": accept})
    assert reply.headers["Content-Type"].partition(";")[0] == media_type
    if query == GRAPH_QUERY:
        assert len(list(ox.parse(reply.content, ox.RdfFormat.from_media_type(media_type)))) == 2
    elif "xml" in media_type:
        assert ElementTree.fromstring(reply.content).tag.endswith("sparql")


@pytest.mark.parametrize(
    ("request_parts", "status", "message"),
    [
        ({"data": {"query": "SELECT ?x {\n?x }"}}, 400, "Line 2, column 4: found '}'; expected"),
        ({"data": {"query": "ASK {}", "min_score": "high"}}, 400, "min_score must be"),
        ({"data": {"query": ["ASK {}", "ASK {}"]}}, 400, "one `query`"),
        ({"data": {"query": "ASK {}", "default-graph-uri": "a b"}}, 400, "not a valid IRI"),
        ({"data": {"update": "CLEAR ALL"}}, 403, "Updates are off"),
        ({"data": {"query": "ASK {}"}, "headers": {"Accept": "image/png"}}, 406, "can be given as"),
        ({"data": {"query": "ASK {}"}, "headers": {"Host": "rebound.example"}}, 400, "Invalid host"),
        ({"content": "ASK {}", "headers": {"Content-Type": "text/plain"}}, 415, "Content-Type"),
        ({"content": b"ASK {} #\xe9", "headers": {"Content-Type": "application/sparql-query"}}, 400, "not UTF-8"),
        ({"data": {"query": "x" * 4_000_001}}, 400, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_requests(server, request_parts, status, message):
    reply = server.post("/sparql", **request_parts)
    assert (reply.status_code, message in reply.text) == (status, True), reply.text


def test_notes_health_description_metrics_and_log(server):
    reply = server.ask("SELECT * { <urn:é> :ownedBy ?secret }")
    assert "no entity <urn:%C3%A9>" in reply.headers["Qase-Note"]
    assert (
        "Access-Control-Allow-Origin" not in server.get("/health", headers={"Origin": "http://other.example"}).headers
    )
    health = server.get("/health").json()
    assert (health["graph"]["triples"] > 3000, health["model"]["overall"]["recall"] > 0.5) == (True, True)
    assert f"<{server.url}/sparql>" in server.get("/sparql").text
    assert 'qase_requests_total{path="/sparql/hybrid",status="200"}' in server.get("/metrics").text
    assert re.search(r"127.0.0.1 POST /sparql/hybrid 200 \d+ B [\d.]+ ms", server.log)
    assert "secret" not in server.log


def test_workers_never_import_torch(server):
    server.ask("ASK {}")
    processes = psutil.Process(server.process.pid).children(recursive=True)
    assert len(processes) >= 2
    assert not any("torch" in mapped.path for process in processes for mapped in process.memory_maps())


def test_a_large_result_is_streamed_whole(server):
    reply = server.post("/sparql/exact", data={"query": CROSS_PRODUCT + " LIMIT 60000", "format": "tsv"})
    assert (reply.headers["Transfer-Encoding"], reply.text.count("\n")) == ("chunked", 60_001)
    assert len(server.rows(CROSS_PRODUCT + " LIMIT 8000")) == 8000


def test_work_stops_when_the_client_hangs_up(server):
    with pytest.raises(httpx.ReadTimeout):
        server.post("/sparql", data={"query": SLOW}, timeout=0.5)
    wait_until(lambda: "qase_requests_in_progress 0.0" in server.get("/metrics").text, seconds=10)


def test_no_query_takes_it_down_and_sigterm_drains(coneless_file):
    costly = [
        SLOW,
        CROSS_PRODUCT,
        CROSS_PRODUCT + " ORDER BY ?a",
        "SELECT ?x { BIND(" + "SUBSTR(" * 40 + '"a"' + ", 1)" * 40 + " AS ?x) }",
        "ASK { VALUES ?x { " + "1 " * 1_500_000 + "} }",
    ]
    with Server(CATALOGUE, "--model", coneless_file, "--timeout", 1.5) as server, ThreadPoolExecutor(8) as threads:
        expected = server.rows(QUERY)
        replies = [threads.submit(server.ask, query) for query in costly]
        while not all(reply.done() for reply in replies):
            assert server.rows(QUERY) == expected
        assert all(reply.result().status_code in (422, 504) for reply in replies)
        with (
            pytest.raises(httpx.RemoteProtocolError),
            server.stream("POST", "/sparql/exact", data={"query": CROSS_PRODUCT}) as reply,
        ):
            sum(map(len, reply.raise_for_status().iter_raw()))

        processes = psutil.Process(server.process.pid).children(recursive=True)
        last = threads.submit(server.ask, SLOW)
        time.sleep(0.5)
        server.process.terminate()
        assert (last.result().status_code, server.process.wait(20)) == (504, 0)
        wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes))


def test_overload_gets_503_and_only_allowed_services_are_reached(coneless_file):
    one_row = json.dumps(
        {"head": {"vars": ["x"]}, "results": {"bindings": [{"x": {"type": "literal", "value": "far"}}]}}
    ).encode()
    with (
        mock_server(lambda *_: (200, {"Content-Type": "application/sparql-results+json"}, one_row)) as (url, requests),
        Server(
            CATALOGUE, "--model", coneless_file, "--timeout", 4, "--allow-service", url, "--cors", "http://page.example"
        ) as server,
        ThreadPoolExecutor(150) as threads,
    ):
        assert server.ask(f"SELECT ?x {{ SERVICE <{url}/other> {{ ?x ?y ?z }} }}").status_code == 400
        assert requests == []
        assert server.rows(f"SELECT ?x {{ SERVICE <{url}> {{ ?x ?y ?z }} }}") == [("far", "1.0", "stored")]
        assert server.get("/health", headers={"Origin": "http://page.example"}).headers["Access-Control-Allow-Origin"]
        refused = [reply for reply in threads.map(server.ask, [SLOW] * 150) if reply.status_code == 503]
        assert refused
        assert refused[0].headers["Retry-After"] == "1"


def test_mutated_requests_give_no_500_and_no_outgoing_request(server):
    dice = random.Random(0)
    with mock_server(lambda *_: (200, {}, b"")) as (url, requests):
        seeds = [file.read_text() for file in (ROOT / "examples" / "queries").glob("*.rq")] + [
            f"PREFIX : <{url}> SELECT * {{ ?s ?p true SERVICE : {{ ?a ?b '\\u0022' }} }} LIMIT 1",
            "SELECT ?s ( ?qase_score * 2 AS ?d ) { { ?s :partOf [ :worksOn ?p ] } "
            "UNION { ?s :calls / ^ :calls :Tax_API } MINUS { ?s a :Team } "
            "FILTER ( ?s != :a && NOT EXISTS { ?s :uses ?u } ) } ORDER BY DESC ( ?d ) LIMIT 3 OFFSET 1",
            "SELECT * { VALUES ?s { :Tax_API 1 UNDEF } OPTIONAL { SERVICE qase:predict { ?s :uses ?u . "
            "qase:options qase:topK 1 ; qase:minScore 0 ; qase:score ?p } } "
            "BIND ( qase:score ( ?s , :uses , ?u ) AS ?q ) }",
        ]
        words = [word for seed in seeds for word in seed.split()] + [
            "\\u0053ERVICE",
            "#",
            "\n",
            '"',
            "_:b",
            "\0",
            "1e999",
        ]
        statuses = []
        for _ in range(1200):
            parts = re.sub(r"#.*", "", dice.choice(seeds)).split()
            for _ in range(dice.randint(0, 2)):
                place = dice.randrange(len(parts))
                parts[place : place + dice.randint(0, 2)] = dice.choices(words, k=dice.randint(0, 2))
            text = "".join(part + " " * (dice.random() < 0.98) for part in parts)
            options = {
                "mode": dice.choice(["hybrid", "predicted", "fallback", "exact"]),
                "method": dice.choice(["auto", "qase"]),
            }
            reply = server.ask(
                text, **options, min_score=dice.choice(["0.5", "0.01", "auto"]), explain=dice.random() < 0.3, top_k=20
            )
            statuses.append(reply.status_code)
            assert reply.status_code in (200, 400), text
        assert statuses.count(200) > 200
        assert requests == []
