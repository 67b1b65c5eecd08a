"""The waits in a curator's work: checking a change, paging through a long list, and giving a verdict."""

import os
import random
import re
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import pyoxigraph as ox
from data import COMMAND, data_file, engine_for, whole_graph
from timing import print_header

from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_trainer.evaluation.backtest import add_newcomers

SUGGESTIONS = 100_000


def dump(store, path):
    store.dump(path, ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph())


def check(folder):
    """Ten of the terms that the next release added, with their text and class."""
    source = data_file("releases/uat/old.nt.gz")
    old, new = load(source), load(data_file("releases/uat/new.nt.gz"))
    retired = {quad.subject for quad in new.quads if quad.predicate.value.endswith("#deprecated")}
    added = sorted(add_newcomers(old, read_graph(old), new) - set(map(str, retired)))
    changed, ten = load(source).quads, random.Random(0).sample(added, 10)
    changed.extend(quad for quad in old.quads if str(quad.subject) in ten)
    dump(changed, folder / "uat.nt")
    for title in ("with no model", "with the model cached"):
        command = [*COMMAND, "check", folder / "uat.nt", "--against", source]
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        print(f"| `check` of ten new terms in uat, {title} | {time.perf_counter() - start:.1f} s |", flush=True)


def lists(folder):
    """On music, with the model's best 100,000 links lifted above the lowest score that the page shows."""
    dump(store := whole_graph("music"), folder / "music.nt")
    model = engine_for(store).model
    scores = model.table.scores
    lifted = np.maximum(scores, 0.06 * (scores >= np.sort(scores)[-SUGGESTIONS - 5000]))
    replace(model, table=replace(model.table, scores=lifted)).save(folder / "music.qase")
    command = [*COMMAND, "serve", folder / "music.nt", "--model", folder / "music.qase", "--port", "0"]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        while not (address := re.search(r"workbench is at (\S+)", (folder / "log").read_text())):
            time.sleep(0.1)
        with httpx.Client(base_url=address[1], timeout=60, trust_env=False) as client:
            measure_lists(client)
        server.terminate()


def measure_lists(client):
    def page(**shown):
        return client.post("workbench/list", json={"min_score": 0.05} | shown).raise_for_status()

    def report(title, replies):
        times = [1000 * each.elapsed.total_seconds() for each in replies]
        print(f"| {title} | {np.median(times):.0f} ms, at most {max(times):.0f} |", flush=True)

    total = (first := page()).json()["total"]
    report(f"the first page of {total:,} suggestions", [first])
    groupings, words = ("entity", "reason", "predicate"), ("a", "love", "writer", "the beatles", "paul track", "zzz")
    report("another page", [page(offset=at, grouping=each) for at in range(50, total, 10_000) for each in groupings])
    report("a filter", [page(filter=word, grouping=each) for word in words for each in groupings])
    verdicts, pages = [], []
    for row in first.json()["rows"][:20]:
        verdicts.append(client.post("verdicts", content=f"accept {row['key']}", headers={"Content-Type": "text/plain"}))
        pages.append(page(offset=50))
    report("a verdict, until it is on disk and every score has followed", verdicts)
    report("the next page after a verdict", pages)


def main():
    print_header("step", "time")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = os.environ["XDG_DATA_HOME"] = folder
        check(Path(folder))
        lists(Path(folder))


if __name__ == "__main__":
    main()
