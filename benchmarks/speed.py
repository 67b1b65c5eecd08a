"""Query speed on music through each interface, beside peers, in one run. No query is asked twice.

The peers live in their own environment: pip install 'rdflib-endpoint[cli,oxigraph]' oxigraph
"""

import argparse
import contextlib
import gzip
import http.client
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pyoxigraph as ox
import rdflib
from data import data_file

from qase_sparql import Engine
from qase_sparql.store.graph import read_graph
from qase_sparql.store.sources import load
from qase_sparql.store.terms import RDF_TYPE
from qase_trainer.sampling import SHAPES, QuerySampler, as_sparql

COMMAND = [sys.executable, "-m", "qase_sparql"]
PREFIX = "PREFIX : <http://stardog.com/tutorial/> "
HEAVY = PREFIX + "SELECT ?w (COUNT(*) AS ?n) { ?a :writer ?w . ?b :writer ?w FILTER(?a != :x%d) } GROUP BY ?w"


@contextlib.contextmanager
def serving(command, bind=("--port", "{}")):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*command, bind[0], bind[1].format(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield http.client.HTTPConnection("127.0.0.1", port)
        finally:
            server.terminate()


def over_http(connection, path):
    def ask(query):
        connection.request(
            "GET", f"{path}?{urlencode({'query': query})}", headers={"Accept": "application/sparql-results+json"}
        )
        reply = connection.getresponse()
        body = reply.read()
        assert reply.status == 200, body

    return ask


def report(title, ask, queries):
    ask(queries[0])
    times = []
    for query in queries[1:]:
        start = time.perf_counter()
        ask(query)
        times.append(1000 * (time.perf_counter() - start))
    print(
        f"| {title} | {np.median(times):.2f} | {np.percentile(times, 95):.2f} | {1000 / np.mean(times):.0f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the bin folder of the peers' environment")
    parser.add_argument("--model", required=True, help="a model of music")
    arguments = parser.parse_args()
    source = data_file("graphs/music.ttl.gz")
    graph = read_graph(store := load(source))
    sampler, random = QuerySampler(graph, graph.without([RDF_TYPE]).links), np.random.default_rng(0)

    def sampled(*shapes):
        groups = [sampler.sample(SHAPES[shape], 900 // len(shapes), random) for shape in shapes]
        return list(
            map(
                str,
                random.permutation(
                    sorted({as_sparql(group, row, graph) for group in groups for row in range(len(group))})
                ),
            )
        )

    one_hop, mixed, heavy = sampled("1p"), sampled("1p", "2p", "3p"), [HEAVY % number for number in range(8)]
    print("| work | median, ms | 95th percentile, ms | a second |\n" + "|---" * 4 + "|")
    for title, queries, path in (
        ("one hop, /sparql/exact", one_hop, "/sparql/exact"),
        ("one hop, /sparql", one_hop, "/sparql"),
        ("up to three hops, /sparql/exact", mixed, "/sparql/exact"),
        ("up to three hops, /sparql", mixed, "/sparql"),
        ("a heavy join, /sparql/exact", heavy, "/sparql/exact"),
    ):
        with serving([*COMMAND, "serve", source, "--model", arguments.model]) as connection:
            report(title, over_http(connection, path), queries)
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder) / "music.ttl").write_bytes(gzip.decompress(source.read_bytes()))
        with serving(
            [arguments.peers / "rdflib-endpoint", "serve", "--store", "Oxigraph", "--host", "127.0.0.1", plain]
        ) as connection:
            report("one hop, rdflib-endpoint on its Oxigraph store", over_http(connection, "/"), one_hop)
        with serving([arguments.peers / "oxigraph", "serve"], ("--bind", "127.0.0.1:{}")) as connection:
            connection.request("POST", "/store?default", plain.read_bytes(), {"Content-Type": "text/turtle"})
            connection.getresponse().read()
            report("one hop, oxigraph serve", over_http(connection, "/query"), one_hop)
        in_rdflib = rdflib.Graph().parse(plain)
    report(
        "a heavy join, bare pyoxigraph",
        lambda query: store.quads.query(query).serialize(format=ox.QueryResultsFormat.JSON),
        heavy,
    )
    engine = Engine(source, arguments.model)
    report("one hop, Engine", lambda query: list(engine.query(query)), one_hop)

    rows = (
        PREFIX
        + "SELECT ?p { { SELECT ?s { ?s a :Song } LIMIT 2500 } "
        + "VALUES ?w { :Bono :Cher :Brian_Eno :Jimmy_Page } BIND(%s AS ?p) }"
    )
    with engine.register_rdflib(in_rdflib):
        for value in ("0.5", "qase:score(?s, :writer, ?w)"):
            report(
                f"10,000 rows in rdflib, with {value}", lambda query: list(in_rdflib.query(query)), [rows % value] * 3
            )
    for title, words in (
        ("--help", ["--help"]),
        ("query", ["query", source, "--model", arguments.model, "--query", one_hop[0]]),
    ):
        report(
            f"the command {title}",
            lambda words: subprocess.run([*COMMAND, *words], capture_output=True, check=True),
            [words] * 5,
        )


if __name__ == "__main__":
    main()
