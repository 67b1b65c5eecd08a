"""From a new term to stored links, on the Unified Astronomy Thesaurus as a curator's working copy."""

import contextlib
import os
import signal

import httpx
import pyoxigraph as ox
import pytest
from playwright.sync_api import expect

from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_trainer import train
from qase_trainer.evaluation.backtest import add_newcomers
from tests.browsing import ROWS, ask, button, downloaded, expect_counts, judge, keys_of, launched, picture, profile
from tests.running import Server, free_port, oxigraph_server
from tests.thesaurus import QUICK

TOKEN = "sésame"
# Each start of a server scores the whole graph, so only four of its eleven branches are kept.
PRUNING = """PREFIX skos: <http://www.w3.org/2004/02/skos/core#> PREFIX uat: <http://astrothesaurus.org/uat/>
DELETE { ?term ?p ?o . ?s ?q ?term } WHERE {
  ?term a skos:Concept
  MINUS { VALUES ?top { uat:563 uat:847 uat:486 uat:1529 } ?term skos:broader* ?top }
  { ?term ?p ?o } UNION { ?s ?q ?term }
}"""


@pytest.fixture(scope="module")
def uat(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("uat")
    old, new = (load(data / "releases" / "uat" / f"{name}.nt.gz") for name in ("old", "new"))
    for release in (old, new):
        release.quads.update(PRUNING)
    add_newcomers(old, read_graph(old), new)
    old.quads.dump(folder / "uat.nt", ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph())
    train(folder / "uat.nt", method="cqd-a", config=QUICK).save(folder / "uat.qase")
    return folder / "uat.nt", folder / "uat.qase"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with launched(request.param) as browser:
        yield browser


def give_token(page, token=TOKEN):
    page.locator("#detail [name=token]").fill(token)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("setting", ["store", "token", "endpoint"])
def test_the_whole_loop(uat, browser, setting, tmp_path):
    source, model = uat
    environment = {"XDG_DATA_HOME": str(tmp_path / "data")} | {"QASE_UPDATE_TOKEN": TOKEN * (setting == "token")}
    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(oxigraph_server(source.read_bytes())) if setting == "endpoint" else ""
        data = ("--endpoint", upstream) if upstream else (source, "--store", tmp_path / "store", "--allow-updates")
        arguments = *data, "--model", model, "--port", free_port()
        server, open_tab = (
            stack.enter_context(Server(*arguments, environment=environment)),
            stack.enter_context(profile(browser)),
        )

        def send_upstream(path, content_type, text):
            url = upstream.removesuffix("query") + path
            httpx.post(url, content=text, headers={"Content-Type": content_type}, trust_env=False).raise_for_status()

        first = open_tab(server, "#entity")
        first.get_by_label("Label", exact=True).fill("Hot dwarf galaxies")
        first.get_by_label("Definition").fill("Dwarf galaxies that are full of hot gas.")
        button(first, "Where would it go?").click()
        first.locator("#places li", has_text="Hot dwarf galaxies skos:broader Dwarf galaxies").get_by_label(
            "Right"
        ).check()
        picture(first, "new-term")
        if upstream:
            send_upstream("store?default", "text/turtle", downloaded(first, "Download as Turtle"))
        else:
            button(first, "Add the term").click()
            if setting == "token":
                give_token(first, "a guess")
                expect(first.locator("#detail")).to_contain_text("That was not the token")
                give_token(first)
            expect(first.locator("#stored")).to_contain_text("Hot dwarf galaxies skos:broader Dwarf galaxies")

        first.get_by_role("link", name="Suggestions").click()
        first.get_by_label("Minimum score").fill("0.1")
        first.get_by_label("Filter").fill("skos:broader")
        first.reload()
        keys = keys_of(first)[:20]
        judge(first, "a" * 18 + "rr")
        expect_counts(first, 18, 2)
        second = open_tab(server, "#suggestions")
        keys += keys_of(second)[:10]
        judge(second, "a")
        if setting == "token":
            give_token(second)
        expect(second.locator(ROWS).nth(1)).to_be_focused()
        second.keyboard.type("a" * 9)
        expect(second.locator("[data-verdict=accept]")).to_have_count(10)

        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait()
        server = stack.enter_context(Server(*arguments, environment=environment))
        second.reload()
        expect_counts(second, 28, 2)
        button(second, "Judged").click()
        expect(second.locator(ROWS)).to_have_count(30)
        assert keys_of(second) == keys[::-1]
        button(second.locator(ROWS).last, "Undo").click()
        expect_counts(second, 27, 2)
        if upstream:
            send_upstream("update", "application/sparql-update", downloaded(second, "As a SPARQL Update"))
        else:
            button(second, "Store the accepted").click()
            expect(second.locator("#verdict-counts")).to_have_text("27 accepted, 2 rejected.")

        second.get_by_role("link", name="Query").click()
        expect(second.locator("#counts")).to_be_visible()
        arms = " UNION ".join(f"{{ {key} BIND({place} AS ?n) }}" for place, key in enumerate(keys))
        ask(second, f'SELECT ?n {{ {arms} UNION {{ ?t skos:prefLabel "Hot dwarf galaxies"@en ; skos:broader ?n }} }}')
        expect(second.locator("tr.stored")).to_have_count(28)
        stored = {
            int(each) for each in second.locator("tr.stored td:first-child").all_inner_texts() if each.isdecimal()
        }
        assert stored == set(range(30)) - {0, 18, 19}
