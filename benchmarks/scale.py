"""Training and serving on generated graphs, with a tenth of the true links hidden."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from data import COMMAND, run_measured
from synthetic import Generator
from timing import milliseconds, over_http, print_header, sampled_queries, serving

from qase_sparql import Model
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load

LARGEST_WITHOUT_LIMIT = 3_000_000
TIME_LIMIT = 1800


def accuracy(model_file, graph, hidden_file):
    """Average precision over the model's whole table, where a hidden link that it lacks counts as never found."""
    table, hidden = Model.load(model_file).table, read_graph(load(hidden_file))
    order = np.argsort(-table.scores, kind="stable")
    is_true = np.isin(graph.link_keys(table.links[order]), graph.link_keys(graph.links_from(hidden)))
    precisions, default = np.cumsum(is_true) / np.arange(1, len(order) + 1), is_true[table.scores[order] >= 0.5]
    return precisions[is_true].sum() / len(hidden.links), default.mean(), default.sum() / len(hidden.links)


def measure(links: int, folder: Path) -> None:
    source, hidden, model = folder / "graph.nt", folder / "hidden.nt", folder / "graph.qase"
    Generator(round(links / 0.9), 0).write(source, hidden, 0.1)
    limit = ["--time-limit", str(TIME_LIMIT)] * (links > LARGEST_WITHOUT_LIMIT)
    seconds, megabytes = run_measured([*COMMAND, "train", source, "--output", model, *limit])
    graph = read_graph(load(source))
    figures = " | ".join(f"{figure:.3f}" for figure in accuracy(model, graph, hidden))
    print(f"| {len(graph.links):,} | {seconds:.0f} | {megabytes / 1024:.1f} | {figures} |", end="", flush=True)
    queries, start = sampled_queries(graph, "1p", "2p", "2i", count=900), time.perf_counter()
    del graph
    with serving([*COMMAND, "serve", source, "--model", model]) as connection:
        ready = time.perf_counter() - start
        print(
            f" {ready:.1f} | {np.median(milliseconds(over_http(connection, '/sparql/hybrid'), queries)):.2f} |",
            flush=True,
        )


def measure_all(sizes: list[int]) -> None:
    titles = "average precision", "precision", "recall", "until serving, s", "median query, ms"
    print_header("links", "training, s", "GB", *titles)
    for links in sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(links, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", type=int, nargs="*", default=[100_000, 1_000_000])
    measure_all(parser.parse_args().links)
