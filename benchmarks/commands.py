"""The time of each list and of the other ways in, on a small and a large generated graph that nothing was tuned to."""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from data import COMMAND, engine_for
from synthetic import Generator
from timing import print_header

from qase_sparql import Engine
from qase_sparql.store.sources import load

sys.path.append(str(Path(__file__).parents[1]))
from tests.running import Server

SEED, LABEL = 11, "<http://www.w3.org/2000/01/rdf-schema#label>"


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def commands(source: Path, model: Path, changed: Path) -> dict[str, float]:
    with_model = source, "--model", model
    lines = {
        "suggest": with_model,
        "suggest --entailed": [source],
        "gaps": with_model,
        "duplicates": [source],
        "audit": with_model,
        "check": (changed, "--against", *with_model),
    }
    run = partial(subprocess.run, capture_output=True, check=True)
    return {f"`{name}`": seconds(partial(run, [*COMMAND, *name.split(), *rest])) for name, rest in lines.items()}


def in_python(source: Path, model: Path) -> dict[str, float]:
    engine = Engine(source, model)
    lists = ("suggest", "entailed", "gaps", "duplicates")
    return {f"`engine.{name}(limit=50)`": seconds(lambda n=name: list(getattr(engine, n)(limit=50))) for name in lists}


def over_http(source: Path, model: Path, entity: str) -> dict[str, float]:
    n_triples = "application/n-triples"
    with Server(source, "--model", model, "--store", source.with_name("store"), "--allow-updates") as server:
        requests = {
            "workbench: the first page of suggestions": partial(server.post, "/workbench/list", json={}),
            "workbench: search": partial(server.post, "/workbench/search", json="a"),
            "workbench: an entity": partial(server.post, "/workbench/entity", json=entity),
            "workbench: try a term": partial(server.post, "/workbench/try", json={"label": "A new study"}),
            "`/store`: get the default graph": partial(server.get, "/store?default", headers={"Accept": n_triples}),
            "`/store`: put 1,000 triples": partial(
                server.put,
                "/store?graph=urn:new",
                content="".join(f"<urn:s{n}> <urn:p> <urn:o> .\n" for n in range(1000)),
                headers={"Content-Type": n_triples},
            ),
        }
        return {title: seconds(lambda send=send: send().raise_for_status()) for title, send in requests.items()}


def measure(links: int, folder: Path) -> dict[str, float]:
    source, changed, model = folder / "graph.nt", folder / "changed.nt", folder / "graph.qase"
    Generator(round(links / 0.9), SEED).write(source, folder / "hidden.nt", 0.1)
    engine_for(load(source).quads).model.save(model)
    text = source.read_text()
    named = [line.split(" ", 1) for line in text.split("\n") if LABEL in line][-10:]
    changed.write_text(text + "".join(f"{subject[:-1]}-new> {rest}\n" for subject, rest in named))
    return commands(source, model, changed) | in_python(source, model) | over_http(source, model, named[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", type=int, nargs="*", default=[5000, 100_000])
    sizes, columns = parser.parse_args().links, []
    for links in sizes:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(links, Path(folder)))
    print_header("work", *(f"{links:,} links" for links in sizes))
    for title in columns[0]:
        print(f"| {title} | " + " | ".join(f"{column[title]:.2f}" for column in columns) + " |")


if __name__ == "__main__":
    main()
