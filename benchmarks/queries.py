"""Query speed on music through each interface, beside peers. No query is asked twice of one server or engine."""

import gzip
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyoxigraph as ox
import rdflib
from data import COMMAND, data_file
from timing import milliseconds, over_http, print_header, sampled_queries, serving

from qase_sparql import Engine
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load

PREFIX = "PREFIX : <http://stardog.com/tutorial/> "
HEAVY = PREFIX + "SELECT ?w (COUNT(*) AS ?n) { ?a :writer ?w . ?b :writer ?w FILTER(?a != :x%d) } GROUP BY ?w"
ROWS = PREFIX + "SELECT ?p { { SELECT ?s { ?s a :Song } LIMIT 2500 } VALUES ?w { %s } BIND(%s AS ?p) }"


class Table(dict):
    """The warm times of each piece of work, printed as they come."""

    def time(self, title, ask, queries):
        first, *warm = milliseconds(ask, queries)
        self[title] = np.array(warm)
        cells = f"{first:.1f} | {np.median(warm):.2f} | {np.percentile(warm, 95):.2f} | {1000 / np.mean(warm):.0f}"
        print(f"| {title} | {cells} |", flush=True)


def measure(peers: Path, model: Path) -> Table:
    source, table = data_file("graphs/music.ttl.gz"), Table()
    graph = read_graph(store := load(source))
    one_hop, mixed = sampled_queries(graph, "1p"), sampled_queries(graph, "1p", "2p", "3p")
    unshared = [query.replace("?t", f"?t{number}") for number, query in enumerate(one_hop)]
    heavy = [HEAVY % number for number in range(10)]
    blocks = [query.replace("{", "{ SERVICE qase:predict {") + " }" for query in one_hop[:300]]
    features = {
        "one hop, explain": (one_hop[:300], {"explain": True}),
        "one hop, the best 10 at any score": (one_hop[:300], {"min_score": 0, "top_k": 10}),
        "one hop, min_score=auto": (one_hop[:300], {"min_score": "auto"}),
        "up to three hops, method=qase": (mixed[:300], {"method": "qase"}),
        "one hop in SERVICE qase:predict": (blocks, {}),
    }
    plain = {"one hop": (one_hop, {}), "up to three hops": (mixed, {}), "one hop, each of a new form": (unshared, {})}

    print_header("work", "first, ms", "median, ms", "95th percentile, ms", "a second")
    for path, works in (("/sparql/exact", plain | {"a heavy join": (heavy, {})}), ("/sparql/hybrid", plain | features)):
        for title, (queries, options) in works.items():
            with serving([*COMMAND, "serve", source, "--model", model]) as connection:
                table.time(f"{path}: {title}", over_http(connection, path, **options), queries)
    for title, (queries, options) in (plain | features).items():
        engine = Engine(source, model)
        table.time(f"Engine: {title}", lambda query, e=engine, o=options: list(e.query(query, **o)), queries)

    def bare(query):
        return store.quads.query(query).serialize(format=ox.QueryResultsFormat.JSON)

    table.time("bare pyoxigraph: up to three hops", bare, mixed)
    table.time("bare pyoxigraph: a heavy join", bare, heavy)
    with tempfile.TemporaryDirectory() as folder:
        (turtle := Path(folder) / "music.ttl").write_bytes(gzip.decompress(source.read_bytes()))
        with serving(
            [peers / "rdflib-endpoint", "serve", "--store", "Oxigraph", "--host", "127.0.0.1", turtle]
        ) as peer:
            table.time("rdflib-endpoint: up to three hops", over_http(peer, "/"), mixed)
        with serving([peers / "oxigraph", "serve"], ("--bind", "127.0.0.1:{}")) as peer:
            peer.request("POST", "/store?default", turtle.read_bytes(), {"Content-Type": "text/turtle"})
            peer.getresponse().read()
            table.time("oxigraph serve: up to three hops", over_http(peer, "/query"), mixed)
        in_rdflib = rdflib.Graph().parse(turtle)

    writers = [row[0].n3() for row in in_rdflib.query(PREFIX + "SELECT ?w { ?w a :Songwriter } ORDER BY ?w LIMIT 24")]
    with engine.register_rdflib(in_rdflib):
        for title, value in {"a constant": "0.5", "qase:score": "qase:score(?s, :writer, ?w)"}.items():
            queries = [ROWS % (" ".join(writers[start : start + 4]), value) for start in range(0, 24, 4)]
            table.time(f"rdflib: 10,000 rows with {title}", lambda query: list(in_rdflib.query(query)), queries)
        table.time("rdflib: one hop in SERVICE qase:predict", lambda query: list(in_rdflib.query(query)), blocks)

    def command(words):
        subprocess.run([*COMMAND, *words], capture_output=True, check=True)

    table.time("command: --help", command, [["--help"]] * 6)
    table.time(
        "command: query", command, [["query", source, "--model", model, "--query", text] for text in one_hop[:6]]
    )
    table.time("command: suggest", command, [["suggest", source, "--model", model]] * 4)
    return table
