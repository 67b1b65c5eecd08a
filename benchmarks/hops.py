"""Queries of two and three hops beside dicee: the time to rank the answers, and the MRR of the missing ones.

Both sides are given `train` alone, as in the published protocol. A query's hard answers need a link of the tested part.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from timing import milliseconds, print_header
from training import write_split

from qase_sparql import Engine
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_trainer import train
from qase_trainer.evaluation.metrics import rank_metrics
from qase_trainer.sampling import SHAPES, QuerySampler, as_sparql

QUERIES_A_SHAPE = {"valid": 30, "test": 200}
MOST_ANSWERS = 100  # as Ren and Leskovec 2020 have it


def sampled_cases(graph, earlier, later, count):
    before, after = QuerySampler(graph, earlier), QuerySampler(graph, later)
    for shape in ("2p", "3p"):
        queries, cases = after.sample(SHAPES[shape], 100 * count, np.random.default_rng(0)), {}
        easy, every = before.answers(queries), after.answers(queries)
        for row in np.flatnonzero(every.complete):
            known, found = ({graph.terms[each] for each in own.of(row[None])[1]} for own in (easy, every))
            if known < found and len(found) <= MOST_ANSWERS and len(cases) < count:
                steps = queries.relations[row, :0:-1].tolist()
                cases[as_sparql(queries, row, graph)] = {
                    "shape": shape,
                    "anchor": graph.terms[queries.entities[row, -1]][1:-1],
                    "relations": [graph.predicates[step // 2][1:-1] + "_inverse" * (step % 2) for step in steps],
                    "easy": [term[1:-1] for term in sorted(known)],
                    "hard": [term[1:-1] for term in sorted(found - known)],
                }
        yield from (case | {"sparql": sparql} for sparql, case in cases.items())


def write_cases(name: str, folder: Path) -> list[dict]:
    """Gives those of the test."""
    write_split(name, folder)
    graph = read_graph(load(folder / "train.nt"))
    links = [graph.links, *(graph.links_from(read_graph(load(folder / f"{part}.nt"))) for part in QUERIES_A_SHAPE)]
    cases = {
        part: list(sampled_cases(graph, np.concatenate(links[:place]), np.concatenate(links[: place + 1]), count))
        for place, (part, count) in enumerate(QUERIES_A_SHAPE.items(), 1)
    }
    (folder / "cases.json").write_text(json.dumps(cases))
    (folder / "dicee").mkdir(exist_ok=True)
    (folder / "dicee" / "train.txt").write_text((folder / "train.tsv").read_text().replace("<", "").replace(">", ""))
    return cases["test"]


def ours(engine: Engine, case: dict, **options) -> tuple[float, float]:
    found = []
    (elapsed,) = milliseconds(lambda text: found.extend(engine.query(text, **options)), [case["sparql"]])
    scores = {str(row[0]): float(row.qase_score) for row in found if str(row[0]) not in case["easy"]}
    return elapsed, rank_metrics(scores, case["hard"])["mrr"]


def compare(peers: Path, name: str, folder: Path) -> None:
    cases = write_cases(name, folder)
    script = Path(__file__).with_name("dicee_peer.py")
    subprocess.run([peers / "python", script, folder], check=True, capture_output=True, cwd=folder)
    results = {"dicee": json.loads((folder / "dicee.json").read_text())["test"]}
    engine = Engine(folder / "train.nt", train(folder / "train.nt", method="cqd-a", holdout=folder / "valid.nt"))
    for top_k in (10, 100):
        results[f"`Engine`, the best {top_k}"] = [ours(engine, case, min_score=0, top_k=top_k) for case in cases]
    print_header("graph", "system", "two hops: median ms", "MRR", "three hops: median ms", "MRR")
    for title, figures in results.items():
        own = (np.array(figures)[[case["shape"] == shape for case in cases]] for shape in ("2p", "3p"))
        cells = " | ".join(f"{np.median(each[:, 0]):.1f} | {each[:, 1].mean():.3f}" for each in own)
        print(f"| {name} | {title} | {cells} |", flush=True)


def compare_on(peers: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare(peers, name, Path(folder))
