import json
import os

import pytest
import rdflib

from qase_sparql import Engine, QaseError
from qase_sparql.graph.labels import languages_in
from tests.handmade import BASE, PREFIX, SCHEMA_PREFIXES, engine_with, store_of
from tests.records import HEBREW, JAPANESE
from tests.running import run


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("de_AT.UTF-8@euro", ("de-at", "de")),
        ("C.UTF-8", ()),
        ("POSIX", ()),
        ("fr-CH, en;q=0.8, *;q=0.1", ("fr-ch", "fr", "en")),
    ],
)
def test_languages(text, tags):
    assert languages_in(text) == tags


def test_tables_show_labels_in_the_users_language(records):
    listed = run("suggest", *records, "--predicate", "Composer", "--object", JAPANESE).stdout
    assert f":P86 (composer)  :Q0 ({JAPANESE})  :Q1 ({HEBREW})" in listed
    asked = "query", records[0], "--mode", "exact", "--query", "SELECT ?who { :song0 :producer ?who }"
    for language, shown in (("de_DE.UTF-8", ":ada (Adelheid)"), ("fr_FR", ":ada")):
        assert run(*asked, env=os.environ | {"LANGUAGE": "", "LC_ALL": language}).stdout == f"who\n{shown}\n"


def test_every_list_is_json_too(records):
    for command in (["suggest"], ["suggest", "--entailed"], ["gaps"], ["duplicates"], ["audit", "--time-limit", 0]):
        found = json.loads(run(*command, *records, "--format", "json", "--limit", 1, "--min-score", 0).stdout)
        assert all({"subject", "score", "reason", "kind", "subject_label"} <= set(each) for each in found)
        assert len(found) == 1 or command == ["gaps"]


TERMS = f"""{SCHEMA_PREFIXES} PREFIX x: <urn:x:>
    :a skos:prefLabel "Mercury" ; skos:altLabel "Quicksilver" ; :p :z .
    :b rdfs:label "Mercury"@de, "Planet"@en ; :p :z .
    :c rdfs:label "Venus" ; :p :z . :d rdfs:label "Venus" ; :p :z . x:e :p :z . :y :p :z ."""


def test_lists_take_labels_and_namespaces():
    engine = engine_with(TERMS, {f"{name} p y": 0.9 for name in "abcd"})
    for name in ("mercury", "Quicksilver", BASE + "a", rdflib.URIRef(BASE + "a")):
        assert [each.subject for each in engine.suggest(subject=name)] == [f"<{BASE}a>"]
    assert (len(list(engine.suggest(within=BASE))), list(engine.suggest(within=["urn:x:"]))) == (4, [])
    for options, cause in (
        ({"subject": "Venus"}, "Several terms"),
        ({"object": "Mars"}, 'no entity "Mars"'),
        ({"within": "urn:y"}, "No IRI"),
    ):
        with pytest.raises(QaseError, match=cause):
            engine.suggest(**options)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_well_known_prefixes_need_no_line(tmp_path, scheme):
    triples = f'<urn:a> <{scheme}://schema.org/name> "A" ; <http://xmlns.com/foaf/0.1/age> 3 .'
    (source := tmp_path / "graph.ttl").write_text(triples)
    query = "ASK { ?s schema:name ?n ; foaf:age ?a OPTIONAL { ?s skos:note|dcterms:title ?x } }"
    assert Engine(source).query(query).askAnswer
    assert run("query", source, "--query", query).stdout == "true\n"
    source.write_text(triples + " PREFIX foaf: <urn:other:>")
    assert not Engine(source).query(query).askAnswer


def test_lists_and_results_become_data_frames():
    engine = engine_with(TERMS, {"a p y": 0.9})
    next(found := engine.suggest())
    assert found.to_pandas()[["subject_label", "score", "kind"]].values.tolist() == [["Mercury", 0.9, "predicted"]]
    for other in (
        engine.gaps(),
        engine.entailed(),
        engine.accepted(),
        engine.duplicates(),
        Engine(store_of(TERMS)).audit(),
    ):
        assert list(other.to_pandas().columns) == list(found.to_pandas().columns)
    frame = engine.query(PREFIX + "SELECT ?o ?none { :a :p ?o }").to_pandas()
    assert frame.values.tolist() == [[BASE + "z", None, 1.0, "stored"], [BASE + "y", None, 0.9, "cqd-a"]]
    assert engine.query(PREFIX + "CONSTRUCT WHERE { :a :p ?o }").to_pandas().shape == (1, 3)
    assert engine.query("ASK {}").to_pandas().values.tolist() == [[True]]
