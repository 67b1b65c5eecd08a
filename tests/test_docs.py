"""The README's and the manual's examples run. In a console block, the output shown is what the command prints."""

import contextlib
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

from qase_sparql.cli.wiring import cache_file
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.verdicts.lines import read_verdicts
from qase_sparql.store.sources import load
from qase_trainer.runtime.config import Config, read_config
from tests.conftest import CATALOGUE, ROOT
from tests.running import Server, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.fixture
def checkout(model_file, tmp_path):
    """A folder with the examples, whose model is already in the cache."""
    cached = cache_file(read_graph(load(CATALOGUE)))
    cached.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(model_file, cached)
    shutil.copy(model_file, tmp_path / "catalogue.qase")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with contextlib.chdir(tmp_path):
        yield tmp_path


def lines_without_scores(text):
    return {" ".join(re.sub(r"0\.\d+", "", line).split()) for line in text.splitlines()}


def test_commands(checkout):
    sessions = [
        session for block in blocks("console") for session in block.replace("\\\n", "").split("$ qase-sparql ")[1:]
    ]
    assert len(sessions) >= 5
    for command, _, shown in (session.partition("\n") for session in sessions):
        result = run(*shlex.split(command))
        assert result.returncode == 0, result.stderr
        assert lines_without_scores(shown) <= lines_without_scores(result.stdout), command


def test_python(checkout, capsys):
    exec("\n".join(blocks("python")), {})
    assert capsys.readouterr().out.count("Ledger_Team") == 2


def test_queries_updates_settings_and_verdicts(engine, coneless_file, tmp_path):
    assert all(len(engine.query(query)) for query in blocks("sparql"))
    assert [read_config(tomllib.loads(block)) for block in blocks("toml")] == [Config()]
    (tmp_path / "verdicts").write_text(*blocks("verdicts"))
    assert [each.accepted for each in read_verdicts(tmp_path / "verdicts")[0].values()] == [True, False, None]
    with Server(CATALOGUE, "--model", coneless_file, "--store", tmp_path / "store", "--allow-updates") as server:
        server.update(*blocks("update"))
        assert len(server.rows("SELECT * { GRAPH :guesses { ?s ?p ?o } }")) > 10


def test_example_scripts(checkout, server, model_file):
    examples, url = ROOT / "examples", server.url + "/sparql/hybrid"
    for command in (
        [sys.executable, examples / "with_rdflib.py", model_file],
        [sys.executable, examples / "with_sparqlwrapper.py", url],
        [examples / "with_curl.sh", url],
    ):
        assert "Ledger_Team" in subprocess.check_output(command, text=True)
    shown = subprocess.check_output([sys.executable, examples / "demo.py"], text=True)
    assert all("true: it is in left-out.ttl" in part for part in shown.split("SELECT")[1:])


def test_the_example_is_what_its_generator_writes(tmp_path):
    subprocess.check_call([sys.executable, ROOT / "examples" / "generate.py", tmp_path])
    assert all(file.read_text() == (ROOT / "examples" / file.name).read_text() for file in tmp_path.iterdir())


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), target
            assert not anchor or anchor in re.sub(r"[^\w\n -]", "", path.read_text().lower()).replace(" ", "-"), anchor
