"""Default answers to queries sampled from the stored graph alone, with a tenth of the links hidden.

Most such queries lack no answer, so this is the precision that a user meets. None uses rdf:type.
"""

import itertools
from collections import Counter
from functools import partial

import numpy as np
from data import engine_for, hide_links, whole_graph
from timing import milliseconds

from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_sparql.store.terms import RDF_TYPE
from qase_trainer.sampling import SHAPES, QuerySampler, as_sparql

QUERIES = {"1p": 1000, "2p": 800, "2i": 6000, "2u": 800}
WIDE_PATHS = ["s:member/s:publication/s:author", "s:publishes/s:isAbout/^s:isAbout/s:author"]


def measure(name, methods):
    whole, store = whole_graph(name), whole_graph(name)
    hide_links(store, 0.1, 1)
    engine, graph = engine_for(store, "all" if "qase" in methods else "cqd-a"), read_graph(load(store))
    sampler = QuerySampler(graph, graph.without([RDF_TYPE]).links)
    for method in methods:
        totals = Counter()
        for shape, count in QUERIES.items():
            queries, counts = (
                sampler.sample(SHAPES[shape], count // (1 if method == "cqd-a" else 2), np.random.default_rng(0)),
                Counter(),
            )
            for text in {as_sparql(queries, row, graph) for row in range(len(queries))}:
                missing = {row[0].value for row in whole.query(text)} - {row[0].value for row in store.query(text)}
                rows = engine.query(text, mode="predicted", method=method)
                found = {str(row.t): float(row.qase_score) for row in rows}
                counts.update(found=len(found), right=len(found.keys() & missing), missing=len(missing))
                counts.update(scores=sum(found.values()))
            totals.update(counts)
            print_row(name, method, shape, counts)
        print_row(name, method, "all", totals)
    return engine


def print_row(name, method, shape, counts):
    precision, recall = counts["right"] / max(counts["found"], 1), counts["right"] / counts["missing"]
    figures = f"{precision:.2f} | {recall:.2f} | {counts['scores'] / max(counts['found'], 1):.2f}"
    print(f"| {name} | {method} | {shape} | {counts['found']} | {figures} |", flush=True)


def wide_queries(engine):
    """Each ranks everyone by the chance of being reached from a research group."""
    prefix = "PREFIX s: <http://swrc.ontoware.org/ontology#> "
    groups = [row[0].n3() for row in engine.query(prefix + "SELECT ?g { ?g a s:ResearchGroup }", mode="exact")]
    for path, method in itertools.product(WIDE_PATHS, ("qase", "cqd-a")):
        queries = [f"{prefix} SELECT DISTINCT ?t {{ {group} {path} ?t }}" for group in groups]
        times = milliseconds(partial(engine.query, method=method, min_score=0, top_k=300), queries * 10)
        print(f"{path}, {method}: a median of {np.median(times):.1f} ms")


if __name__ == "__main__":
    print("| graph | method | shape | predicted rows | precision | recall | mean score |\n" + "|---" * 7 + "|")
    measure("music", ["cqd-a", "qase"])
    wide_queries(measure("aifb", ["cqd-a", "qase"]))
