"""`suggest --entailed`, `duplicates` and `audit`, and what they write back."""

import pyoxigraph as ox
import pytest
import rdflib

from qase_sparql.store.sources import load
from tests.conftest import CATALOGUE
from tests.handmade import BASE, PREFIX, SCHEMA_PREFIXES, engine_with
from tests.running import Server, run

PEOPLE = " ".join(
    f':{name} a :Person ; rdfs:label "{name} Miller" ; :born {1950 + n} .'
    for n, name in enumerate(["Ada", "Bruno", "Chen", "Dora", "Emil", "Farah"])
)
TWICE = f"""{PEOPLE}
    :jd a :Person ; rdfs:label "Johanna Dietrich" ; :wrote :b1, :b2 ; :born 1970 .
    :jd2 a :Person ; rdfs:label "Dietrich, Johanna" ; :wrote :b3 . :Ada :wrote :b4 .
    :nova a skos:Concept ; skos:prefLabel "Classical novae" ; skos:broader :stars ; skos:related :ia .
    :nova2 a skos:Concept ; skos:prefLabel "Classical Novae" .
    :ia a skos:Concept ; skos:prefLabel "Type Ia supernovae" ; skos:broader :stars .
    :ib a skos:Concept ; skos:prefLabel "Type Ib supernovae" ; skos:broader :stars .
    :stars a skos:Concept ; skos:prefLabel "Stars" ; skos:broader :sky .
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "graph.ttl").write_text(PREFIX + SCHEMA_PREFIXES + TWICE)
    return path


def lines(result):
    assert result.returncode == 0, result.stderr
    header, *rows = (line.replace(BASE, "").split("\t") for line in result.stdout.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_entailed_links_are_listed_and_written_with_no_model(source):
    listed = run("suggest", source, "--entailed", "--subject", ":ia", "--format", "tsv")
    assert "Training" not in listed.stderr
    (row,) = (row for row in lines(listed) if row["object"] == "<sky>" and "broaderTransitive" in row["predicate"])
    assert (row["score"], row["kind"]) == ("1.0", "entailed")
    assert ":ia (Type Ia supernovae) skos:broader :stars; :stars skos:broader :sky" in row["reason"]
    store = load(source).quads
    store.update(run("suggest", source, "--entailed", "--format", "patch").stdout)
    store.dump(source, from_graph=ox.DefaultGraph(), format=ox.RdfFormat.TURTLE)
    assert lines(run("suggest", source, "--entailed", "--format", "tsv")) == []


@pytest.mark.parametrize("arguments", [["--format=patch"], ["--accepted"], ["--accepted", "--entailed"]])
def test_guesses_are_never_written_as_a_patch(source, arguments):
    result = run("suggest", source, *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_duplicates_are_listed_judged_and_written_back(source, tmp_path):
    found = {
        (row["subject"], row["object"], row["form"]) for row in lines(run("duplicates", source, "--format", "tsv"))
    }
    assert found == {("<jd2>", "<jd>", ""), ("<nova2>", "<nova>", "replace")}
    (verdicts := tmp_path / "verdicts.txt").write_text(
        f"accept <{BASE}nova2> <{rdflib.OWL.sameAs}> <{BASE}nova>\nreject <{BASE}jd> <{rdflib.OWL.sameAs}> <{BASE}jd2>"
    )
    judged = lines(run("duplicates", source, "--format", "tsv", "--verdicts", verdicts))
    assert [(row["subject"], row["score"]) for row in judged] == [("<nova2>", "0.99")]
    names = rdflib.Namespace(BASE)
    replaced = {
        (names.nova2, rdflib.OWL.deprecated, rdflib.Literal(True)),
        (names.nova2, rdflib.DCTERMS.isReplacedBy, names.nova),
    }
    for arguments, expected in (
        (["suggest", "--accepted", "--verdicts", verdicts], replaced),
        (["duplicates"], replaced | {(names.jd2, rdflib.OWL.sameAs, names.jd)}),
    ):
        assert set(rdflib.Graph().parse(data=run(*arguments, source, "--format", "nt").stdout)) == expected


def test_a_link_that_repeats_one_through_a_duplicate_is_not_suggested():
    engine = engine_with(SCHEMA_PREFIXES + TWICE, {"jd2 wrote b1": 0.9, "jd2 wrote b4": 0.8})
    assert [link.object for link in engine.suggest()] == [f"<{BASE}b4>"]


def test_audit_uses_the_model_leads_with_contradictions_and_keeps_to_its_time(model_file, tmp_path):
    (more := tmp_path / "more.ttl").write_text(PREFIX + SCHEMA_PREFIXES + ":a skos:broader :b . :b skos:broader :a .")
    whole = run("audit", CATALOGUE, more, "--model", model_file, "--format", "tsv")
    assert "Training" not in whole.stderr
    assert lines(whole)[0]["kind"] == "contradiction"
    hurried = run("audit", CATALOGUE, more, "--time-limit", 0, "--format", "tsv")
    assert [row["kind"] for row in lines(hurried)] == ["contradiction"]
    assert "time limit" in hurried.stderr


def test_entailed_rows_follow_updates_on_a_server(source, tmp_path):
    query = "SELECT ?x { :sky skos:narrowerTransitive ?x }"
    with Server(source, "--store", tmp_path / "store", "--allow-updates") as server:
        assert server.rows(query, "/sparql") == []
        assert {row[1:] for row in server.rows(query, "/sparql", mode="certain")} == {("1.0", "entailed")}
        assert len(server.rows(query)) == 4
        server.update("DELETE DATA { :stars skos:broader :sky } ; INSERT DATA { :ia skos:broadMatch :sky }")
        assert server.rows(query) == [(f"{BASE}ia", "1.0", "entailed")]
