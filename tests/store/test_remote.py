import json
import time
from urllib.parse import parse_qs

import httpx
import pyoxigraph as ox
import pytest

from qase_sparql.deadline import Deadline
from qase_sparql.errors import QaseError, QueryTimeoutError
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.base import Call
from qase_sparql.store.remote.store import RemoteStore
from qase_sparql.store.sources import load
from tests.conftest import CATALOGUE, LEFT_OUT
from tests.running import Server, mock_server, oxigraph_server, run, virtuoso_server

RESULTS = {"Content-Type": "application/sparql-results+json"}
PREFIX = "PREFIX : <http://example.org/catalogue/> "
QUERIES = [
    "SELECT ?s ?n { ?s :ownedBy/:worksOn :Payments ; rdfs:label ?n } ORDER BY ?n",
    "SELECT ?s { ?s :partOf :Supply MINUS { ?s :writtenIn [ rdfs:label 'Go' ] } } ORDER BY ?qase_score ?s",
    "SELECT (COUNT(*) AS ?n) { ?s a :Service SERVICE qase:predict { ?s :ownedBy ?t } }",
]


@pytest.fixture(scope="module")
def catalogue():
    return load(CATALOGUE)


def capped(store, cap):
    def answer(_, body):
        result = json.loads(
            store.quads.query(parse_qs(body.decode())["query"][0]).serialize(format=ox.QueryResultsFormat.JSON)
        )
        del result["results"]["bindings"][cap:]
        return 200, RESULTS, json.dumps(result).encode()

    return answer


def test_an_endpoint_gives_the_same_rows_as_the_file(server, coneless_file):
    with oxigraph_server(CATALOGUE.read_bytes()) as url, Server("--endpoint", url, "--model", coneless_file) as front:
        for query in QUERIES:
            assert front.rows(PREFIX + query) == server.rows(PREFIX + query)
        assert front.ask(PREFIX + "ASK { :Dublin a :Region }").json()["boolean"]
        assert "Dublin" in front.ask(PREFIX + "DESCRIBE :Dublin").text
        links = (
            run("suggest", *source, "--model", coneless_file, "--format", "nt").stdout
            for source in (["--endpoint", url], [CATALOGUE])
        )
        assert next(links) == next(links) != ""


SCORING = [
    "SELECT ?t (qase:score(:Ledger_Worker, :ownedBy, ?t) AS ?p) { ?t a :Team } ORDER BY DESC(?p) ?t LIMIT 3",
    "SELECT ?s ?t { ?s :partOf :Payments . ?t a :Team FILTER(qase:score(?s, :ownedBy, ?t) > 0.5) } ORDER BY ?s ?t",
    "SELECT ?t { ?t a :Team BIND(qase:score(:Tax_API, :ownedBy, ?t) AS ?p) "
    "FILTER(?p = 1 && qase:score(?t, rdf:type, :Team) = 1) }",
    "SELECT ?s { ?s :ownedBy :Ledger_Team ; rdfs:label ?n FILTER(qase:score(?s, rdfs:label, ?n) = 1) } ORDER BY ?s",
    "SELECT (COUNT(*) AS ?n) { { SELECT ?t { ?t a :Team } } FILTER(qase:score(:Ledger_Worker, :ownedBy, ?t) < 0.5) }",
    "SELECT ?t (MAX(qase:score(?s, :ownedBy, ?t)) AS ?p) { ?t a :Team . ?s :calls :Tax_API } GROUP BY ?t ORDER BY ?t",
]


@pytest.fixture(params=["oxigraph", "virtuoso"])
def upstream(request, tmp_path):
    """The options for a real server that has the example in a named graph, and other data beside it."""
    graphs = {"http://e.org/g": CATALOGUE, "http://e.org/other": LEFT_OUT}
    with virtuoso_server(tmp_path, graphs) if request.param == "virtuoso" else oxigraph_server(b"") as url:
        for name, file in graphs.items() if request.param == "oxigraph" else ():
            store, headers = f"{url.removesuffix('query')}store?graph={name}", {"Content-Type": "text/turtle"}
            httpx.put(store, content=file.read_bytes(), headers=headers, trust_env=False).raise_for_status()
        yield "--endpoint", url, "--endpoint-graph", "http://e.org/g"


def test_a_chosen_graph_of_a_real_server_gives_the_same_rows_and_scores(server, coneless_file, upstream):
    def rows(each, query):
        found = each.rows(PREFIX + query, "/sparql" if "qase:score" in query else "/sparql/hybrid", top_k=1000)
        return [[round(float(cell), 5) if cell[0].isdigit() else cell for cell in row] for row in found]

    with Server(*upstream, "--model", coneless_file) as front:
        for query in QUERIES + SCORING:
            assert rows(front, query) == rows(server, query) != [], query
        outer = "SELECT * { ?s a :Service OPTIONAL { ?t a :Team FILTER(qase:score(?s, :ownedBy, ?t) > 0.5) } }"
        assert "only variables that the patterns of its own group bind" in front.ask(PREFIX + outer).text


def test_a_cap_on_results_is_paged_past_or_reported(catalogue):
    with mock_server(capped(catalogue, 137)) as (url, _):
        store = RemoteStore(url)
        assert read_graph(store).fingerprint == read_graph(catalogue).fingerprint
        with pytest.raises(QaseError, match="gave only 137 of the query's"):
            store.select("SELECT * { ?s ?p ?o }", Call())


def test_blank_nodes_are_evidence_where_they_come_in_one_answer(tmp_path):
    (tmp_path / "a.ttl").write_text("<a:a> <a:p> [ <a:p> <a:b> ], [ <a:p> [] ] .")
    local = load(tmp_path / "a.ttl")
    with mock_server(capped(local, 10)) as (url, _):
        assert read_graph(RemoteStore(url)).fingerprint == read_graph(local).fingerprint


def test_429_is_retried_with_credentials(catalogue, monkeypatch):
    monkeypatch.setenv("QASE_ENDPOINT_TOKEN", "s3cret")
    refusals = [(429, {"Retry-After": "0"}, b""), (503, {}, b"")]
    with mock_server(lambda *request: refusals.pop() if refusals else capped(catalogue, 9)(*request)) as (
        url,
        requests,
    ):
        assert len(RemoteStore(url).select("SELECT * { ?s ?p ?o } LIMIT 2", Call())) == 2
    assert [request.headers["Authorization"] for request in requests] == ["Bearer s3cret"] * 3


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {"Content-Type": "text/html"}, b"<html>Log in</html>"), "text/html that is not a SPARQL result"),
        ((200, RESULTS, b'{"head": {"vars": ["p"]}, "results": {"bindings": ['), "not a SPARQL result"),
        ((429, {"Retry-After": "0"}, b""), "answered 429, after 5 attempts"),
        ((401, {}, b""), "QASE_ENDPOINT_USER"),
        ((500, {}, b"out of order"), "answered 500: out of order"),
        ((400, {}, b"no such syntax"), "no such syntax"),
        ((301, {"Location": "/elsewhere"}, b""), "redirects to /elsewhere"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_upstream_gives_a_clear_error(reply, message):
    with mock_server(lambda *_: reply) as (url, requests), pytest.raises(QaseError, match=message):
        read_graph(RemoteStore(url))
    assert {request.path for request in requests} == {"/sparql"}


@pytest.mark.parametrize(
    ("rows", "truth"), [([{"__ASK_RETVAL": {"type": "literal", "value": "1"}}], True), ([], False)]
)
def test_virtuosos_answer_to_ask(rows, truth):
    body = json.dumps({"head": {"vars": ["__ASK_RETVAL"]}, "results": {"bindings": rows}}).encode()
    with mock_server(lambda *_: (200, RESULTS, body)) as (url, _):
        assert json.loads(RemoteStore(url).query("ASK {}", RESULTS["Content-Type"], Call()))["boolean"] is truth


def test_a_silent_upstream_is_left_at_the_deadline():
    with mock_server(lambda *_: time.sleep(1) or (200, {}, b"")) as (url, _), pytest.raises(QueryTimeoutError):
        RemoteStore(url).select("SELECT * {}", Call(Deadline(0.2)))
