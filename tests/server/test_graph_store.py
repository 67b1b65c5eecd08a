"""The Graph Store Protocol at /store."""

from urllib.parse import quote

import pytest
import rdflib
from rdflib.compare import isomorphic

from tests.running import Server
from tests.w3c import PREFIXES

TURTLE = {"Content-Type": "text/turtle"}
GRAPH = "/store?graph=http://e.org/g"


def test_w3c(suites, scratch):
    folder, graph = suites / "rdf-tests" / "sparql" / "sparql11" / "graph-store-protocol", rdflib.Graph()
    for name in ("direct", "indirect"):
        graph.parse(folder / f"manifest-{name}.ttl")
    mf, ht = rdflib.Namespace(PREFIXES["mf"]), rdflib.Namespace("http://www.w3.org/2011/http#")
    chars, statuses = (
        rdflib.URIRef("http://www.w3.org/2011/content#chars"),
        {200: "OK", 201: "Created", 204: "NoContent", 404: "NotFound"},
    )

    def headers_of(message):
        headers = graph.items(listed) if (listed := graph.value(message, ht.headers)) else []
        return {graph.value(each, ht.fieldName).lower(): str(graph.value(each, ht.fieldValue)) for each in headers}

    tests = sorted(graph.subjects(mf.action))
    assert len(tests) == 14
    for test in tests:
        scratch.update("DROP ALL")
        location = ""
        for request in graph.items(graph.value(graph.value(test, mf.action), ht.requests)):
            body, expected = graph.value(request, ht.body), graph.value(request, ht.resp)
            reply = scratch.request(
                str(graph.value(request, ht.methodName)),
                graph.value(request, ht.absolutePath)
                .replace("/gsp", "/store", 1)
                .replace("$LOCATION$", quote(location)),
                headers=headers_of(request),
                content=body and graph.value(body, chars).encode(),
            )
            allowed = [each.partition("#")[2] for each in graph.objects(expected, mf.expectedStatus)]
            assert statuses.get(reply.status_code) in allowed, (test, reply.text)
            location = reply.headers["Location"] if graph.value(expected, mf.expectedLocation) else location
            if content := graph.value(expected, ht.body):
                texts = reply.text, graph.value(content, chars)
                assert isomorphic(*(rdflib.Graph().parse(data=text, format="turtle") for text in texts)), test


@pytest.mark.parametrize(
    "media_type", ["text/turtle", "application/n-triples", "application/rdf+xml", "application/ld+json"]
)
def test_what_is_read_can_be_put_back(scratch, media_type):
    scratch.update("DROP ALL")
    assert scratch.put(GRAPH, content='\ufeff<s> <p> "é"@fr, 5 .', headers=TURTLE).status_code == 201
    body = scratch.get(GRAPH, headers={"Accept": media_type}).content
    assert scratch.put("/store?default", content=body, headers={"Content-Type": media_type}).status_code == 204
    assert scratch.quads() == ["s p 5", "s p 5 g", "s p é", "s p é g"]


@pytest.mark.parametrize(
    ("path", "headers", "content", "status", "cause"),
    [
        (GRAPH, TURTLE, "<a:s> <a:p> <a:o> .\n<a:s> <a:p>", 400, "The request, line 2"),
        (GRAPH, TURTLE, b"<a:s> <a:p> '\xe9' .", 400, "not UTF-8"),
        (GRAPH, {"Content-Type": "application/trig"}, "<a:h> { <a:s> <a:p> 1 }", 400, "one graph at a time"),
        (GRAPH, {"Content-Type": "application/ld+json"}, '{"@context": "http://127.0.0.1:1/"}', 400, "is not fetched"),
        (GRAPH, {"Content-Type": "text/html"}, "<p>", 415, "text/turtle"),
        (GRAPH, {"Content-Type": "multipart/form-data; boundary=x"}, "--x\r\n\r\n<a:s>", 400, "cut short"),
        (GRAPH, TURTLE | {"Origin": "http://other.example"}, "", 403, "Another site"),
        (GRAPH + "&default", TURTLE, "", 400, "Name one graph"),
        ("/store", TURTLE, "", 400, "Name one graph"),
        ("/store?graph=a:b> {", TURTLE, "", 400, "not a valid IRI"),
        ("/store?default", TURTLE, "<a:g> a <urn:qase:PredictedGraph> .", 400, "would put guesses into the default"),
    ],
)
def test_a_refused_put_loses_nothing(scratch, path, headers, content, status, cause):
    scratch.update("DROP ALL ; INSERT DATA { :s :p :o GRAPH :g { :s :p :o } }")
    reply = scratch.put(path, content=content, headers=headers)
    assert (reply.status_code, cause in reply.text) == (status, True), reply.text
    assert scratch.quads() == ["s p o", "s p o g"]


def test_writing_has_the_guards_of_updates_and_reading_never_guesses(small, server, tmp_path):
    assert server.put(GRAPH, content="", headers=TURTLE).status_code == server.delete(GRAPH).status_code == 403
    stored = server.get("/store?default", headers={"Accept": "application/n-triples"}).text.count("\n")
    assert stored == server.get("/health").json()["graph"]["triples"]
    with Server(*small, "--store", tmp_path, "--allow-updates", environment={"QASE_UPDATE_TOKEN": "s3cret"}) as guarded:
        assert guarded.delete("/store?default").status_code == 401
        assert guarded.put(GRAPH, content=b" " * (65 << 20), headers=TURTLE, auth=("", "s3cret")).status_code == 413
        reply = guarded.post(GRAPH, content="<a:s> <a:p> <a:o o> .", headers=TURTLE, auth=("", "s3cret"))
        assert (reply.status_code, "percent-encoded" in reply.headers["Qase-Note"]) == (201, True)
