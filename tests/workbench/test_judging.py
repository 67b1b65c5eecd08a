import json
import re

from playwright.sync_api import expect

from tests.browsing import ROWS, button, downloaded, expect_counts, judge, keys_of, picture, profile
from tests.handmade import BASE
from tests.records import JAPANESE, SONGS, TOTAL
from tests.running import Server

LIST = "#suggestions"


def key(link):
    return " ".join(f"<{BASE}{name}>" for name in link.split())


def filtered(page, text, total):
    page.get_by_label("Filter").fill(text)
    expect(page.locator("#list-total")).to_have_text(f"{total:,} to judge.")


def test_tabs_share_their_verdicts_and_a_reload_goes_on_where_it_was(judging, open_tab):
    first = open_tab(judging, LIST)
    keys = keys_of(first)
    judge(first, "ar" * 15)
    expect_counts(first, 15, 15)
    picture(first, "suggestions")
    second = open_tab(judging, LIST)
    assert not set(keys[:30]).intersection(keys_of(second))
    judge(second, "a")
    expect_counts(first, 16, 15)
    first.reload()
    expect_counts(first, 16, 15)
    expect(first.locator(ROWS).first).to_be_focused()
    expect(first.locator("[data-verdict=accept], [data-verdict=reject]")).to_have_count(0)
    lines = downloaded(first, "Verdicts file").splitlines()
    assert re.fullmatch(rf"accept {keys[0]} time=20\S+Z score=0.960 kind=predicted evidence=\S+", lines[0])
    assert [line.split(" time")[0] for line in lines[:30]] == [
        f"{'reject' if place % 2 else 'accept'} {each}" for place, each in enumerate(keys[:30])
    ]


def test_another_graph_on_the_same_port_has_none_of_them(records, small, tmp_path, open_tab):
    home = {"XDG_DATA_HOME": str(tmp_path)}
    with Server(*records, environment=home) as server:
        judge(page := open_tab(server, LIST), "aa")
        expect_counts(page, 2, 0)
    with Server(*small, "--port", server.base_url.port, environment=home):
        page.reload()
        expect_counts(page, 0, 0)
        expect(button(page, "Accepted, as Turtle")).to_be_disabled()


def test_a_fresh_browser_finds_the_files_verdicts_and_can_undo_them(records, tmp_path, open_tab):
    (file := tmp_path / "verdicts").write_text(f"accept {key('Q0 knows song0')}\nreject {key('song9 producer bob')}\n")
    with Server(*records, "--verdicts", file) as server:
        expect_counts(page := open_tab(server, LIST), 1, 1)
        assert downloaded(page, "Accepted, as Turtle") == f"@prefix : <{BASE}> .\n\n:Q0 :knows :song0 .\n"
        button(page, "Judged").click()
        expect(page.locator("[data-verdict=reject]")).to_contain_text(":song9")
        button(page.locator("[data-verdict=reject]"), "Undo").click()
        expect_counts(page, 1, 0)
        assert server.rows("SELECT * { :song9 :producer ?who }")[0][0] == BASE + "bob"


def test_filtering_and_paging_reach_every_suggestion(judging, open_tab):
    page = open_tab(judging, LIST)
    for text, total in {
        ":track": SONGS - 1,
        "": TOTAL,
        f"<{BASE}producer>": SONGS - 1,
        ":Producer": 0,
        f"{BASE}track ": SONGS - 1,
        "composer": 1,
        ":producer :song1199": 1,
        "bob builder ": SONGS - 1,
    }.items():
        filtered(page, text, total)
    heading = page.locator(".group h2").first.inner_text()
    filtered(page, "no such thing", 0)
    filtered(page, heading, SONGS - 1)
    filtered(page, ":track song11", 111)
    seen = keys_of(page)
    page.locator(ROWS).first.focus()
    judge(page, "a")
    expect_counts(page, 1, 0)
    for start in (50, 100):
        button(page, "Next").click()
        expect(page.locator(".pager")).to_contain_text(f"{start} to")
        seen += keys_of(page)
    assert len(seen) == len(set(seen)) == 111


def test_slips_of_the_hand(judging, open_tab):
    page = open_tab(judging, LIST)
    rows = page.locator(ROWS)
    judge(page, "ar")
    expect_counts(page, 1, 1)
    page.keyboard.type("u")
    expect_counts(page, 1, 0)
    expect(rows.nth(1)).to_be_focused()
    rows.nth(1).dispatch_event("keydown", {"key": "ф", "code": "KeyA"})
    expect_counts(page, 2, 0)
    button(rows.nth(2), "Accept").dblclick(delay=100)
    expect(rows.nth(2)).to_have_attribute("data-verdict", "accept")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    expect_counts(page, 3, 0)


def test_verdicts_move_the_scores_in_view_and_the_download_is_the_list_as_shown(judging, open_tab):
    page = open_tab(judging, LIST)
    page.get_by_label("Minimum score").fill("0.05")
    filtered(page, ":track song119", 11)
    keys, score = keys_of(page), page.locator(f"{ROWS} .score").last
    expect(score).to_have_text("0.58")
    page.locator(ROWS).first.focus()
    judge(page, "rrr")
    expect_counts(page, 0, 3)
    expect(score).to_have_text(re.compile(r"0\.[1-3]"))
    assert keys_of(page) == keys
    objects = re.findall(r"rdf:object (\S+)", downloaded(page, "This list, with scores"))
    assert objects == [each.split()[2] for each in keys[3:]]


def test_a_server_that_is_down_is_said_plainly_and_no_verdict_seems_saved(records, tmp_path, open_tab):
    arguments = *records, "--verdicts", tmp_path / "verdicts"
    with Server(*arguments) as server:
        keys_of(page := open_tab(server, LIST))
    judge(page, "a")
    page.get_by_label("Minimum score").fill("0.95")
    expect(page.locator("#failure")).to_contain_text("The server cannot be reached")
    expect(page.locator("[data-verdict=accept]")).to_have_count(0)
    with Server(*arguments, "--port", server.base_url.port):
        expect(page.locator("#list-total")).to_have_text("2 to judge.")
        expect(page.locator("#failure")).to_have_count(0)
        expect(page.locator("#unsaved")).to_contain_text("1 verdict was not saved")
        button(page, "Try again").click()
        expect_counts(page, 1, 0)


def test_codes_and_other_scripts(judging, open_tab):
    page = open_tab(judging, LIST)
    keys_of(page)
    for link in ("Q1 knows song0", "Q2 knows song0"):
        parts = page.locator(f'[data-link="{key(link)}"] div > :is(b, bdi)')
        lefts = [each.bounding_box()["x"] for each in parts.all()]
        assert (len(lefts), lefts) == (3, sorted(lefts))
    assert "\u202e" not in page.locator("body").inner_text()
    coded = page.locator(f'[data-link="{key("song1 P86 Q0")}"]')
    expect(coded).to_contain_text(f":song1 composer {JAPANESE}")
    button(coded, "Why?").click()
    node = page.locator("#detail .node", has_text=JAPANESE[:4])
    assert node.locator("text").bounding_box()["width"] < node.locator("rect").bounding_box()["width"]


def test_a_large_group_is_accepted_after_a_sample_and_the_batch_is_undone(judging, open_tab):
    page = open_tab(judging, LIST)
    button(page, f"Bob Builder ({SONGS - 1:,})").click()
    expect(page.locator("#bound")).to_be_visible()
    drawn = keys_of(page)
    assert drawn != [key(f"song{n} producer bob") for n in range(1, 11)]
    page.reload()
    assert keys_of(page) == drawn
    expect(page.locator(ROWS).first).to_be_focused()
    for sampled in range(5, 41, 5):
        page.keyboard.type("a" * 5)
        expect(page.locator("#bound")).to_contain_text(f"The sample has {sampled}, with none wrong")
    expect(page.locator("#bound")).to_contain_text("Of the other 1,159, at least 91% are right, with 95% confidence")
    picture(page, "review")
    scores = judging.rows("SELECT * { :album :track :song5 }")
    button(page, "Accept the other 1,159 unread").click()
    expect_counts(page, SONGS - 1, 0)
    assert judging.rows("SELECT * { :album :track :song5 }") == scores
    assert judging.get("/health").json()["model"]["judgements"] == {f"<{BASE}producer>": {"judged": 40, "accepted": 40}}
    button(page, "Undo the batch").click()
    expect_counts(page, 40, 0)


def test_duplicates_contradictions_and_gaps_are_judged_too(tmp_path, open_tab):
    people = " ".join(
        f':p{n} a :Person ; rdfs:label "{"abcdefghijkl"[n] * 5}" ; :born {n} ; :knows :p0 .' for n in range(12)
    )
    (source := tmp_path / "people.ttl").write_text(
        f"""PREFIX : <{BASE}> PREFIX owl: <http://www.w3.org/2002/07/owl#> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
        {people} :jd a :Person ; rdfs:label "Johanna Dietrich" ; :born 70 ; :knows :p0 .
        :jd2 a :Person ; rdfs:label "Dietrich, Johanna" ; :knows :p0 . :p1 a :A, :B . :A owl:disjointWith :B ."""
    )
    with Server(source) as server:
        page = open_tab(server, LIST)
        page.get_by_label("Minimum score").fill("0.1")
        for title, action, said in (
            ("Duplicates", "Same", ""),
            ("Contradictions", "It may stand", ""),
            ("Gaps", "Not needed", "lacks :born"),
        ):
            button(page, title).click()
            expect(page.locator(ROWS).first).to_contain_text(said)
            button(page, action).click()
            expect(page.locator("[data-verdict=accept], [data-verdict=reject]")).to_have_count(1)
            page.reload()
            expect(page.locator("#list-total")).to_have_text("0 to judge.")
        assert downloaded(page, "Accepted, as Turtle").endswith("\n\n:jd2 owl:sameAs :jd .\n")


def test_verdicts_that_an_earlier_version_left_in_the_browser(judging, open_tab):
    page, foreign = open_tab(judging, "#model"), {"<a:a> <a:b> <a:c>": "accept"}
    old = {key("Q0 knows song0"): "accept", key("Q1 knows song0"): "reject"} | foreign
    page.evaluate("old => localStorage.setItem('qase-verdicts', JSON.stringify(old))", old)
    page.get_by_role("link", name="Suggestions").click()
    expect(page.get_by_text("left 2 verdicts")).to_be_visible()
    button(page, "Import").click()
    expect_counts(page, 1, 1)
    expect(button(page, "Import")).to_have_count(0)
    assert json.loads(page.evaluate("localStorage.getItem('qase-verdicts')")) == foreign


def test_an_entity_is_found_by_its_label_and_its_likely_links_are_judged(judging, browser):
    with profile(browser) as open_tab:
        page = open_tab(judging, "#entity")
        page.get_by_label("Find an entity").fill("adelh")
        page.locator("#found a").click()
        expect(page.locator("#stored")).to_contain_text(":song0 :producer Ada")
        expect(page.locator("#entailed")).to_contain_text(":ada2 owl:sameAs Ada")
        page.get_by_role("link", name=":song0").first.click()
        button(page.locator("#likely"), "Reject").first.click()
        expect_counts(page, 0, 1)
        picture(page, "entity")
