"""Large and odd input, and users' text in each kind of output."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pyoxigraph as ox
import pytest

from tests.conftest import CATALOGUE
from tests.running import COMMAND, Server, run

STEERING = "\x1b[2J\x9b\u202e\x00"


def peak_megabytes(server):
    return int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads a process's peak memory from /proc")
def test_one_long_term_takes_little_memory(small):
    terms = ['"%s"', "'''%s'''", "<a:%s>", ":%s", '"a" #%s\n', '"a"@%s']
    texts = [term % ("x" * 3_900_000) for term in terms] + ['"%s"' % ("\\n" * 1_900_000), '"%s"' % ("é" * 1_900_000)]
    with Server(*small) as server, ThreadPoolExecutor(1) as thread:
        before = peak_megabytes(server)
        for text in texts:
            reply = thread.submit(server.ask, f"SELECT ?s {{ ?s :knows {text} }}")
            assert server.get("/health").is_success
            assert reply.result().status_code == (400 if "@" in text else 200)
        assert peak_megabytes(server) - before < 200


@pytest.mark.parametrize(
    "nested",
    [
        lambda n: "{ " * n + ":Ledger_Worker :ownedBy ?t" + " }" * n,
        lambda n: "{ :Ledger_Worker :ownedBy ?t " + "OPTIONAL { " * (n - 1) + " }" * n,
        lambda n: "{ :Ledger_Worker " + "(" * (n - 1) + ":ownedBy" + ")" * (n - 1) + " ?t }",
        lambda n: (
            "{ :Ledger_Worker :ownedBy ?t FILTER" + "(true || true && 1 = 1 + -" * (n - 1) + "1" + ")" * (n - 1) + "}"
        ),
    ],
)
def test_the_limit_on_nesting_counts_brackets(server, nested):
    assert [row[-1] for row in server.rows(f"SELECT ?t {nested(200)}")] == ["cqd-a"]
    assert "limit of 200 levels" in server.ask(f"SELECT ?t {nested(201)}").text


def test_an_unusable_cache_folder_is_reported_before_training(tmp_path):
    (tmp_path / "file").touch()
    result = run("train", CATALOGUE, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")})
    assert (result.returncode, result.stderr.count("\n"), "cache folder" in result.stderr) == (1, 1, True)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@pytest.mark.parametrize(("children", "seconds"), [(1, 0), (2, 0), (2, 0.1), (3, 0), (4, 0), (4, 2)])
def test_sigterm_during_start_up_is_clean(tmp_path, kill, children, seconds):
    """As each of its processes starts, and while it trains."""
    (source := tmp_path / "a.ttl").write_text(CATALOGUE.read_text() + "<a:a> <a:b> <a:sigterm> .")
    command = [*COMMAND, "serve", source, "--port", "0", "--store", tmp_path / "store"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while len(psutil.Process(process.pid).children(recursive=True)) < children:
            assert process.poll() is None
        time.sleep(seconds)
        kill(process.pid, signal.SIGTERM)
        try:
            said = process.communicate(timeout=20)[1]  # which also waits for its children
        finally:
            process.kill()
    is_serving = "Serving at" in said  # from then on, SIGTERM is the usual way to stop it
    assert process.returncode in (143, -signal.SIGTERM, *[0] * is_serving)
    usual = ("Note: Verdicts are kept", "Serving at", "       and http", "The workbench is at", "Training a model")
    assert [line for line in said.splitlines() if not line.startswith(usual)] == []


SIGNALLING = """
import signal, sys, uvicorn
from qase_sparql.cli import main, serving

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def signalling(work):
    return lambda *arguments: ({}, work(*arguments))[1]

{place} = signalling({place})
main()
"""


@pytest.mark.parametrize(
    ("sending", "place", "status"),
    [("signal.raise_signal(signal.SIGTERM)", "uvicorn.Server.run", 0), ("bool(Finalised())", "serving.run", 143)],
)
def test_sigterm_is_not_lost_at_an_awkward_moment(small, sending, place, status):
    command = [sys.executable, "-c", SIGNALLING.format(sending, place=place), "serve", *small, "--port", "0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=20)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False)


def test_xml_is_well_formed_whatever_the_text(server):
    values = 'VALUES ?o { "a\\r\\nb\\u001b\\u0000\\uFFFE]]><" }'
    for query in (f"SELECT ?o {{ {values} }}", f"CONSTRUCT {{ :a :b ?o }} {{ {values} }}"):
        for path in ("/sparql/hybrid", "/sparql/exact"):
            reply = server.ask(query, path, format="xml")
            assert "a\r\nb␛␀\ufffd]]><" in ElementTree.fromstring(reply.content).itertext()
            assert "XML cannot hold control characters" in reply.headers["Qase-Note"]
    assert "Ask for Turtle" in server.ask("CONSTRUCT { :a <http://e.org/1> :b } {}", format="xml").text
    assert server.ask('SELECT ?o { VALUES ?o { "=1+1" } }', "/sparql/exact", format="csv").text == "o\r\n=1+1\r\n"


def printed(tmp_path, texts, query, output_format):
    (source := tmp_path / "a.ttl").write_text("".join(f"<a:a> <a:b> {text} .\n" for text in texts))
    return run("query", source, "--mode", "exact", "--query", query, "--format", output_format).stdout


@pytest.mark.parametrize("output_format", ["table", "json", "xml", "csv", "tsv"])
def test_no_format_steers_the_terminal(tmp_path, output_format):
    rows, graph = (
        printed(tmp_path, [json.dumps(STEERING)], query, output_format)
        for query in ("SELECT ?o { ?s ?p ?o }", "CONSTRUCT WHERE { ?s ?p ?o }")
    )
    assert all("[2J" in text and not set(text) & set("\x1b\x9b\u202e\x00") for text in (rows, graph))
    if output_format in ("json", "tsv"):
        (row,) = ox.parse_query_results(rows, ox.QueryResultsFormat.from_extension(output_format))
        (quad,) = ox.parse(graph, ox.RdfFormat.JSON_LD if output_format == "json" else ox.RdfFormat.N_TRIPLES)
        assert row[0].value == quad.object.value == STEERING


def test_the_command_lines_csv_starts_no_formula(tmp_path):
    formulas, others = ["=1+1", "+A1", "-2+3", "@SUM(1,2)", '\t="a"'], ['a,"=b"\n=c', "-1.5"]
    text = printed(tmp_path, map(json.dumps, formulas + others), "SELECT ?s ?o { ?s ?p ?o }", "csv")
    assert {row[1] for row in list(csv.reader(io.StringIO(text)))[1:]} == {*("'" + each for each in formulas), *others}
