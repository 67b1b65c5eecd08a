"""Servers, sampled queries and a stopwatch, for the speed benchmarks."""

import contextlib
import http.client
import socket
import subprocess
import time
from urllib.parse import urlencode

import numpy as np

from qase_sparql.store.terms import RDF_TYPE
from qase_trainer.sampling import SHAPES, QuerySampler, as_sparql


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


def over_http(connection, path, **options):
    def ask(query):
        target = f"{path}?{urlencode({'query': query} | options)}"
        connection.request("GET", target, headers={"Accept": "application/sparql-results+json"})
        reply = connection.getresponse()
        body = reply.read()
        assert reply.status == 200, body

    return ask


def sampled_queries(graph, *shapes, count=1500):
    """All different, and none about rdf:type."""
    sampler, random = QuerySampler(graph, graph.without([RDF_TYPE]).links), np.random.default_rng(0)
    groups = [sampler.sample(SHAPES[shape], count // len(shapes), random) for shape in shapes]
    texts = sorted({as_sparql(group, row, graph) for group in groups for row in range(len(group))})
    return [texts[number] for number in random.permutation(len(texts))]


def milliseconds(ask, queries):
    times = []
    for query in queries:
        start = time.perf_counter()
        ask(query)
        times.append(1000 * (time.perf_counter() - start))
    return np.array(times)


def print_header(*titles):
    print("\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|", flush=True)
