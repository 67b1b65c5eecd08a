import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from qase_sparql.models.refresh.verdicts import read_verdicts

from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.views import link_views, viewed
from qase_sparql.store.sources import load
from tests.handmade import BASE, model_of, store_of
from tests.ontology import ontology, restriction
from tests.running import Server

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not BROWSER and not os.environ.get("CI"), reason="needs chromium on the PATH")


@pytest.fixture
def page(server):
    with opened(server) as page:
        yield page


@contextmanager
def opened(server):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER) as browser:
        page, problems = browser.new_page(viewport={"width": 1180, "height": 720}), []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request",
            lambda request: request.url.startswith((server.url, "data:", "blob:")) or problems.append(request.url),
        )
        page.goto(server.url)
        yield page
        assert problems == []


def picture(page, name):
    """For looking at: set QASE_SCREENSHOTS to a folder."""
    if folder := os.environ.get("QASE_SCREENSHOTS"):
        for width in (390, 1180):
            page.set_viewport_size({"width": width, "height": 720})
            page.screenshot(path=Path(folder) / f"{name}-{width}.png")


def ask(page, query):
    page.evaluate("query => document.querySelector('.CodeMirror').CodeMirror.setValue(query)", query)
    page.get_by_role("button", name="Run", exact=True).click()


def test_query_score_control_and_explanation(page, server):
    expect(page.locator("tr.predicted").first).to_be_visible()  # the first starter query has run by itself
    query = "SELECT ?service ?team WHERE {\n  ?service :partOf :Payments ; a :Service ; :ownedBy ?team .\n}"
    query += " ORDER BY ?qase_score"
    ask(page, query)
    for min_score in ("0.5", "0.05"):
        page.locator("#options [name=min_score]").fill(min_score)
        expected = [row for row in server.rows(query, min_score=min_score) if row[-1] != "stored"]
        expect(page.locator("tr.predicted")).to_have_count(len(expected))
    picture(page, "query")
    page.locator("tr.predicted").last.click()
    expect(page.locator("#detail .assumed").first).to_be_attached()
    expect(page.locator("#detail")).to_contain_text("Because")
    picture(page, "why")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Query graph").click()
    expect(page.locator("#detail .target")).to_have_count(2)
    picture(page, "outline")


def test_every_starter_runs_and_notes_and_markup_stay_text(page, server):
    for starter in server.get("/workbench/start").json()["starters"]:
        assert server.rows(starter["query"])
    ask(page, 'SELECT ?x { ?s :ownedby ?o } VALUES ?x { "a" }')
    expect(page.locator("#notes")).to_contain_text("Did you mean :ownedBy?")
    ask(page, 'SELECT ?x { VALUES ?x { "<img src=x><script>" } }')
    expect(page.locator(".answers td").first).to_have_text("<img src=x><script>")


def test_judging_by_keyboard_and_downloading(page):
    page.get_by_role("link", name="Suggestions").click()
    expect(page.locator("#suggestion-list li").first).to_be_focused()
    first, second = (f"{item.get_attribute('data-link')}" for item in page.locator("#suggestion-list li").all()[:2])
    page.keyboard.type("ar")
    picture(page, "suggestions")
    saved = {}
    for name in ("save-accepted", "save-verdicts", "save-all"):
        with page.expect_download() as download:
            page.locator(f"#{name}").click()
        saved[name] = download.value.path()
    assert saved["save-accepted"].read_text() == f"{first} .\n"
    assert read_verdicts(saved["save-verdicts"]) == {tuple(first.split()): True, tuple(second.split()): False}
    assert "rdf:Statement" in saved["save-all"].read_text()
    page.get_by_placeholder("A name or a predicate").fill("no such thing")
    expect(page.locator("#suggestion-list li")).to_have_count(0)

    page.get_by_role("link", name="Model").click()
    expect(page.frame_locator("iframe").get_by_text("The strongest rules")).to_be_visible()
    picture(page, "model")


def test_entailed_rows_and_an_accepted_restriction(tmp_path):
    source, model = tmp_path / "tools.ttl", tmp_path / "tools.qase"
    source.write_text(ontology([restriction(3)]) + ":maker owl:inverseOf :makes .")
    graph = viewed(read := read_graph(load(source)), link_views(read))
    link = graph.term_ids[f"<{BASE}tool3>"], graph.predicate_ids[f"<{BASE}reads> some"], graph.term_ids[f"<{BASE}text>"]
    model_of(graph, {link: 0.9}).save(model)
    with Server(source, "--model", model) as server, opened(server) as page:
        expect(page.locator("#counts")).to_be_visible()
        ask(page, "SELECT ?tool { :maker0 :makes ?tool }")
        expect(page.locator("#counts")).to_have_text("0 stored, 8 entailed, 0 predicted")
        page.locator("tr.entailed").first.click()
        expect(page.locator("#detail")).to_contain_text(":maker owl:inverseOf :makes")
        picture(page, "entailed")
        page.keyboard.press("Escape")
        page.get_by_role("link", name="Suggestions").click()
        expect(page.locator("#suggestion-list li").first).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#detail .assumed").first).to_be_attached()
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Accept", exact=True).click()
        with page.expect_download() as download:
            page.locator("#save-accepted").click()
        accepted = read_graph(load(store_of(download.value.path().read_text())))
    assert accepted.fingerprint == read_graph(load(store_of(ontology().split("\n")[0] + restriction(3)))).fingerprint
