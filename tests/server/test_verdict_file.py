import os
import re
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from qase_sparql import Engine
from tests.handmade import BASE
from tests.running import Server, run, wait_until
from tests.thesaurus import BROADER, HEADS, term, thesaurus

PRODUCERS = "SELECT ?who { :song1 :producer ?who }"


def line(action, song=1):
    return f"{action} <{BASE}song{song}> <{BASE}producer> <{BASE}bob>\n"


def post(server, text, **headers):
    return server.post("/verdicts", content=text, headers={"Content-Type": "text/plain"} | headers)


def test_lines_are_appended_whole_or_not_at_all_and_take_effect_at_once(records, tmp_path):
    with Server(*records, "--verdicts", file := tmp_path / "verdicts") as server:
        assert (server.get("/verdicts").text, len(server.rows(PRODUCERS))) == ("", 1)
        assert post(server, "\ufeff" + line("reject").replace("\n", " by=ann # no\r\n")).status_code == 204
        assert server.rows(PRODUCERS) == []
        refused = post(server, line("accept", 2) + "accept :song3 :producer :bob")
        assert (refused.status_code, "line 2" in refused.text) == (400, True)
        assert post(server, b"\xff").status_code == 400
        assert server.post("/verdicts", data={"a": "b"}).status_code == 415
        assert post(server, line("undo").strip()).status_code == 204
        assert len(server.rows(PRODUCERS)) == 1
        assert server.get("/verdicts").text == file.read_text() == line("reject")[:-1] + " by=ann # no\n" + line("undo")
        assert "Now using" not in server.log


def test_two_servers_and_an_editor_share_a_file(records, tmp_path):
    (file := tmp_path / "verdicts").write_text(line("accept", 99).strip())
    with Server(*records, "--verdicts", file) as first, Server(*records, "--verdicts", file) as second:
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(lambda song: post((first, second)[song % 2], line("reject", song)), range(1, 41))
            assert {each.status_code for each in replies} == {204}
        assert sorted(file.read_text().splitlines(True)) == sorted(
            [line("accept", 99), *(line("reject", n) for n in range(1, 41))]
        )
        wait_until(lambda: not first.rows(PRODUCERS))
        file.write_text("<<<<<<< HEAD\n")
        refused = post(first, line("undo"))
        assert (refused.status_code, "line 1" in refused.text, file.read_text()) == (500, True, "<<<<<<< HEAD\n")
        file.write_text("")
        wait_until(lambda: first.rows(PRODUCERS))


def test_a_line_that_was_cut_short_and_a_full_disk_lose_nothing(records, tmp_path):
    (file := tmp_path / "verdicts").write_text("#" * 50_000 + "\n" + line("reject") + line("accept", 2)[:30])
    with Server(*records, "--verdicts", file) as server:
        assert "the last line is unfinished" in server.log
        assert post(server, line("accept", 3)).status_code == 204
        before = file.read_bytes()
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (len(before) + 10, resource.RLIM_INFINITY))
        assert post(server, line("undo")).status_code == 500
        assert (file.read_bytes(), server.rows(PRODUCERS)) == (before, [])
    engine = Engine(records[0], records[2], verdicts=file)
    assert ([each.subject for each in engine.accepted()], engine.notes) == ([f"<{BASE}song3>"], ())


@pytest.mark.parametrize(
    ("arguments", "token", "statuses"),
    [
        (["--cors", "http://other.example"], "", [204, 204, 403, 403]),
        (["--allow-host", "proxy.example"], "", [403, 403, 403, 403]),
        (["--allow-host", "proxy.example"], "secret", [401, 204, 403, 403]),
        (["--no-verdicts"], "", [403, 403, 403, 403]),
    ],
)
def test_who_may_write(small, tmp_path, arguments, token, statuses):
    with Server(*small, *arguments, environment={"QASE_UPDATE_TOKEN": token, "XDG_DATA_HOME": str(tmp_path)}) as server:
        bearer = {"Authorization": "Bearer secret"}
        senders = [
            {},
            bearer | {"Origin": server.url},
            bearer | {"Origin": "http://other.example"},
            bearer | {"Sec-Fetch-Site": "cross-site"},
        ]
        assert [post(server, line("accept"), **each).status_code for each in senders] == statuses
    assert sum(len(each.read_text().splitlines()) for each in tmp_path.rglob("*.txt")) == statuses.count(204)


def test_the_default_file_belongs_to_the_sources(records, tmp_path):
    home, source = {"XDG_DATA_HOME": str(tmp_path / "data")}, Path(shutil.copy(records[0], tmp_path))
    with Server(source, *records[1:], "--store", tmp_path / "store", environment=home) as server:
        post(server, line("reject") + line("accept", 2))
        file = Path(re.search(r"Verdicts are kept in (.*)\.", server.log)[1])
    assert file.is_relative_to(tmp_path / "data")
    with Server("--store", tmp_path / "store", *records[1:], environment=home) as server:
        assert server.rows(PRODUCERS) == []

    def outcome(*arguments):
        done = run(*arguments, env=os.environ | home, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return str(file) in done.stderr, ":bob" in done.stdout

    asked = *records[1:], "--query", PRODUCERS
    assert outcome("query", source.name, *asked) == (True, False)
    assert outcome("query", source, *asked, "--no-verdicts") == (False, True)
    assert outcome("query", records[0], *asked) == (False, True)
    assert outcome("evaluate", source, *records[1:]) == (False, False)
    assert outcome("check", source, "--against", source, *records[1:]) == (False, False)
    source.write_text(source.read_text() + " :song1 :length 7 .")
    assert outcome("suggest", source, "--accepted", "--format", "ttl") == (True, True)


def test_a_model_file_keeps_what_the_verdicts_teach(tmp_path):
    (source := tmp_path / "terms.ttl").write_text(
        thesaurus() + "".join(term(9000 + n, f"new {HEADS[n]}") for n in range(9))
    )
    (config := tmp_path / "quick.toml").write_text("effort = 0.3\n[embedding]\nfolds = 2\nrank = 16\nepochs = 4")
    lines = (f"reject <{BASE}t{9000 + n}> {BROADER} <{BASE}t{100 + n}>\n" for n in range(8))
    (file := tmp_path / "verdicts").write_text("".join(lines))
    done = run(
        "train", source, "--method", "cqd-a", "--config", config, "--verdicts", file, "--output", tmp_path / "model"
    )
    assert "you accepted 0% of 8 links" in done.stderr
    file.write_text(file.read_text().replace("reject", "undo"))
    taught, untaught = (Engine(source, tmp_path / "model", verdicts=each) for each in (None, file))
    for number, most in ((0, 0.02), (8, 0.7)):
        link = f"{BASE}t{9000 + number}", BROADER, f"{BASE}t{100 + number}"
        assert taught.score(*link) < most < 0.8 < untaught.score(*link)
