import json
import os
import re
import subprocess

import pytest

from qase_sparql import Engine
from qase_trainer import train
from tests.handmade import BASE
from tests.running import run
from tests.thesaurus import BROADER, HEADS, QUALIFIERS, QUICK, placed, term, thesaurus

OLD = thesaurus() + ":t1001 skos:related :t101 . :t101 skos:related :t1001 .\n"  # a contradiction from before
TWIN = re.search(r':t1002 a skos:Concept ; skos:prefLabel "(.*)"', OLD)[1]
CHANGE = (
    term(9000, f"{QUALIFIERS[0][::-1]} {HEADS[3]}")
    + term(9001, f"@someone [x](y) <b> #12 {HEADS[4]}")
    + term(9002, TWIN)
    + placed(9002, 2)
    + ":t105 skos:broader :t1005 . :t1005 skos:narrower :t105 .\n"
    + f'<urn:other:1> a skos:Concept ; skos:prefLabel "foreign {HEADS[6]}" .'
)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    (folder / "terms.ttl").write_text(OLD)
    train(folder / "terms.ttl", method="cqd-a", config=QUICK).save(folder / "old.qase")
    for command in ("init -q", "add terms.ttl", "-c user.name=test -c user.email=test@example.org commit -qm first"):
        subprocess.check_call(["git", *command.split()], cwd=folder)
    (folder / "terms.ttl").write_text(OLD + CHANGE)
    return folder


def check(repository, *arguments):
    return run("check", "terms.ttl", "--against", "HEAD:terms.ttl", "--model", "old.qase", *arguments, cwd=repository)


def findings(repository, *arguments):
    done = check(repository, "--format", "json", "--within", ":", *arguments)
    return done.returncode, json.loads(done.stdout.replace(BASE, ""))["findings"]


def test_only_what_the_change_brings_and_judged_findings_stay_quiet(repository, tmp_path, monkeypatch):
    status, found = findings(repository, "--fail-on", "duplicate")
    by_kind = {
        kind: [each for each in found if each["kind"] == kind] for kind in ("contradiction", "duplicate", "missing")
    }
    assert status == 1
    assert [{each["subject"], each["object"]} for each in by_kind["contradiction"]] == [{"<t105>", "<t1005>"}]
    assert [{each["subject"], each["object"]} for each in by_kind["duplicate"]] == [{"<t9002>", "<t1002>"}]
    parents = [each for each in by_kind["missing"] if (each["subject"], each["predicate"]) == ("<t9000>", BROADER)]
    assert (len(parents), parents[0]["object"], parents[0]["object_label"]) == (3, "<t103>", HEADS[3])
    assert [each["score"] for each in by_kind["missing"]] == sorted(
        (each["score"] for each in by_kind["missing"]), reverse=True
    )
    assert {each["subject"] for each in by_kind["missing"]} == {"<t9000>", "<t9001>"}

    monkeypatch.chdir(repository)
    own = list(Engine("terms.ttl", "old.qase").check("HEAD:terms.ttl", within=BASE))
    assert {(each.kind, each.subject.replace(BASE, "")) for each in own} == {
        (each["kind"], each["subject"]) for each in found
    }
    (file := tmp_path / "verdicts").write_text("".join(f"reject {each.verdict_key} kind={each.kind}\n" for each in own))
    everything = [word for kind in by_kind for word in ("--fail-on", kind)]
    status, left = findings(repository, "--verdicts", file, *everything)
    assert (status, [each for each in left if each["kind"] != "likely"]) == (0, [])


def test_markdown_keeps_the_graphs_text_as_text_and_its_lines_silence_the_findings(repository, tmp_path):
    done = check(repository, "--format", "markdown")
    assert done.returncode == 0
    assert "The change adds 4 terms. Found: 1 contradiction, 1 probable duplicate, 3 terms that lack" in done.stdout
    assert not re.search(r"@someone|\[x\]\(|<b>|#12", done.stdout)
    (file := tmp_path / "verdicts").write_text("\n".join(re.findall(r"^# (accept .*)", done.stdout, re.MULTILINE)))
    assert "nothing to look at" in check(repository, "--verdicts", file).stderr


def test_an_unchanged_ontology_with_blank_nodes_has_no_finding_and_its_model_is_cached(tmp_path):
    (source := tmp_path / "pets.ttl").write_text(
        thesaurus(children=3) + ":A owl:disjointWith :B . [] a :A, :B . :x a :A, :B ; :has [ a owl:Restriction ] ."
    )
    cache = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    for is_first in (True, False):
        done = run("check", source, "--against", source, "--fail-on", "contradiction", env=cache)
        assert (done.returncode, done.stdout, "Training" in done.stderr) == (0, "", is_first)


@pytest.mark.parametrize(
    "arguments",
    [["--against", "nowhere:terms.ttl"], ["--verdicts", "none"], ["--within", "urn:typo:"], ["--fail-on", "likely"]],
)
def test_an_error_exits_with_2(repository, arguments):
    done = check(repository, *arguments)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
