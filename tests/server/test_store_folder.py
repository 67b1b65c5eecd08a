"""A `--store` folder serves what was named, deletes only its own, and keeps no update that it reported as failed."""

import itertools
import os
import resource
import shutil
import subprocess

import psutil
import pytest

from tests.conftest import CATALOGUE
from tests.running import Server, refusal, wait_until


@pytest.fixture
def store(small, tmp_path):
    return ["--store", tmp_path / "store", "--allow-updates", *small[1:]]


@pytest.fixture
def write(tmp_path):
    def write(name, value):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(f"@prefix : <http://e.org/> . :s :p {value} .")
        return path

    return write


def served(*arguments, update=None):
    with Server(*arguments) as server:
        assert not update or server.update(f"INSERT DATA {{ :s :p {update} }}").status_code == 204
        return "".join(quad.removeprefix("s p ") for quad in server.quads())


def test_it_deletes_only_what_it_made_and_has_replaced(store, write, small):
    folder = store[1]
    assert served(write("a.ttl", ":a"), *store) == "a"
    (data,) = folder.glob("data-*")
    theirs = ["data-backup", "snapshot-2026", f"data-{'0' * 32}", f"{data.name}-copy"]
    for name in theirs:
        shutil.copytree(data, folder / name)
    shutil.copy(small[2], folder / "model.qase")
    assert served(write("a.ttl", ":b"), *store[:3], update=":c") == "bc"
    assert all((folder / name / "quads.nq.zst").exists() for name in theirs)
    assert (folder / "model.qase").read_bytes() == small[2].read_bytes()
    assert len([path for path in folder.iterdir() if path.is_dir()]) == len(theirs) + 1


def test_its_own_model_is_replaced_when_the_sources_change(coneless_file, tmp_path, cache_model):
    longer = tmp_path / "longer.ttl"
    longer.write_text(CATALOGUE.read_text() + "<a:a> <a:b> <a:c> .")
    kept = []
    for sources in ([CATALOGUE], [longer], []):
        with Server(*sources, "--store", tmp_path / "store", environment=cache_model(*sources)) as server:
            assert "Training" not in server.log
        kept.append((tmp_path / "store" / "model.qase").read_bytes())
    assert kept[0] != kept[1] == kept[2]


@pytest.fixture
def cache_model(coneless_file, tmp_path):
    """Gives the environment for a cache that holds only a model for these sources."""
    from qase_sparql import Engine

    def cache_model(*sources):
        shutil.rmtree(folder := tmp_path / "cache" / "qase-sparql" / "0", ignore_errors=True)
        folder.mkdir(parents=True)
        for model in (Engine(source, coneless_file).model for source in sources):
            model.save(folder / f"{model.fingerprint[:32]}.qase")
        return {"XDG_CACHE_HOME": str(tmp_path / "cache")}

    return cache_model


def test_without_its_manifest_it_stops_and_keeps_the_data(store, write):
    source, manifest = write("a.ttl", ":a"), store[1] / "qase-store.json"
    assert served(source, *store, update=":b") == "ab"
    text = manifest.read_text()
    manifest.unlink()
    assert all("qase-store.json is missing" in refusal(*sources, *store) for sources in ([source], []))
    manifest.write_text(text[:50])
    assert "manifest is damaged" in refusal(source, *store)
    manifest.write_text(text)
    assert served(*store) == "ab"


def test_without_updates_it_serves_just_what_is_named(store, write, tmp_path):
    a, b, folder = write("x/a.ttl", ":a"), write("x/b.ttl", ":b"), tmp_path / "x"
    assert (served(folder, *store), served(b, *store), served(a, b, *store)) == ("ab", "b", "ab")
    b.unlink()
    assert served(folder, *store) == "a"
    folder = folder.rename(tmp_path / "y")
    assert served(folder, *store) == "a"
    write("y/a.ttl", ":c")
    assert served(folder, *store) == "c"
    write("y/same.ttl", ":c")
    assert served(folder, *store) == "c"
    write("y/a.ttl", ":d")
    assert served(folder, *store) == "cd"
    shutil.rmtree(folder)
    assert "may be its only copy" in refusal(write("z.ttl", ":z"), *store)
    assert served(*store) == "cd"


def test_with_updates_it_grows_or_stops(store, write, tmp_path):
    a, b = write("a.ttl", ":a"), write("b.ttl", ":b")
    assert served(a, *store, update=":u") == "au"
    assert "a.ttl is not named, but was loaded into" in refusal(b, *store)
    assert served(moved := a.rename(tmp_path / "moved.ttl"), b, *store) == "abu"
    write("moved.ttl", ":c")
    assert "moved.ttl has changed since it was loaded" in refusal(moved, b, *store)
    assert served(*store) == "abu"


def test_a_move_that_changes_relative_iris_is_not_passed_over(store, write, tmp_path):
    assert served(write("x/a.ttl", "<a>"), *store, update=":u") == "au"
    assert "changes its relative IRIs" in refusal(write("y/a.ttl", "<a>"), *store)


def check_full_disk(source, store, fill, free):
    """`fill` may leave a little room, so that the update fails at one step or another."""
    acknowledged, failures = {"a"}, 0
    with Server(source, *store) as server:
        for number, room in enumerate((0, 200, 4 << 10, 40 << 10, 100 << 10, 200 << 10, 300 << 10)):
            assert server.update(f"INSERT DATA {{ :s :p :before{number} }}").status_code == 204
            fill(server, room)
            value = f"during{number}" + "x" * 50_000
            reply = server.update(f"INSERT DATA {{ :s :p :{value} }}")
            assert reply.status_code == 204 or (reply.status_code, "was not applied" in reply.text) == (500, True)
            acknowledged |= {f"before{number}"} | ({value} if reply.is_success else set())
            failures += not reply.is_success
            assert server.quads() == sorted(f"s p {each}" for each in acknowledged)
            free(server)
    assert failures >= 3
    assert served(*store) == "".join(sorted(acknowledged))


def test_a_write_that_fails_changes_nothing_and_the_next_one_works(store, write):
    def limit(server, size=resource.RLIM_INFINITY):
        own = psutil.Process(server.process.pid)
        for process in [own, *own.children(recursive=True)]:
            # The server's log needs a little room.
            process.rlimit(resource.RLIMIT_FSIZE, (max(size, 10_000), resource.RLIM_INFINITY))

    check_full_disk(write("a.ttl", ":a"), store, limit, limit)


def test_the_same_on_a_disk_that_is_really_full(store, write):
    (disk := store[1]).mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")

    def fill(_, room):
        with (disk / "filler").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, max(shutil.disk_usage(disk).free - room, 1))

    try:
        check_full_disk(write("a.ttl", ":a"), store, fill, lambda _: (disk / "filler").unlink())
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_journal_that_a_crash_cut_short_opens_and_a_damaged_one_is_refused(store, write):
    assert served(write("a.ttl", ":a"), *store, update=":b") == "ab"
    (journal,) = store[1].glob("data-*/journal")
    journal.write_bytes((whole := journal.read_bytes()) + whole.replace(b"/b>", b"/x>")[:-9])
    assert served(*store, update=":c") == "abc"
    journal.write_bytes(damaged := journal.read_bytes().replace(b"/b>", b"/y>"))
    assert "line 1: the store's journal is damaged" in refusal(*store)
    assert journal.read_bytes() == damaged


def test_the_journal_is_folded_into_a_new_snapshot_while_updates_go_on(store, write):
    with Server(write("a.ttl", "[ :q :a ]"), *store) as server:
        (first,), numbers = store[1].glob("data-*"), itertools.count()
        server.update("CREATE GRAPH :empty")

        def is_folded():
            assert server.update(
                f'INSERT {{ ?b :n {next(numbers)}, "{"x" * 999}"@en--rtl }} WHERE {{ ?b :q :a }} ; '
                f'INSERT DATA {{ :s :t <<( :a :b "{"y" * 2000}{next(numbers)}" )>> }}'
            ).is_success
            return not first.exists()

        wait_until(is_folded)
        is_folded()
        before = server.ask("SELECT * { ?s ?p ?o } ORDER BY ?p STR(?o) OBJECT(?o)", "/sparql/exact").text
    with Server(*store) as server:
        assert server.ask("SELECT * { ?s ?p ?o } ORDER BY ?p STR(?o) OBJECT(?o)", "/sparql/exact").text == before
        assert server.rows("SELECT ?g { GRAPH ?g {} }", "/sparql/exact") == [("http://e.org/empty",)]
