"""A guess goes only to a client that asked for one, and never turns into a fact."""

import pyoxigraph as ox
import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLStore

from qase_sparql import Engine
from tests.conftest import CATALOGUE, LEFT_OUT
from tests.running import Server

C = rdflib.Namespace("http://example.org/catalogue/")
OWNER = f"SELECT ?t {{ <{C.Ledger_Worker}> <{C.ownedBy}> ?t }}"
GUESSED = 'SERVICE qase:predict { ?s :ownedBy ?t . qase:options qase:mode "predicted" }'


def test_clients_that_write_their_own_queries_get_the_stored_rows(server):
    stored = rdflib.Graph().parse(CATALOGUE)
    remote = rdflib.Graph(SPARQLStore(server.url + "/sparql"), "urn:x-rdflib:default")
    for subject, predicate, _ in sorted(rdflib.Graph().parse(LEFT_OUT))[:25]:
        assert set(remote.objects(subject, predicate)) == set(stored.objects(subject, predicate))
    federated = ox.Store().query(f"SELECT ?s ?t {{ SERVICE <{server.url}/sparql> {{ ?s <{C.ownedBy}> ?t }} }}")
    assert sorted((row["s"].value, row["t"].value) for row in federated) == sorted(
        (str(service), str(team)) for service, team in stored.subject_objects(C.ownedBy)
    )


@pytest.mark.parametrize(
    ("query", "options", "is_guessed"),
    [
        (OWNER, {}, False),
        (OWNER + " # ?qase_score", {"format": "json"}, False),
        (OWNER.replace("?t", "?qase_score"), {}, False),
        (OWNER, {"mode": "exact", "min_score": "0.1"}, False),
        *((OWNER, {name: value}, True) for name, value in {"mode": "fallback", "min_score": 0.5, "top_k": 9}.items()),
        *((OWNER, {name: value}, True) for name, value in {"method": "auto", "explain": "true"}.items()),
        (OWNER.replace("?t", "?t $qase_source", 1), {}, True),
        (OWNER + " ORDER BY ?qase_score", {}, True),
        ("SELECT ?t { SERVICE qase:predict { :Ledger_Worker :ownedBy ?t } }", {}, True),
        ("SELECT ?t { ?t a :Team FILTER(qase:score(:Ledger_Worker, :ownedBy, ?t) > 0.5) }", {}, True),
    ],
)
def test_sparql_guesses_only_when_asked(server, query, options, is_guessed):
    assert [row[0] for row in server.rows(query, "/sparql", **options)] == [str(C.Ledger_Team)] * is_guessed


def test_both_paths_are_shown_and_a_mode_holds_for_every_request(server, coneless_file):
    assert server.ask(OWNER, "/sparql").json()["head"]["vars"] == ["t"]
    assert [row[::2] for row in server.rows(OWNER, "/sparql/hybrid")] == [(str(C.Ledger_Team), "cqd-a")]
    for text in (server.log, server.get("/sparql").text.replace(">", ",")):
        assert all(f"{server.url}{path}," in text for path in ("/sparql", "/sparql/hybrid"))
    with Server(CATALOGUE, "--model", coneless_file, "--mode", "hybrid") as hybrid:
        assert hybrid.rows(OWNER, "/sparql") == server.rows(OWNER, "/sparql/hybrid")
        assert hybrid.rows(OWNER, "/sparql/exact") == []


def test_written_guesses_never_reach_the_default_graph(coneless_file, tmp_path):
    (source := tmp_path / "more.trig").write_text(f"<{C.facts}> {{ <{C.a}> <{C.b}> <{C.c}> }}")
    with Server(
        CATALOGUE, source, "--model", coneless_file, "--store", tmp_path / "store", "--allow-updates"
    ) as server:
        for update in (
            f"INSERT {{ GRAPH :guesses {{ ?s :ownedBy ?t }} }} WHERE {{ {GUESSED} }}",
            f"INSERT {{ GRAPH ?t {{ ?s :ownedBy ?t }} }} WHERE {{ {GUESSED} }}",
            "INSERT { GRAPH :scored { :Ledger_Worker :ownedBy ?t } } "
            "WHERE { ?t a :Team FILTER(qase:score(:Ledger_Worker, :ownedBy, ?t) > 0.5) }",
            "COPY :guesses TO :copy",
        ):
            assert server.update(update).status_code == 204
        before = server.quads()
        for update in (
            f"INSERT {{ GRAPH :facts {{ ?s :ownedBy ?t }} }} WHERE {{ {GUESSED} }}",
            f"INSERT {{ GRAPH ?g {{ ?s :ownedBy ?t }} }} WHERE {{ {GUESSED} VALUES ?g {{ :facts }} }}",
            "ADD :guesses TO DEFAULT",
            "MOVE :copy TO :facts",
        ):
            assert "would put guesses into" in server.update(update).text
        assert server.quads() == before
        table = server.ask("SELECT ?s ?p ?o ?g { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }", "/sparql/exact")
        quads = [ox.Quad(*row) for row in ox.parse_query_results(table.content, ox.QueryResultsFormat.JSON)]
        (tmp_path / "alone.ttl").write_text(server.ask("CONSTRUCT { ?s ?p ?o } { GRAPH :guesses { ?s ?p ?o } }").text)
        accept = "INSERT { ?s ?p ?o } WHERE { GRAPH :scored { ?s ?p ?o FILTER(?o != qase:PredictedGraph) } }"
        assert (server.update(accept).status_code, len(server.rows(OWNER, "/sparql"))) == (204, 1)
    for name in ("dump.nq", "dump.trig", "dump.jsonld"):
        ox.serialize(quads, tmp_path / name)
    for sources in (*tmp_path.glob("dump.*"), [CATALOGUE, tmp_path / "alone.ttl"]):
        engine = Engine(sources, coneless_file)
        assert list(engine.query(OWNER, mode="exact")) == []
        assert len(engine.query(f"SELECT * {{ GRAPH <{C.guesses}> {{ ?s <{C.ownedBy}> ?t }} }}", mode="exact")) > 10
