"""Restrictions, categories and qualified links: as evidence, in queries and lists, and written back."""

import numpy as np
import pyoxigraph as ox
import pytest
import rdflib

from qase_sparql import Engine
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import link_views, viewed
from qase_sparql.reasoning.derived_links import evidence_graph, training_views
from qase_sparql.store.sources import load
from qase_trainer import train
from qase_trainer.hiding.folds import random_folds
from tests.handmade import BASE, SCHEMA_PREFIXES, rows, store_of
from tests.ontology import PLATFORMS, TOOLS, TOPICS, ontology, platform, restriction
from tests.running import Server, run

NO_RESTRICTION, NO_PLATFORM = range(3, TOOLS, 11), range(5, TOOLS, 11)
READS = "rdfs:subClassOf [ owl:onProperty :reads ; owl:someValuesFrom {} ]"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    source, model = (tmp_path_factory.mktemp("ontology") / name for name in ("tools.ttl", "tools.qase"))
    unlabelled = ':tool7 rdfs:label "Tool 7" ; :size 1 .'
    source.write_text(ontology([*map(restriction, NO_RESTRICTION), *map(platform, NO_PLATFORM), unlabelled]))
    train(source, config={"effort": 0.3}).save(model)
    return source, "--model", model


@pytest.fixture(scope="module")
def engine(files):
    return Engine(files[0], files[2])


def test_missing_restrictions_and_categories_are_suggested_and_nothing_else(engine):
    found = {(link.subject, link.predicate, link.object, link.form) for link in engine.suggest()}
    restrictions = {(f"<{BASE}tool{n}>", f"<{BASE}reads>", f"<{BASE}{TOPICS[n % 8]}>", "some") for n in NO_RESTRICTION}
    platforms = {(f"<{BASE}tool{n}>", f"<{BASE}platform>", f'"{PLATFORMS[n // 8 % 4]}"', "") for n in NO_PLATFORM}
    assert found == restrictions | platforms


@pytest.mark.parametrize(
    "pattern",
    [
        ":tool3 " + READS.format("?x"),
        ":tool3 rdfs:subClassOf ?r . ?r a owl:Restriction ; owl:someValuesFrom ?x ; owl:onProperty :reads",
        ":tool3 rdfs:subClassOf ?r . ?r owl:onProperty ?p ; owl:someValuesFrom ?x FILTER(isBlank(?r) && ?p = :reads)",
        ":tool3 rdfs:subClassOf/owl:someValuesFrom ?x",
    ],
)
def test_a_query_in_the_usual_pattern_gets_predicted_rows(engine, pattern):
    ((value, score, source),) = rows(engine, f"SELECT ?x {{ {pattern} }}")
    assert (value, source) == ("text", "cqd-a")
    assert score == engine.score(f"{BASE}tool3", f"{BASE}reads", f"{BASE}text") < 1
    assert rows(engine, f"SELECT ?x {{ {pattern.replace('tool3', 'tool4')} }}") == [("map", 1, "stored")]
    assert rows(engine, f"SELECT ?x {{ {pattern} }}", mode="certain") == []


def test_the_property_of_a_restriction_is_not_mixed_up_by_a_shared_plan(engine):
    query = "SELECT ?x {{ :tool3 rdfs:subClassOf [ owl:onProperty {} ; owl:someValuesFrom ?x ] }}"
    assert [len(rows(engine, query.format(name))) for name in (":reads", ":group", ":reads")] == [1, 0, 1]


def test_a_note_says_that_a_property_is_only_in_restrictions(engine):
    assert "only in restrictions" in " ".join(engine.query("SELECT * { :tool4 :reads ?x }").notes)


def test_an_inherited_restriction_is_entailed_and_not_suggested(files):
    engine = Engine([files[0], store_of(SCHEMA_PREFIXES + ":tool3 rdfs:subClassOf :tool11 .")], files[2])
    assert list(engine.suggest(subject=f"{BASE}tool3", predicate=f"{BASE}reads", min_score=0.1)) == []
    assert rows(engine, f"SELECT ?x {{ :tool3 {READS.format('?x')} }}") == [("text", 1, "entailed")]


def test_a_named_restriction_node_and_its_triples_are_given_whole(engine):
    query = "SELECT * { ?c rdfs:subClassOf ?r . ?r owl:onProperty ?p ; owl:someValuesFrom :text } ORDER BY ?c"
    guesses = [row for row in engine.query(query, explain=True) if row.qase_score.toPython() < 1]
    assert len({row.r for row in guesses}) == len(guesses) == 2
    assert {(type(row.r), str(row.p)) for row in guesses} == {(rdflib.BNode, f"{BASE}reads")}
    assert len(rdflib.Graph().parse(data=guesses[0].qase_assumes, format="nt")) == 4


@pytest.mark.parametrize("method", ["cqd-a", "qase"])
def test_a_category_is_only_ever_the_object_of_its_own_predicate(engine, method):
    def ranked(pattern):
        return [
            row.x for row in engine.query(f"SELECT ?x {{ {pattern} }}", mode="predicted", min_score=0, method=method)
        ]

    assert ranked(":tool5 :platform ?x")[0] == rdflib.Literal("Linux")
    assert len(ranked(":tool5 :platform ?x")) == len(PLATFORMS)
    for pattern in (":tool5 :maker ?x", "?x :maker :maker1", "?x :platform 'Linux'"):
        assert {type(term) for term in ranked(pattern)} == {rdflib.URIRef}


def test_a_category_may_be_named_in_a_query(engine):
    found = rows(engine, """SELECT ?x { ?x :platform '''Linux'''^^xsd:string ; :maker :maker0 }""", mode="predicted")
    assert [row[:2] for row in found] == [
        ("tool5", engine.score(f"{BASE}tool5", f"{BASE}platform", rdflib.Literal("Linux")))
    ]
    assert engine.score(f"{BASE}tool4", f"{BASE}platform", rdflib.Literal("Linux")) == 1
    assert rows(engine, "SELECT ?x { :tool7 :size ?x }", min_score=0) == []


@pytest.mark.parametrize(
    ("values", "is_category"),
    [
        (['"draft"', '"final"@en', '"in review"'], True),
        (['"en"^^xsd:language', '"pt-BR"^^xsd:language'], True),
        (["true", "false"], True),
        (["1", "2"], False),
        (['"draft"', '"final"', ":other"], False),
        (['"2005"', '"12 kg"', '"3.5"'], False),
        (['"2020-01-01"^^xsd:date', '"2020-01-01T10:00:00Z"'], False),
        (['"This entry was imported from the old catalogue, and not checked."'], False),
        ([f'"word{chr(97 + n)}"' for n in range(26)], False),
    ],
)
def test_only_short_words_that_recur_are_categories(values, is_category):
    turtle = " ".join(f":e{n} :p {values[n % len(values)]} ; rdfs:label 'Same' ." for n in range(30))
    assert link_views(read_graph(load(store_of(SCHEMA_PREFIXES + turtle)))).categories == (f"<{BASE}p>",) * is_category


def test_views_lose_no_triple_and_a_hidden_link_leaves_no_trace():
    read = read_graph(load(store_of(ontology() + ":maker owl:inverseOf :makes . :maker0 :makes :tool0 .")))
    graph = evidence_graph(read, views := training_views(read), ())
    assert views.qualified == (f"[^<{BASE}member> <{BASE}organisation>]",)
    assert views.entailed == (f"<{BASE}makes>",)

    def spelled(own, *parts):
        triples = np.concatenate(parts).tolist()
        return {(own.terms[s], own.predicates[p], own.terms[o]) for s, p, o in triples if own.predicates[p][-1] == ">"}

    assert spelled(graph, graph.stated.stored_links, graph.values) == spelled(read, read.links, read.values)
    assert viewed(graph.stated, read.views) is read
    (fold,) = random_folds(graph, 1, np.random.default_rng(0))
    hidden, kept = spelled(graph, *fold.hidden), spelled(graph, fold.kept)
    makers = {(value, subject) for subject, predicate, value in hidden if predicate == f"<{BASE}maker>"}
    assert len(makers) > 5
    assert not makers & {(subject, value) for subject, predicate, value in kept if predicate == f"<{BASE}makes>"}


def test_a_hidden_link_that_an_axiom_entails_is_not_looked_for_even_where_the_axiom_is_hidden():
    members = " ".join(f":e{n} a :Cat{', :Pet' * (n % 2)} ; :likes :e{(n + 1) % 200} ." for n in range(200))
    read = read_graph(load(store_of(SCHEMA_PREFIXES + members + " :Cat rdfs:subClassOf :Pet .")))
    graph = evidence_graph(read, training_views(read), ())
    pet, cat = (graph.term_ids[f"<{BASE}{name}>"] for name in ("Pet", "Cat"))
    hidden = [np.concatenate(fold.hidden).tolist() for fold in random_folds(graph, 11, np.random.default_rng(1))]
    assert any(subject == cat for own in hidden for subject, _, _ in own)
    for own in hidden:
        lost_both = {subject for subject, _, value in own if value == cat} | {cat}
        assert {subject for subject, _, value in own if value == pet} <= lost_both


def test_a_qualified_link_is_evidence_and_is_cited_by_its_triples(files):
    source = files[0].read_text().replace(" ; :trusts :maker3 .", " .", 1)
    (link,) = Engine(store_of(source), files[2]).suggest(predicate=f"{BASE}trusts", min_score=0.2)
    assert (link.subject, link.object) == (f"<{BASE}person3>", f"<{BASE}maker3>")
    assert "member" in link.reason
    assert "organisation" in link.reason


def test_suggestions_written_back_are_stored_and_no_longer_suggested(files, tmp_path):
    written = run("suggest", *files, "--format", "nt").stdout
    whole = Engine(store_of(files[0].read_text() + written), files[2])
    assert list(whole.suggest()) == []
    assert len(rows(whole, f"SELECT * {{ ?c {READS.format('?x')} ; :platform ?p }}", mode="exact")) == TOOLS
    statements = rdflib.Graph().parse(data=run("suggest", *files, "--format", "ttl", "--predicate", ":reads").stdout)
    assert len(list(statements.triples((None, rdflib.OWL.someValuesFrom, None)))) == len(NO_RESTRICTION)
    assert (None, rdflib.RDFS.subClassOf, None) not in statements


def test_verdicts_take_restrictions_and_categories(files, tmp_path):
    (verdicts := tmp_path / "verdicts.txt").write_text(
        f"accept <{BASE}tool3> <{BASE}reads> <{BASE}text> form=some\n"
        f"reject <{BASE}tool14> <{BASE}reads> <{BASE}mail>\r"
        f'accept <{BASE}tool27> <{BASE}platform> "Web, \\u0022any\\"" . # seen in the manual\n'
    )
    engine = Engine(files[0], files[2], verdicts=verdicts)
    assert engine.score(f"{BASE}tool14", f"{BASE}reads", f"{BASE}mail") == 0
    store = load(files[0]).quads
    size = len(store)
    store.update(run("suggest", files[0], "--accepted", "--verdicts", verdicts, "--format", "patch").stdout)
    assert len(store) == size + 5
    assert store.query(f"PREFIX : <{BASE}> {SCHEMA_PREFIXES} ASK {{ :tool3 {READS.format(':text')} }}")
    assert ox.Quad(ox.NamedNode(f"{BASE}tool27"), ox.NamedNode(f"{BASE}platform"), ox.Literal('Web, "any"')) in store


def test_gaps_names_a_missing_label_and_guesses_none(engine):
    lacking = {(gap.predicate, gap.object, gap.score) for gap in engine.gaps(subject=f"{BASE}tool7")}
    assert lacking == {(f"<{rdflib.RDFS.label}>", "", 0), (f"<{BASE}size>", "", 0)}
    assert all(gap.score >= 0.05 for gap in engine.gaps() if gap.object)


def test_min_score_auto_says_when_nothing_seems_to_be_missing(engine):
    complete, lacking = (engine.query(f"SELECT ?x {{ :tool{n} :platform ?x }}", min_score="auto") for n in (4, 5))
    assert [row.qase_score.toPython() < 0.05 for row in complete] == [False, *[True] * (len(complete) - 1)]
    assert any("chance that any is true" in note for note in complete.notes)
    assert not lacking.notes


def test_predictions_follow_when_a_category_comes_or_goes(files):
    graph, names = rdflib.Graph().parse(files[0]), rdflib.Namespace(BASE)
    engine = Engine(graph, files[2])
    graph.add((names.tool5, rdflib.RDFS.comment, rdflib.Literal("Linux")))
    for tool in list(graph.subjects(names.platform, rdflib.Literal("Linux"))):
        graph.set((tool, names.platform, rdflib.Literal("BSD")))
    assert [row[0] for row in rows(engine, "SELECT ?x { :tool5 :platform ?x }")] == ["BSD"]


def test_the_workbench_explains_a_restriction_and_a_category(files):
    with Server(*files) as server:
        listed = server.post("/workbench/list", json={}).json()["rows"]
        assert f"<{BASE}tool3> <{BASE}reads> <{BASE}text> form=some" in {row["key"] for row in listed}
        for pattern in (":tool3 " + READS.format("?x"), ":tool27 :platform ?x"):
            (row,) = server.ask(f"SELECT ?x {{ {pattern} }}", explain="true").json()["results"]["bindings"]
            (why,) = server.post("/workbench/why", json=row["qase_assumes"]["value"]).json()
            assert why["score"] == float(row["qase_score"]["value"])
        nested = "<a:a> <a:b> " + "<<( <a:a> <a:b> " * 50 + "<a:c>" + " )>>" * 50 + " ."
        for links in (nested, "not Turtle", f"<{BASE}tool3> <{BASE}maker> <{BASE}nobody> ."):
            assert server.post("/workbench/why", json=links).status_code == 400
