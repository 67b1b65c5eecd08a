"""`--endpoint` in front of servers that are correct but for one habit."""

import hashlib
import json
import os
import re
from urllib.parse import parse_qs
from urllib.request import parse_http_list, parse_keqv_list

import pyoxigraph as ox
import pytest

from tests.conftest import CATALOGUE
from tests.handmade import store_of
from tests.running import mock_server, run

PREFIX = "PREFIX : <http://example.org/catalogue/> "
OWNER = PREFIX + "SELECT ?t { :Ledger_Worker :ownedBy ?t }"


def catalogue(more=""):
    store = store_of(more)
    store.load(path=CATALOGUE)
    return store


def endpoint(store, cap=None, edit=str, syntax=ox.QueryResultsFormat.JSON):
    def answer(_, body):
        form = parse_qs(body.decode())
        graphs = [ox.NamedNode(iri) for iri in form.get("default-graph-uri", [])]
        result = store.query(form["query"][0], default_graph=graphs or None)
        if isinstance(result, ox.QueryTriples):
            return (
                200,
                {"Content-Type": "text/turtle"},
                edit("".join(f"{each} .\n" for each in list(result)[:cap])).encode(),
            )
        lines = result.serialize(format=ox.QueryResultsFormat.TSV).splitlines(keepends=True)[: cap and cap + 1]
        text = ox.parse_query_results(b"".join(lines), ox.QueryResultsFormat.TSV).serialize(format=syntax).decode()
        return 200, {"Content-Type": syntax.media_type}, edit(text).encode()

    return answer


def ask(url, query, *options, **environment):
    options = options or ("--mode", "exact")
    return run("query", "--endpoint", url, "--format", "tsv", "--query", query, *options, env=os.environ | environment)


@pytest.mark.parametrize("cap", [100, 137])
def test_a_cut_graph_never_looks_whole(cap):
    store = store_of(" ".join(f":hub :has :o{number} ." for number in range(250)))
    with mock_server(endpoint(store, cap)) as (url, _):
        for query in ("CONSTRUCT WHERE { ?s ?p ?o }", "DESCRIBE <http://e.org/hub>", "SELECT * { ?s ?p ?o }"):
            result = ask(url, query)
            assert (result.returncode, result.stdout, f"gave only {cap}" in result.stderr) == (1, "", True)
        assert ask(url, f"CONSTRUCT WHERE {{ ?s ?p ?o }} LIMIT {cap}").stdout.count("\n") == cap
    with mock_server(endpoint(store)) as (url, _):
        assert ask(url, "DESCRIBE <http://e.org/hub>").stdout.count("\n") == 250


@pytest.mark.parametrize("cap", [None, 200])
def test_numbers_that_print_alike(model_file, cap):
    store = catalogue(" ".join(f":s{number} :latitude 52.3702157e0, 52.3702161e0 ." for number in range(150)))
    with mock_server(endpoint(store, cap, lambda text: re.sub(r"52\.3702\d+", "52.3702", text))) as (url, _):
        assert "Ledger_Team" in ask(url, OWNER, "--model", model_file).stdout


@pytest.mark.parametrize("syntax", [ox.QueryResultsFormat.JSON, ox.QueryResultsFormat.XML])
def test_invalid_iris_are_treated_as_in_a_file(model_file, syntax):
    store = catalogue(":s :p :lemon%20balm, <http://e.org:1234/> .")
    answer = endpoint(store, None, lambda text: text.replace("%20", " ").replace(":1234", ":port"), syntax)
    with mock_server(answer) as (url, _):
        result = ask(url, OWNER, "--model", model_file)
        assert "Ledger_Team" in result.stdout
        assert all(words in result.stderr for words in ("1 invalid IRI was percent-encoded", "1 triple was left out"))
        for form in ("SELECT ?o", "CONSTRUCT { ?s ?p ?o }"):
            assert "lemon%20balm>" in ask(url, form + ' { ?s ?p ?o FILTER(CONTAINS(STR(?o), "lemon")) }').stdout
        assert "a term that is not valid" in ask(url, "SELECT ?o { <http://e.org/s> ?p ?o }").stderr


def test_a_digest_challenge_is_answered():
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request, body):
        scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Digest":
            given = parse_keqv_list(parse_http_list(rest))
            parts = md5("me", "data", "s3cret"), "n", given["nc"], given["cnonce"], "auth", md5("POST", "/sparql")
            if given["response"] == md5(*parts):
                return endpoint(store_of(":a :b :c ."))(request, body)
        return 401, {"WWW-Authenticate": 'Digest realm="data", nonce="n", qop="auth"'}, b""

    with mock_server(answer) as (url, _):
        right, wrong = (
            ask(url, "ASK { ?s ?p ?o }", QASE_ENDPOINT_USER="me", QASE_ENDPOINT_PASSWORD=password)
            for password in ("s3cret", "other")
        )
    assert (right.stdout, "refused access (401)" in wrong.stderr) == ("true\n", True)


@pytest.mark.parametrize("order", ["", "ORDER BY ?name ?s"])
def test_predicted_rows_go_up_in_batches(model_file, order):
    correct = endpoint(catalogue())

    def answer(request, body):
        blocks = re.findall(r"VALUES \([^)]*\) \{([^}]*)\}", parse_qs(body.decode())["query"][0])
        is_too_long = any(block.count("(") > 4000 for block in blocks)
        return (500, {}, b"too many") if is_too_long else correct(request, body)

    query = f"{PREFIX} SELECT ?s ?name {{ ?s :calls ?o . ?o rdfs:label ?name }} {order}"
    options = ["--model", model_file, "--min-score", "0", "--top-k", "5000"]
    with mock_server(answer) as (url, _):
        rows = ask(url, query, *options).stdout.splitlines()
    assert sum("cqd-a" in row for row in rows) == 5000
    assert sorted(rows) == sorted(
        run("query", CATALOGUE, "--format", "tsv", "--query", query, *options).stdout.splitlines()
    )


def test_a_query_that_timed_out_is_sent_once():
    body = json.dumps({"query": "#" * 500, "exception": "Operation timed out. Last operation: Join"}).encode()
    with mock_server(lambda *_: (429, {"Content-Type": "application/json"}, body)) as (url, requests):
        assert "answered 429: Operation timed out. Last operation: Join" in ask(url, "ASK {}").stderr
    assert len(requests) == 1


def test_data_in_named_graphs(model_file):
    query = "SELECT ?o { ?s ?p ?o }"
    with mock_server(endpoint(store_of(":g { :a :b :c } :h { :a :b :d }"))) as (url, _):
        for options in ((), ("--model", model_file)):
            assert "give --endpoint-graph IRI" in ask(url, query, *options).stderr
        chosen = url + "?default-graph-uri=http%3A%2F%2Fe.org%2Fg"
        assert ((result := ask(chosen, query)).stdout, result.stderr) == ("?o\n<http://e.org/c>\n", "")
        assert ask(chosen, "SELECT ?o FROM <http://e.org/h> { ?s ?p ?o }").stdout == "?o\n<http://e.org/d>\n"
