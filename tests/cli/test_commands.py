import csv
import io
import json
import random
import signal
import subprocess
from functools import partial

import pyoxigraph as ox
import pytest
import safetensors.numpy

from qase_trainer.runtime.config import read_config
from tests.conftest import CASES, CATALOGUE, LEFT_OUT
from tests.running import COMMAND, run

QUERY = "SELECT ?s { ?s :ownedBy :Ledger_Team ; :calls :Ledger_API FILTER(?s IN (:Ledger_Importer, :Ledger_Worker)) }"


@pytest.fixture
def example(model_file):
    return [CATALOGUE, "--model", model_file]


def tsv(result):
    assert result.returncode == 0, result.stderr
    return [line.split("\t") for line in result.stdout.splitlines()]


def test_query_prints_a_table_and_its_notes_apart(example):
    result = run("query", *example, "--query", QUERY, "--min-score", "0.2", "--top-k", "5")
    header, stored, predicted = map(str.split, result.stdout.splitlines())
    assert (header, stored, predicted[::2]) == (
        ["s", "qase_score", "qase_source"],
        [":Ledger_Importer", "1", "stored"],
        [":Ledger_Worker", "cqd-a"],
    )
    assert result.stderr == ""
    assert "Note: ASK cannot label a guess" in run("query", *example, "--query", "ASK {}").stderr


def test_text_cannot_steer_the_terminal(tmp_path):
    (source := tmp_path / "a.ttl").write_text('<a:a> <a:b> "[bold]\\u001b[2J\\nx" .')
    assert (
        run("query", source, "--mode", "exact", "--query", "SELECT ?o { ?s ?p ?o }").stdout == "o\n[bold]\\x1b[2J\\nx\n"
    )


def test_a_model_is_trained_once_and_cached(tmp_path):
    (source := tmp_path / "a.ttl").write_text("<a:a> <a:b> <a:c> .")
    first, second = (run("suggest", source).stderr for _ in range(2))
    assert ("Training" in first, "Training" in second, "too little to learn from" in second) == (True, False, True)


def test_suggest_in_every_format(example):
    header, *rows = tsv(run("suggest", *example, "--format", "tsv"))
    assert header[:4] == ["subject", "predicate", "object", "score"]
    assert [float(row[3]) for row in rows] == sorted((float(row[3]) for row in rows), reverse=True)
    assert list(csv.reader(io.StringIO(run("suggest", *example, "--format", "csv").stdout)))[1:] == rows
    assert len(run("suggest", *example).stdout.splitlines()) == 51 < len(rows)
    links = [
        list(map(str, quad.triple))
        for quad in ox.parse(run("suggest", *example, "--format", "nt").stdout, ox.RdfFormat.N_TRIPLES)
    ]
    assert links == [row[:3] for row in rows]
    described = list(ox.parse(run("suggest", *example, "--format", "ttl").stdout, ox.RdfFormat.TURTLE))
    assert (len(described), {type(quad.subject) for quad in described}) == (6 * len(rows), {ox.BlankNode})
    narrowed = tsv(
        run(
            "suggest",
            *example,
            "--format",
            "tsv",
            "--predicate",
            ":ownedBy",
            "--object",
            "http://example.org/catalogue/Ledger_Team",
        )
    )
    assert [row[0] for row in narrowed[1:]] == ["<http://example.org/catalogue/Ledger_Worker>"]


def test_gaps_lists_the_services_without_an_owner(example):
    _, *rows = tsv(run("gaps", *example, "--format", "tsv", "--predicate", ":ownedBy"))
    unowned = {str(quad.subject) for quad in ox.parse(path=LEFT_OUT) if quad.predicate.value.endswith("ownedBy")}
    assert {row[0] for row in rows} <= unowned
    assert len({row[0] for row in rows}) >= 0.9 * len(unowned)


def test_audit_finds_planted_links(tmp_path):
    quads, dice = list(ox.parse(path=CATALOGUE)), random.Random(0)
    owned = [place for place, quad in enumerate(quads) if quad.predicate.value.endswith("ownedBy")]
    planted = set()
    for place in dice.sample(owned, 10):
        quads[place] = ox.Quad(quads[place].subject, quads[place].predicate, quads[dice.choice(owned)].object)
        planted.add(tuple(map(str, quads[place].triple)))
    ox.serialize(quads, tmp_path / "a.nt")
    _, *rows = tsv(run("audit", tmp_path / "a.nt", "--format", "tsv", "--limit", "20"))
    assert len(planted & {tuple(row[:3]) for row in rows}) >= 7
    assert any("instead" in row[4] for row in rows)


def test_evaluate_on_test_links_and_on_queries(example, tmp_path):
    report = tmp_path / "report.html"
    result = json.loads(
        run("evaluate", *example, "--test", LEFT_OUT, "--samples", 15, "--format", "json", "--report", report).stdout
    )
    assert (len(result["shapes"]), result["macro"]["mrr"] > 0.6, result["micro"]["f1"] > 0.4) == (9, True, True)
    assert result["model"].keys() == {"embedding_uniqueness", "answer_space_size"}
    assert all(words in report.read_text() for words in ("<svg", "If A ", "On your test queries"))
    case = {
        "shape": "mine",
        "sparql": "SELECT ?t { :Ledger_Worker :ownedBy ?t }",
        "hard": ["http://example.org/catalogue/Ledger_Team"],
    }
    (queries := tmp_path / "queries.jsonl").write_text(json.dumps(case))
    assert run("evaluate", *example, "--queries", queries).stdout.splitlines()[1].split() == ["mine", *"111111111"]


def test_tune_writes_a_config_that_train_reads(tmp_path):
    (source := tmp_path / "a.ttl").write_text(
        "".join(f"<a:s{n}> <a:p> <a:o{n}> . <a:o{n}> <a:q> <a:s{n}>, <a:g{n % 9}> ." for n in range(150))
    )
    result = run("tune", source, "--trials", 2, "--method", "cqd-a", "--output", tmp_path / "best.toml")
    assert "Trial 2 of 2" in result.stderr
    assert read_config(tmp_path / "best.toml").embedding.regularisation > 0


def test_explain_in_every_format():
    query = "PREFIX : <a:> SELECT ?w { :s :writer ?w OPTIONAL { ?w :name ?n } MINUS { ?w :in ?x } }"
    text, dot, data = (run("explain", "--query", query, "--format", name).stdout for name in ("text", "dot", "json"))
    assert all(words in text for words in ("anchors: :s", "targets: ?w", "not ?w :in ?x", "OPTIONAL { ?w :name ?n }"))
    assert '"<a:s>" -> "?w" [label=":writer"]' in dot
    assert [clause[0]["negated"] for clause in json.loads(data)["parts"][0]["clauses"]] == [False, True]


def test_errors_are_one_line_with_their_place(example, model_file, tmp_path):
    (tmp_path / "bad.ttl").write_text("\n<a:a> <a:b> .")
    (tmp_path / "cut.qase").write_bytes(model_file.read_bytes()[:50_000])
    safetensors.numpy.save_file({}, tmp_path / "new.qase", {"qase-sparql": '{"format": 99}'})
    cases = {
        "nothing.ttl: no such file": ["serve", tmp_path / "nothing.ttl", "--port", 0],
        "bad.ttl, line 2, column 13": ["train", tmp_path / "bad.ttl"],
        "Line 1, column 15: found '}'": ["query", CATALOGUE, "--query", "SELECT * { ?s }"],
        "either --query or --query-file": ["query", CATALOGUE],
        "Did you mean :ownedBy?": ["suggest", *example, "--predicate", ":owned"],
        "truncated": ["suggest", CATALOGUE, "--model", tmp_path / "cut.qase"],
        "newer version": ["suggest", CATALOGUE, "--model", tmp_path / "new.qase"],
        "not a qase-sparql model": ["suggest", CATALOGUE, "--model", CATALOGUE],
        "will not be replaced": ["train", CATALOGUE, "--output", tmp_path / "bad.ttl"],
    }
    for message, arguments in cases.items():
        result = run(*arguments)
        assert (result.returncode, result.stdout, result.stderr.count("\n"), message in result.stderr) == (
            1,
            "",
            1,
            True,
        ), result.stderr


def test_ctrl_c_during_training_is_clean(tmp_path):
    (source := tmp_path / "a.ttl").write_text(CATALOGUE.read_text() + "<a:a> <a:b> <a:c> .")
    # A shell starts a background job with SIGINT ignored, and the command would inherit that.
    as_at_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, "suggest", source]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_at_a_terminal) as process:
        assert "Training" in process.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(4)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == ("", 130)


def test_evaluate_says_which_test_links_it_left_out(example):
    result = run("evaluate", *example, "--test", CASES / "test-links.ttl", "--samples", 1)
    assert "3 of the 4 test links were left out, since the graph lacks their entities" in result.stderr
