"""Files of the kinds that people really have, from `tests/cases` and beside it. None may be misread in silence."""

import json
import subprocess
import zipfile

import pyoxigraph as ox
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st

from qase_sparql import Engine, QaseError
from tests.conftest import CASES
from tests.running import COMMAND, Server, run

GARDEN, NAME = "http://example.org/garden/", "urn:qase:name:"
VISITS = ["bee visits thyme", "moth visits sage"]
ONE, TWO = "<a:a> <a:b> <a:c> .\n", "\n<a:a> <a:b> <a:d> ."
SOUND = ["a:a a:b a:c", "a:a a:b a:d"]


def read(source):
    """The triples in short names, and all the notes."""
    engine = Engine(source)
    rows = engine.query("SELECT ?s ?p ?o { ?s ?p ?o }", mode="exact")
    triples = (" ".join(term.removeprefix(GARDEN).removeprefix(NAME) for term in row) for row in rows)
    return sorted(triples), "\n".join(engine.notes)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    ("name", "triples", "note"),
    [
        ("id-with-space.jsonld", ["bee visits lemon%20balm", "bee visits thyme"], "1 invalid IRI was percent-encoded"),
        ("undefined-key.jsonld", ["bee visits thyme"], "does not define it: avoids"),
        ("no-context.json", [], "does not define it: id; visits"),
        ("header-source-target.tsv", VISITS, ""),
        ("header-other-order.tsv", VISITS, ""),
        ("kgx", ["PLANT:1 growsIn PLANT:2"], "a table of nodes"),
        ("quote-swallows-lines.tsv", ["leek height 12%22", "rose called %22Queen", "thyme growsIn bed2"], ""),
        ("quote-in-name.tsv", ["%22Gold%22%20sage growsIn bed1", "thyme growsIn bed2"], ""),
        ("links.csv", ["bee visits thyme", "moth visits sage,%20purple"], ""),
        ("literals.ttl", ["bed1 number 1", "bed1 plants 12", "bed1 width 1.5"], "3 literals are kept in canonical"),
        ("cr-reference.rdf", ["bed1 sign Keep\r\noff"], ""),
        ("crlf-in-string.ttl", ["bed1 sign Keep\noff"], ""),
        ("space-and-percent.nt", ["lemon%20balm growsIn bed1", "lemon%20balm growsIn bed2"], "two IRIs became one"),
        ("bad-lang.rdf", ["thyme growsIn bed1", "thyme name thyme"], '1 triple was left out: "Thymian"@de_'),
        ("bad-port.nt", ["bee visits thyme"], "1 triple was left out: <http://seeds.example:shop/thyme>"),
        ("relative-base.rdf", ["beds/bed1 holds beds/thyme"], ""),
        ("garden.zip", ["bee visits sage", "bee visits thyme", "sage growsIn bed2", "thyme growsIn bed1"], ""),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_cases(name, triples, note):
    found, notes = read(CASES / name)
    assert found == triples
    assert note in notes


@pytest.mark.parametrize(("name", "count"), [("protege", 5), ("protege/main.ttl", 5), ("turtle-inside.owl", 2)])
def test_ontologies_load_whole_and_without_a_note(name, count):
    triples, notes = read(CASES / name)
    assert (len(triples), notes) == (count, "")


def test_an_import_that_no_catalog_names_is_noted(write):
    triples, notes = read(write("main.ttl", (CASES / "protege" / "main.ttl").read_text()))
    assert (len(triples), "1 owl:imports was not read: <http://example.org/herbs>" in notes) == (3, True)


def test_an_empty_base_is_the_files_own_url():
    url = (CASES / "empty-base.rdf").as_uri()
    assert read(CASES / "empty-base.rdf") == ([f"{url}#bed1 holds {url}#thyme"], "")


@pytest.mark.parametrize(
    ("name", "query", "rows"),
    [
        ("curies.tsv", "SELECT * { ?a rdfs:subClassOf ?b }", [(NAME + "PLANT:1", NAME + "PLANT:2")]),
        ("curies.tsv", "SELECT * { ?a a PLANT:1 }", [(NAME + "PLANT:3",)]),
        ("empty-lang.rdf", f'SELECT * {{ ?s <{GARDEN}code> "TH-1" }}', [(GARDEN + "thyme",)]),
        ("base-in-query.ttl", (CASES / "base-in-query.rq").read_text(), [(GARDEN + "thyme",)]),
    ],
)
def test_queries_match(name, query, rows):
    assert [tuple(map(str, row)) for row in Engine(CASES / name).query(query, mode="exact")] == rows


@given(
    st.sampled_from(["http://e.org/a/b?q", "http://e.org", "tag://e/a/", "file:///a//b/c"]),
    st.lists(st.sampled_from(["x", "..", ".", ""]), min_size=1, max_size=4).map("/".join),
    st.sampled_from(["", "?", "#", "?y#z"]),
)
def test_a_query_resolves_iris_as_a_file_does(base, path, end):
    reference = "./" * path.startswith("//") + path + end
    (quad,) = ox.parse(f"<a:a> <a:b> <{reference}> .", ox.RdfFormat.TURTLE, base_iri=base)
    (row,) = Engine([]).query(f"BASE <{base}> SELECT ?x {{ VALUES ?x {{ <{reference}> }} }}", mode="exact")
    assert str(row.x) == quad.object.value


@pytest.mark.parametrize("mode", ["exact", "hybrid"])
def test_select_star_has_the_querys_order(mode):
    result = Engine(CASES / "garden.ttl").query("SELECT * { ?who :visits ?plant . ?plant :growsIn ?bed }", mode=mode)
    assert list(map(str, result.vars[:3])) == ["who", "plant", "bed"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.owl", (CASES / "owl-xml.owl").read_text(), "OWL/XML, which is not RDF. Save it as RDF/XML or Turtle"),
        ("a.owl", (CASES / "functional.owl").read_text(), "functional syntax, which is not RDF. Save it as"),
        ("a.owl", "Prefix: : <a:>\nClass: Herb", "Manchester syntax"),
        ("a.obo", "format-version: 1.2", "the OBO format"),
        ("a.zip", "not an archive", "the archive cannot be read"),
        ("a.csv", 'a,b,"c\nd,e,f\ng,h,12"\n', "line 1: a quote opens here"),
        ("a.csv", "source,target,weight\na,b,1\n", "line 1: its header names no predicate"),
        ("a.csv", "a,b,c\nd,e,f,g\n", "line 2: expected a subject, a predicate and an object"),
        ("a.nt", ONE + "<a:a> <a:b> <a:c .\n" + ONE, "line 2, column 13"),
        ("a.ttl", '<a:a> <a:b> "x"@de_DE .\n<a:a> <a:b> .', "line 2, column 13"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(write, name, text, message):
    with pytest.raises(QaseError, match=message):
        Engine(write(name, text))


@pytest.mark.parametrize("name", ["a.nt", "a.nq", "a.ttl", "a.trig", "a.n3"])
@pytest.mark.parametrize(
    "term",
    ['"x"@de_DE', '"x"@waytoolongtag', '"C:\\dir"', '"\\uD800"^^<a:t>', "<http://e:port/>", '"x"^^<http://e:x/>'],
)
def test_one_bad_term_never_loses_a_dump(write, name, term):
    triples, notes = read(write(name, f'{ONE}<a:a> <a:b> {term} . # "\\q{TWO}'))
    assert (triples, "1 triple was left out" in notes) == (SOUND, True)


def test_bad_terms_in_other_places(write):
    assert read(write("a.nt", ONE + r"<a:a> <a:b> <a:c\d> ."))[0] == ["a:a a:b a:c", "a:a a:b a:c%5Cd"]
    assert read(write("a.n3", ONE + '"x" <a:b> <a:c> . ?x <a:b> <a:c> .' + TWO))[0] == SOUND
    values = [{"@id": "a:c"}, {"@value": "x", "@language": "de_DE"}, {"@id": "http://e:port/"}, {"@id": "a:d"}]
    triples, notes = read(write("a.jsonld", json.dumps({"@id": "a:a", "a:b": values})))
    assert (triples, "2 triples were left out" in notes) == (SOUND, True)
    graph = rdflib.Graph().parse(data=ONE + TWO, format="nt")
    graph.add((rdflib.URIRef("a:a"), rdflib.URIRef("a:b"), rdflib.URIRef("relative")))
    assert (read(graph)[0], "1 triple was left out" in read(graph)[1]) == (SOUND, True)


def test_only_iris_that_really_met_are_said_to_have_become_one(write):
    spaced = write("a.nt", "<a:x y> <a:b> <a:c> .\n<a:c> <a:b> <a:x y> .")
    assert "became one" not in read(spaced)[1]
    assert "became one" in read([spaced, write("b.nt", "<a:x%20y> <a:b> <a:d> .")])[1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Object;SUBJECT;Predicate\r\nthyme;bee;visits\r\n;;\r\nsage;moth;visits"),
        ("a.csv", 'sep=;\nMy garden;;\n\n"subject";"predicate";"object"\n"bee";"visits";"thyme"\nmoth; visits; sage'),
        ("a.csv", "bee\tvisits\tthyme\nmoth\tvisits\tsage"),
        ("a.csv", ',subject,predicate,object,note\n0,bee,visits,thyme,"two\nlines, too"\n1,moth,visits,sage,'),
        ("a.csv", ":START_ID,:END_ID,:TYPE\nbee,thyme,visits\nmoth,sage,visits"),
        ("a.tsv", "bee,visits,thyme\rmoth,visits,sage"),
        ("a.tsv", "# made, by, a tool\nsubject_id\tpredicate_id\tobject_id\nbee\tvisits\tthyme\nmoth\tvisits\tsage"),
        ("a.tsv", "source\tsubject\tpredicate\tobject\nme\tbee\tvisits\tthyme\nyou\tmoth\tvisits\tsage"),
        ("a.tsv", 'head\trelation\ttail\tnote\nbee\tvisits\tthyme\t"a\nmoth\tvisits\tsage\t12"'),
        ("a.tsv", "s\tp\to\nbee\tvisits\tthyme\ns\tp\to\nmoth\tvisits\tsage"),
        ("a.txt", "bee|visits|thyme\nmoth|visits|sage"),
    ],
)
def test_a_table_as_people_save_it(write, name, text):
    assert read(write(name, text))[0] == VISITS


def test_a_table_in_another_order_or_with_unknown_titles_is_noted(write):
    rows = "".join(f"bee{number}\tvisits\tthyme\n" for number in range(4))
    assert "(Tier, Tat, Pflanze) is read as a link, but" in read(write("a.tsv", "Tier\tTat\tPflanze\n" + rows))[1]
    assert "looks" not in read(write("a.tsv", rows))[1]
    assert "the third column looks more like it. If it is, add a header" in read(CASES / "no-header-other-order.tsv")[1]
    assert "looks more like" not in read(CASES / "quote-swallows-lines.tsv")[1]


def test_a_table_uses_the_other_sources_prefixes(write):
    table = write("a.csv", ":moth,:visits,:sage")
    assert read([table, CASES / "garden.ttl"])[0] == sorted([*read(CASES / "garden.ttl")[0], "moth visits sage"])


def test_a_folders_other_files_are_left_out_with_a_note(write, tmp_path):
    write("a.ttl", ONE + TWO)
    write("pom.xml", "<project><name>x</name></project>")
    write("budget.csv", "seeds,12,euro\n")
    write("missing.tsv", "subject\tpredicate\tobject\tscore\treason\tstored_values\n<a:a>\t<a:b>\t<a:e>\t0.6\tWhy\t\n")
    triples, notes = read(tmp_path)
    assert triples == SOUND
    assert all(
        name in notes for name in ("pom.xml", "budget.csv", "missing.tsv: it was left out, since it lists scored")
    )


def test_an_archive_is_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ZIP", "w") as archive:
        for name, text in {"x/a.ttl": ONE, "b.nt": TWO, "README.txt": "words", "__MACOSX/._a.ttl": "\0"}.items():
            archive.writestr(name, text)
    assert read(tmp_path / "a.ZIP") == (SOUND, "")


def test_a_conjunctive_graph_keeps_its_graphs():
    with pytest.warns(DeprecationWarning, match="ConjunctiveGraph"):
        graph = rdflib.ConjunctiveGraph()
    for terms in ("abcg", "abdh", "abe"):
        graph.add(tuple(rdflib.URIRef(f"a:{name}") for name in terms))
    rows = Engine(graph).query("SELECT ?g ?o { GRAPH ?g { ?s ?p ?o } }", mode="exact")
    assert sorted(tuple(map(str, row)) for row in rows) == [("a:g", "a:c"), ("a:h", "a:d")]


def test_standard_input_and_a_format_that_overrides_the_extension(write, small):
    text, count = (CASES / "garden.ttl").read_text(), "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
    options = ["--input-format", "ttl", "--mode", "exact", "--format", "tsv", "--query", count]
    assert run("query", "-", *options, input=text).stdout == "?n\n4\n"
    assert run("query", "/dev/stdin", *options, input=text).stdout == "?n\n4\n"
    assert run("query", write("a.json", text), *options).stdout == "?n\n4\n"
    assert "needs --input-format" in run("query", "-", *options[2:], input=text).stderr
    with (CASES / "garden.ttl").open() as file, Server("-", "--input-format", "ttl", *small[1:], stdin=file) as server:
        assert server.rows(count) == [("4",)]


def test_serve_says_in_one_line_that_it_needs_fork():
    script = "import sys; sys.modules.update(fcntl=None, resource=None); from qase_sparql.cli import main; main()"
    result = subprocess.run([COMMAND[0], "-c", script, "serve", CASES / "garden.ttl"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n"), "can fork" in result.stderr) == (1, 1, True)
