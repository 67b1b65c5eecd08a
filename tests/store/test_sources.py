import bz2
import gzip
import lzma

import pyoxigraph as ox
import pytest
import rdflib

from qase_sparql.errors import SourceError
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load

TURTLE = '''@prefix : <http://e.org/> .
:a :knows :b, [ :knows [ :name "Zoë"@fr ] ], [ :knows :a ] ;
   :note """two
lines""" .
'''
RDF_XML = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE rdf:RDF [ {entities} ]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e.org/">
  {body}
</rdf:RDF>"""


def fingerprint(*sources):
    return read_graph(load(list(sources))).fingerprint


def triples(source, **options):
    return {
        str(quad.triple)
        for quad in load(source, **options).quads.quads_for_pattern(None, None, None, ox.DefaultGraph())
    }


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("name", ["a.nt", "a.nq", "a.trig", "a.n3", "a.rdf", "a.owl", "a.xml", "a.jsonld", "é a.TTL"])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".GZ", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)]
)
def test_the_same_triples_give_the_same_graph_however_they_are_saved(write, name, suffix, pack):
    syntax = ox.RdfFormat.from_extension(name.split(".")[1].lower()) or ox.RdfFormat.RDF_XML
    saved = b"\xef\xbb\xbf" + ox.serialize(ox.parse(TURTLE, ox.RdfFormat.TURTLE), format=syntax).replace(b"\n", b"\r\n")
    clean, other = (read_graph(load(path)) for path in (write("clean.ttl", TURTLE), write(name + suffix, pack(saved))))
    assert (other.fingerprint, other.links.tolist()) == (clean.fingerprint, clean.links.tolist())


def test_graphs_in_memory_folders_and_crlf_are_the_same_too(write, tmp_path):
    clean = write("clean.ttl", TURTLE)
    write("folder/crlf.ttl", TURTLE.replace("\n", "\r\n"))
    write("folder/README.txt", "not data")
    sources = [rdflib.Graph().parse(clean), load(clean).quads, tmp_path / "folder"]
    assert set(map(fingerprint, sources)) == {fingerprint(clean, clean)}
    assert fingerprint(write("other.ttl", TURTLE.replace("Zoë", "Zoe"))) != fingerprint(clean)


def test_named_graphs_are_copied_but_n3_formulas_are_not(write):
    trig = write("a.trig", "<a:g> { <a:a> <a:b> <a:c> }")
    assert triples(trig) == {"<a:a> <a:b> <a:c>"}
    assert triples(trig, merge_graphs=False) == set()
    assert "<a:a> <a:b> <a:c>" not in triples(write("a.n3", "<a:x> <a:doubts> { <a:a> <a:b> <a:c> } ."))


def test_relative_iris_resolve_against_the_file(write):
    path = write("a.ttl", "<#a> <a:b> <a:c> .")
    assert triples(path) == {f"<{path.as_uri()}#a> <a:b> <a:c>"}


def test_invalid_iris_are_encoded_and_counted(write):
    path = write("a.ttl", "<http://e.org/AVG_%> <a:b> <http://e.org/a b>, [] .")
    assert "<http://e.org/AVG_%25> <a:b> <http://e.org/a%20b>" in triples(path)
    assert len(triples(path)) == 2
    assert "2 invalid IRIs" in load(path).notes[0]


def test_a_table_of_names(write):
    path = write("a.tsv", "head\trelation\ttail\r\nnan\tlives in\thttp://e.org/x\t\r\n\r\n")
    assert triples(path) == {"<urn:qase:name:nan> <urn:qase:name:lives%20in> <http://e.org/x>"}


def test_a_tables_header_gives_the_order_of_its_columns(write):
    path = write("a.tsv", "Head\ttail\trelation\tnote\nzoe\u0308\t50%\tr\tany")
    assert triples(path) == {"<urn:qase:name:zoë> <urn:qase:name:r> <urn:qase:name:50%25>"}


def test_xml_in_latin_1_with_entities(write):
    body = '<rdf:Description rdf:about="&e;a"><name>Zoë</name></rdf:Description>'
    text = RDF_XML.format(encoding="ISO-8859-1", entities='<!ENTITY e "http://e.org/">', body=body)
    assert triples(write("a.rdf", text.encode("latin-1"))) == {'<http://e.org/a> <http://e.org/name> "Zoë"'}


@pytest.mark.parametrize("name", ["a.ttl", "a.rdf", "a.jsonld", "a.tsv"])
def test_an_empty_file_is_an_empty_graph(write, name):
    assert read_graph(load(write(name, "\n"))).triple_count == 0


NESTED = '<!ENTITY e0 "laugh">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ttl", "<a:a> <a:b> <a:c> .\n<a:a> <a:b> .", "a.ttl, line 2, column 13: "),
        ("a.ttl", '<a:a> <a:b> <a:c> .\n<a:a> <a:b> "é" .'.encode("latin-1"), "line 2: this is not UTF-8"),
        ("a.ttl.gz", gzip.compress(TURTLE.encode())[:40], "truncated"),
        ("a.tsv", "a\tb\tc\na\tb", "line 2: expected a subject, a predicate and an object"),
        ("a.docx", "", "names no RDF syntax"),
        (
            "a.jsonld",
            '{"@context": "http://127.0.0.1:9/c.jsonld", "@id": "a:a"}',
            "<http://127.0.0.1:9/c.jsonld> is remote",
        ),
        ("a.jsonld", '{"@context": [{"e": "a:"}, "http://127.0.0.1:9/c"]}', "<http://127.0.0.1:9/c> is remote"),
        ("a.rdf", RDF_XML.format(encoding="utf-8", entities="", body="<a>\n</b>"), "line 5: mismatched tag"),
        (
            "a.rdf",
            RDF_XML.format(encoding="utf-8", entities="", body='<a/>\n<a rdf:ID="x" rdf:about="y"/>\n<a/>'),
            "line 5: ",
        ),
        ("a.rdf", RDF_XML.format(encoding="utf-8", entities=NESTED, body="<a><b>&e10;</b></a>"), "amplification"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(write, name, content, message):
    with pytest.raises(SourceError, match=message):
        load(write(name, content))


def test_published_files_load(data):
    graphs = data / "graphs"
    assert fingerprint(graphs / "schemaorg.jsonld.gz") == fingerprint(graphs / "schemaorg.nq.gz")
    for name, size in {"aifb.n3": 29_226, "ebu3b_brick.ttl": 13_753, "EDAM_1.25.owl": 36_888}.items():
        assert read_graph(load(graphs / f"{name}.gz")).triple_count == size
