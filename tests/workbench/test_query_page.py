import csv
import json

import pytest
from playwright.sync_api import expect

from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import link_views, viewed
from qase_sparql.store.sources import load
from tests.browsing import ROWS, ask, button, downloaded, expect_counts, picture, profile, type_query, typed_query
from tests.handmade import BASE, model_of, store_of
from tests.ontology import ontology, restriction
from tests.records import HEBREW, SONGS
from tests.running import Server

OWNERS = "SELECT ?service ?team WHERE {\n  ?service :partOf :Payments ; a :Service ; :ownedBy ?team .\n}"


@pytest.fixture
def page(server, open_tab):
    page = open_tab(server)
    expect(page.locator("tr.predicted").first).to_be_visible()  # the first starter query has run by itself
    return page


def test_query_score_control_and_explanation(page, server):
    ask(page, query := OWNERS + " ORDER BY ?qase_score")
    for min_score in ("0.5", "0.05"):
        page.locator("#options [name=min_score]").fill(min_score)
        expected = [row for row in server.rows(query, min_score=min_score) if row[-1] != "stored"]
        expect(page.locator("tr.predicted")).to_have_count(len(expected))
    picture(page, "query")
    button(page, "Why?").last.click()
    expect(page.locator("#detail .assumed").first).to_be_attached()
    expect(page.locator("#detail")).to_contain_text("Because")
    picture(page, "why")
    page.keyboard.press("Escape")
    button(page, "Query graph").click()
    expect(page.locator("#detail .target")).to_have_count(2)
    picture(page, "outline")


def test_every_starter_runs_and_notes_and_markup_stay_text(page, server):
    for place, starter in enumerate(server.post("/workbench/start", json={}).json()["starters"]):
        page.locator("#starters").select_option(str(place))
        rows = server.rows(starter["query"])
        expect(page.locator(".answers tr")).to_have_count(len(rows) + 1)
        expect(page.locator("tr.predicted")).to_have_count(sum(row[-1] == "cqd-a" for row in rows))
        assert rows
    ask(page, 'SELECT ?x { ?s :ownédby ?o } VALUES ?x { "a" }')
    expect(page.locator("#notes")).to_contain_text("no predicate :ownédby. Did you mean :ownedBy?")
    ask(page, 'SELECT ?x { VALUES ?x { "<img src=x><script>" } }')
    expect(page.locator(".answers td").first).to_have_text("<img src=x><script>")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ?team { SERVICE qase:predict { :Ledger_Worker :ownedBy ?team } }",
        "SELECT ?team (qase:score(:Ledger_Worker, :ownedBy, ?team) AS ?p) { ?team a :Team } ORDER BY DESC(?p) LIMIT 1",
    ],
)
def test_rows_that_rest_on_the_model_are_marked(page, query):
    ask(page, query)
    expect(page.locator("tr.unsure")).to_contain_text(":Ledger_Team")
    expect(page.locator("td.kind")).to_have_text(["may be a guess"])
    assert "may be a guess" in downloaded(page, "Download CSV")


def test_controls_hold_in_a_new_editor_tab_and_after_a_reload(page):
    page.get_by_label("Rows").select_option("predicted")
    page.get_by_label("Minimum score").fill("0.1")
    button(page, "New tab").click()
    for _ in ("new tab", "reloaded"):
        type_query(page, OWNERS)
        with page.expect_request(lambda request: "Payments" in (request.post_data or "")) as sent:
            button(page, "Run").click()
        assert "mode=predicted" in sent.value.post_data
        assert "min_score=0.1" in sent.value.post_data
        expect(page.locator("#counts")).to_contain_text("0 stored")
        page.reload()
    expect(page.get_by_label("Rows")).to_have_value("predicted")


def test_results_download_and_no_cell_is_a_formula(page):
    ask(page, 'SELECT ?x { VALUES ?x { "=1+1" "a,\\"b" -2 } }')
    expect(page.locator(".answers td").first).to_have_text("=1+1")
    assert [row[0] for row in csv.reader(downloaded(page, "Download CSV").splitlines())] == ["x", "'=1+1", 'a,"b', "-2"]
    assert len(json.loads(downloaded(page, "Download JSON"))["results"]["bindings"]) == 3


def test_queries_outlast_a_reload_a_second_window_and_another_graph(open_tab, records, small):
    with Server(*records) as server:
        first = open_tab(server)
        type_query(first, "# never run")
        second = open_tab(server)
        type_query(second, "# from another window")
        first.reload()
        assert (typed_query(first), typed_query(second)) == ("# never run", "# from another window")
        first.close()
        second.close()
    with Server(*small, "--port", server.base_url.port) as server:
        page = open_tab(server)
        assert typed_query(page) == "# from another window"
        button(page, "Query 1").click()
        page.locator("#starters").select_option("0")
        button(page, "Query 1").click()
        assert typed_query(page) == "# never run"


def test_the_queries_of_an_earlier_version_are_taken_over(server, open_tab):
    page, old = open_tab(server, "#model"), {"val": {"tabConfig": {"x": {"name": "Mine", "yasqe": {"value": "# old"}}}}}
    page.evaluate("old => localStorage.setItem('qase-Some title_config', JSON.stringify(old))", old)
    page.get_by_role("link", name="Query").click()
    expect(button(page, "Mine")).to_be_visible()
    assert typed_query(page) == "# old"


def test_a_slow_query_shows_that_it_runs_and_can_be_stopped(page, server):
    ask(page, "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }")
    expect(page.get_by_role("status")).to_contain_text("Running")
    button(page, "Stop").click()
    expect(page.locator("#counts")).to_have_text("Stopped.")


def test_answers_with_no_rows_are_sentences(scratch, open_tab):
    page = open_tab(scratch)
    for query, said in {
        "CONSTRUCT WHERE { ?s :none ?o }": "The query gives no triple.",
        "INSERT DATA { :x :y :z }": "The update is applied.",
        "ASK { :x :y :z }": "Yes.",
    }.items():
        ask(page, query)
        expect(page.locator("#counts")).to_have_text(said)
    ask(page, "SELECT nonsense")
    expect(page.locator(".error")).to_contain_text("Line 1, column 8")


def test_codes_get_labels_in_the_readers_language_and_late_rows_can_be_reached(judging, browser):
    with profile(browser, locale="de-DE") as open_tab:
        page = open_tab(judging)
        ask(page, "SELECT ?c ?p { :song1 :P86 ?c . :song0 :producer ?p FILTER(?qase_score = 1) } LIMIT 1")
        expect(page.locator(".answers td").first).to_have_text(f":Q1 {HEBREW}")
        expect(page.locator(".answers td").nth(1)).to_have_text(":ada Adelheid")
        ask(page, "SELECT ?s ?o { { ?s :P86 ?o } UNION { ?s :length ?o } UNION { ?s :knows ?o } }")
        expect(page.locator("#counts")).to_contain_text(f"{2 * SONGS + 1:,} stored")
        button(page, "Only predicted").click()
        expect(page.locator("tr.predicted")).to_have_count(4)
        button(page, "All").click()
        button(page, "Next").click()
        expect(page.locator(".pager")).to_contain_text("201 to 400 of")


def test_no_page_is_wider_than_a_phone(judging, open_tab):
    page = open_tab(judging)
    page.set_viewport_size({"width": 360, "height": 640})
    for address, part in {"query": ".answers", "suggestions": ROWS, f"entity/<{BASE}Q0>": "#stored"}.items():
        page.goto(f"{judging.url}/#{address}")
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_entailed_rows_and_an_accepted_restriction(tmp_path, open_tab):
    source, model = tmp_path / "tools.ttl", tmp_path / "tools.qase"
    source.write_text(ontology([restriction(3)]) + ":maker owl:inverseOf :makes .")
    graph = viewed(read := read_graph(load(source)), link_views(read))
    link = graph.term_ids[f"<{BASE}tool3>"], graph.predicate_ids[f"<{BASE}reads> some"], graph.term_ids[f"<{BASE}text>"]
    model_of(graph, {link: 0.9}).save(model)
    with Server(source, "--model", model) as server:
        page = open_tab(server)
        expect(page.locator("#counts")).to_be_visible()
        ask(page, "SELECT ?tool { :maker0 :makes ?tool }")
        expect(page.locator("#counts")).to_have_text("0 stored, 8 entailed, 0 predicted")
        button(page, "Why?").first.click()
        expect(page.locator("#detail")).to_contain_text(":maker owl:inverseOf :makes")
        picture(page, "entailed")
        page.keyboard.press("Escape")
        page.get_by_role("link", name="Suggestions").click()
        expect(page.locator(ROWS).first).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#detail .assumed").first).to_be_attached()
        page.keyboard.press("Escape")
        button(page, "Accept").click()
        expect_counts(page, 1, 0)
        accepted = read_graph(load(store_of(downloaded(page, "Accepted, as Turtle"))))
    assert accepted.fingerprint == read_graph(load(store_of(ontology().split("\n")[0] + restriction(3)))).fingerprint
