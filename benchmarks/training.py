"""Time to train beside PyKEEN, and the filtered MRR that each reaches, on the same splits in one run."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import pyoxigraph as ox
import torch
from data import hide_links, links_of, triple, whole_graph
from ranking import link_mrr, split

from qase_sparql.store.sources import load
from qase_trainer import train

LIMITS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 30)
# The published best for codex-s (Chen et al. 2021) is rank 1,000 at a rate of 0.01 for 500 epochs: hours on two cores.
# This keeps its loss, weight and batch, with the higher rate of their grid and a lower rank, which suits a race.
TUNED = {
    "music": ["--rank=128", "--weight=0.05", "--rate=0.1", "--batch=1000"],
    "codex-s": ["--rank=256", "--weight=0.01", "--rate=0.1", "--batch=1000"],
}


def write_split(name: str, folder: Path) -> None:
    """Each part as N-Triples, and its links as a table. PyKEEN cannot rank an entity that it was not trained on."""
    if name == "music":
        stored = whole_graph(name)
        parts = {"test": hide_links(stored, 0.1, 1), "valid": hide_links(stored, 0.05, 2)}
    else:
        stored = load(split(name, "train")).quads
        parts = {part: links_of(load(split(name, part)).quads) for part in ("valid", "test")}
    stored.dump(folder / "train.nt", ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph())
    known = {term for link in links_of(stored) for term in triple(link)}
    for part, links in (parts | {"train": links_of(stored)}).items():
        rows = [row for row in map(triple, links) if known.issuperset(row)]
        (folder / f"{part}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
        if part != "train":
            (folder / f"{part}.nt").write_text("".join(" ".join(row) + " .\n" for row in rows))


def pykeen(peers: Path, folder: Path, *flags: str) -> dict[str, float]:
    script = Path(__file__).with_name("pykeen_peer.py")
    return json.loads(subprocess.check_output([peers / "python", script, folder, *flags], stderr=subprocess.DEVNULL))


def ours(folder: Path, limit: float | None) -> tuple[float, float]:
    """The seconds from the file to the model, and the test MRR."""
    stored, valid, test = (folder / f"{part}.nt" for part in ("train", "valid", "test"))
    start = time.perf_counter()
    model = train(stored, method="cqd-a", holdout=valid, time_limit=limit)
    return time.perf_counter() - start, link_mrr(model, [stored], [valid], [test])


def compare(peers: Path, name: str) -> float:
    """Gives the milliseconds of PyKEEN's fastest prediction."""
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports more of torch, and imports count for neither side
    with tempfile.TemporaryDirectory() as temporary:
        write_split(name, folder := Path(temporary))
        theirs = pykeen(peers, folder, *TUNED[name])
        print(f"| {name} | PyKEEN ComplEx-N3 | {theirs['seconds']:.1f} | {theirs['test']:.3f} |", flush=True)
        for limit in LIMITS:
            seconds, quality = ours(folder, limit)
            if quality >= theirs["test"]:
                break
        print(f"| {name} | `--time-limit {limit}` | {seconds:.1f} | {quality:.3f} |", flush=True)
        print("| {} | no limit | {:.1f} | {:.3f} |".format(name, *ours(folder, None)), flush=True)
    return theirs["prediction"]
