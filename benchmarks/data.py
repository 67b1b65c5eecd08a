"""The public graphs that the benchmarks read, from the folder that QASE_DATA names."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyoxigraph as ox

from qase_sparql import Engine
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_trainer import train

COMMAND = [sys.executable, "-m", "qase_sparql"]
GRAPHS = {
    "music": ["graphs/music.ttl.gz"],
    "aifb": ["graphs/aifb.n3.gz"],
    "ck25": ["graphs/ck25-prod-inst.ttl.gz"],
    "edam": ["graphs/EDAM_1.25.owl.gz"],
    "codex-s": [f"benchmarks/codex-s/{split}.nt.gz" for split in ("train", "valid", "test")],
    "brick": ["graphs/ebu3b_brick.ttl.gz"],
    "schemaorg": ["graphs/schemaorg.jsonld.gz"],
    **{name: [f"releases/{name}/new.nt.gz"] for name in ("uat", "qudt", "attack")},
}


def data_file(name: str) -> Path:
    folder = Path(os.environ.get("QASE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        print(f"Skipped: there is no data in {folder}. QASE_DATA names the folder.")
        sys.exit()
    return folder / name


def whole_graph(name: str) -> ox.Store:
    return load([data_file(file) for file in GRAPHS[name]]).quads


def links_of(store: ox.Store) -> list[ox.Quad]:
    return sorted(
        (quad for quad in store if isinstance(quad.subject, ox.NamedNode) and isinstance(quad.object, ox.NamedNode)),
        key=str,
    )


def hide_links(store: ox.Store, share: float, seed: int) -> list[ox.Quad]:
    """Removes a share of the links between IRIs, and gives them."""
    links = links_of(store)
    hidden = random.Random(seed).sample(links, round(share * len(links)))
    for quad in hidden:
        store.remove(quad)
    return hidden


def run_measured(command: list) -> tuple[float, float]:
    """Its seconds, and the most megabytes that it held."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=log).pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def triple(link) -> tuple[str, str, str]:
    """Of a quad or a suggestion."""
    return str(link.subject), str(link.predicate), str(link.object)


def engine_for(store: ox.Store, method: str = "cqd-a", **options) -> Engine:
    """Trained with these options. If QASE_MODELS names a folder, models are kept there between runs."""
    if not (folder := os.environ.get("QASE_MODELS")):
        return Engine(store, train(store, method=method, **options))
    path = Path(folder) / f"{read_graph(load(store)).fingerprint[:16]} {method} {options}.qase"
    if not path.exists():
        train(store, method=method, **options).save(path)
    return Engine(store, path)
