import re
from dataclasses import replace

from playwright.sync_api import expect

from qase_sparql import Model
from qase_sparql.models.report import Threshold
from tests.browsing import picture
from tests.conftest import CATALOGUE
from tests.handmade import BASE, PREFIX, model_with, store_of
from tests.running import Server

GRAPH = " ".join(f":e{n} :p :a, :c ; :q :a, :c ." for n in range(12)) + " :b :r :b ."


def frame(open_tab, server):
    return open_tab(server, "#model").frame_locator("iframe")


def handmade(folder, predicted, **report):
    (source := folder / "graph.ttl").write_text(PREFIX + GRAPH)
    model = model_with(store_of(GRAPH), predicted)
    replace(model, report=replace(model.report, missing_share=0, **report)).save(folder / "model.qase")
    return source, "--model", folder / "model.qase", "--verdicts", folder / "verdicts"


def test_the_chart_agrees_with_the_text_where_hiding_measures_nothing(model_file, tmp_path, open_tab):
    model = Model.load(model_file)
    clipped = tuple(replace(each, precision=1.0, band_precision=1.0) for each in model.report.thresholds)
    replace(model, report=replace(model.report, thresholds=clipped)).save(tmp_path / "model.qase")
    with Server(CATALOGUE, "--model", tmp_path / "model.qase") as server:
        page = frame(open_tab, server)
        said = int(re.search(r"about (\d+)% of them", page.locator("body").inner_text())[1])
        point = page.locator("circle").nth([each.min_score for each in clipped].index(0.5))
        height = float(re.search(r",([\d.]+)", point.get_attribute("transform"))[1])
        assert abs((274 - height) / 2.6 - said) < 1
        expect(page.locator("svg")).to_have_count(1)
        expect(page.get_by_text("Hiding links cannot tell")).to_be_visible()


def test_a_graph_with_random_loss_has_both_charts_and_its_rules(server, open_tab):
    page = open_tab(server, "#model")
    expect(page.frame_locator("iframe").get_by_text("The strongest rules")).to_be_visible()
    expect(page.frame_locator("iframe").locator("svg")).to_have_count(2)
    picture(page, "model")


def test_verdicts_say_which_predicates_can_be_trusted(tmp_path, open_tab):
    arguments = handmade(tmp_path, {f"e{n} {used} b": 0.9 for n in range(12) for used in "pq"})
    lines = (
        f"{'accept' if used == 'p' and n < 8 else 'reject'} <{BASE}e{n}> <{BASE}{used}> <{BASE}b>\n"
        for n in range(12)
        for used in "pq"
    )
    (tmp_path / "verdicts").write_text("".join(lines))
    with Server(*arguments) as server:
        page = frame(open_tab, server)
        expect(page.locator("tr", has_text=":p")).to_have_text(re.compile("check each one.*67% of 12"))
        expect(page.locator("tr", has_text=":q")).to_have_text(re.compile("not to be trusted.*0% of 12"))


def test_a_model_that_found_nothing_says_so(tmp_path, open_tab):
    with Server(*handmade(tmp_path, {}, thresholds=(Threshold(0.5, 0.2, None, None, None),))) as server:
        page = frame(open_tab, server)
        expect(page.get_by_text("The model found no link")).to_be_visible()
        expect(page.locator("svg, :text('strongest rules')")).to_have_count(0)
