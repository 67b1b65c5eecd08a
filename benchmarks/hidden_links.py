"""Hides links, trains on the rest with the command line's defaults, and compares `suggest` with what was hidden."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyoxigraph as ox
from data import COMMAND, hide_links, run_measured, triple, whole_graph

from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load

BANDS = np.linspace(0.1, 1, 6)


def measure(name: str, share: float, seed: int, folder: Path) -> list[float]:
    store = whole_graph(name)
    graph = read_graph(load(store))
    deprecated = {graph.terms[number] for number in np.flatnonzero(deprecated_terms(graph))}
    hidden = {link for link in map(triple, hide_links(store, share, seed)) if deprecated.isdisjoint(link[::2])}
    source, model = folder / "graph.nt", folder / "graph.qase"
    store.dump(source, ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph())

    seconds, megabytes = run_measured([*COMMAND, "train", source, "--method", "cqd-a", "--output", model])
    listed = subprocess.check_output(
        [*COMMAND, "suggest", source, "--model", model, "--min-score", "0.1", "--format", "tsv"], text=True
    )
    rows = [line.split("\t") for line in listed.split("\n")[1:-1]]
    rows = [row for row in rows if row[2].startswith("<") and not row[6]]  # no category or restriction was hidden
    entailed = subprocess.check_output([*COMMAND, "suggest", source, "--entailed", "--format", "nt"], text=True)
    entailed = hidden.intersection(tuple(line.split(" ")[:3]) for line in entailed.split("\n"))
    scores, true = np.array([float(row[3]) for row in rows]), np.array([tuple(row[:3]) in hidden for row in rows])
    gap = np.abs(np.bincount(np.digitize(scores, BANDS), scores - true)).sum() / len(scores)
    default = scores >= 0.5
    recall = (true[default].sum() + len(entailed)) / len(hidden)
    return [len(entailed), default.sum(), true[default].mean(), recall, gap, seconds, megabytes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=["music", "aifb", "ck25", "edam", "codex-s"])
    parser.add_argument("--shares", nargs="+", type=float, default=[0.1, 0.02])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    line = "| {:.0%} | {} | {:.0f} | {:.0f} | {:.2f} | {:.2f} | {:.3f} | {:.0f} | {:.0f} |"
    print(
        "| hidden | graph | entailed | predicted | precision | recall | score gap | seconds | MB |\n" + "|---" * 9 + "|"
    )
    for share in arguments.shares:
        figures = []
        for name in arguments.graphs:
            with tempfile.TemporaryDirectory() as folder:
                figures.append(measure(name, share, arguments.seed, Path(folder)))
            print(line.format(share, name, *figures[-1]), flush=True)
        print(line.format(share, "**mean**", *np.mean(figures, axis=0)), flush=True)


if __name__ == "__main__":
    main()
