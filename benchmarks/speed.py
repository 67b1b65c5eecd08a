"""Training and query speed beside real peers, in one run. The peers are installed in an environment of their own."""

import argparse
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import hops
import numpy as np
import queries
import scale
import training
from data import COMMAND, data_file, run_measured
from timing import print_header

PEERS = [
    "pykeen==1.11.1",
    "dicee==0.3.3",
    "pyarrow<18",
    "matplotlib",
    "rdflib-endpoint[cli,oxigraph]==0.6.3",
    "oxigraph==0.5.13",
]


def installed_peers(folder: Path, python: str) -> Path:
    if not (folder / "bin" / "rdflib-endpoint").exists():
        subprocess.run([python, "-m", "venv", folder], check=True)
        torch = f"torch=={version('torch').partition('+')[0]}"
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", torch, *PEERS], check=True)
    return folder.resolve() / "bin"


def print_ratios(times: queries.Table, pykeen: float) -> None:
    def ratio(slower, faster, statistic=np.median):
        return statistic(times[slower]) / statistic(times[faster])

    hybrid, exact = "/sparql/hybrid: up to three hops", "/sparql/exact: up to three hops"
    ratios = {
        f"PyKEEN's `predict_target` ({pykeen:.2f} ms) over one hop in Engine": pykeen
        / np.median(times["Engine: one hop"]),
        "the same, each of a new form": pykeen / np.median(times["Engine: one hop, each of a new form"]),
        "the same, over one hop on /sparql/hybrid": pykeen / np.median(times["/sparql/hybrid: one hop"]),
        "/sparql/hybrid over /sparql/exact, median": ratio(hybrid, exact),
        "the same, 95th percentile": ratio(hybrid, exact, lambda each: np.percentile(each, 95)),
        "rdflib-endpoint over /sparql/exact, mean": ratio("rdflib-endpoint: up to three hops", exact, np.mean),
        "/sparql/exact over oxigraph serve, mean": ratio(exact, "oxigraph serve: up to three hops", np.mean),
        "/sparql/exact over bare pyoxigraph, a heavy join": ratio(
            "/sparql/exact: a heavy join", "bare pyoxigraph: a heavy join"
        ),
        "qase:score over a constant, in rdflib": ratio(
            "rdflib: 10,000 rows with qase:score", "rdflib: 10,000 rows with a constant"
        ),
    }
    print_header("time", "ratio")
    for title, value in ratios.items():
        print(f"| {title} | {value:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(".peers"), help="their environment, made if it is not there")
    parser.add_argument("--links", type=int, nargs="*", default=[], help="also generated graphs of these sizes")
    parser.add_argument("--python", default="python3.11", help="for the peers: dicee needs 3.11 or 3.12")
    arguments = parser.parse_args()
    peers = installed_peers(arguments.peers, arguments.python)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "music.qase"
        seconds, _ = run_measured([*COMMAND, "train", data_file("graphs/music.ttl.gz"), "--output", model])
        print(f"The default `train` on music takes {seconds:.0f} s.", flush=True)
        times = queries.measure(peers, model)
    print_header("graph", "training", "seconds", "MRR")
    pykeen = {name: training.compare(peers, name) for name in training.TUNED}
    print_ratios(times, pykeen["music"])
    hops.compare_on(peers, "codex-s")
    if arguments.links:
        scale.measure_all(arguments.links)


if __name__ == "__main__":
    main()
