"""A server on music under strain: costly queries beside ordinary ones."""

import argparse
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from data import data_file

sys.path.append(str(Path(__file__).parents[1]))
from tests.running import Server

CLIENTS, TIMEOUT = 16, 5
COSTLY = {
    "1,000 nested STR": "ASK { FILTER(" + "STR(" * 1000 + "1" + ")" * 1001 + " }",
    "5,000 nested braces": "ASK " + "{" * 5000 + "}" * 5000,
    "10,000 terms in a sum": "ASK { FILTER(" + "+".join("1" * 10_000) + ") }",
    "30 nested SUBSTR": "SELECT ?x { BIND(" + "SUBSTR(" * 30 + '"a"' + ", 1)" * 30 + " AS ?x) }",
    "a group of 300 patterns": "SELECT * { " + " ".join(f"?a{n} :writer ?a{n + 1} ." for n in range(300)) + " }",
    "2,500 alternatives": "ASK { ?s ?p ?o FILTER(" + " || ".join(f"?o = {n}" for n in range(2500)) + ") }",
    "a three-way cross product": "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }",
    "the same, sorted": "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } ORDER BY ?i",
}


def megabytes(server):
    process = psutil.Process(server.process.pid)
    return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]) >> 20


def strain(server, songs, seconds):
    def client(seed, end):
        dice, statuses = random.Random(seed), Counter()
        while time.monotonic() < end:
            statuses[server.ask(f"SELECT ?n {{ <{dice.choice(songs)}> :writer/:name ?n }}").status_code] += 1
        return statuses

    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(client, range(CLIENTS), [time.monotonic() + 5] * CLIENTS))
        before = megabytes(server)
        clients = threads.map(client, range(CLIENTS), [time.monotonic() + seconds] * CLIENTS)
        for title, query in COSTLY.items():
            start = time.monotonic()
            print(f"{title}: {server.ask(query).status_code} after {time.monotonic() - start:.1f} s", flush=True)
        print("Ordinary queries by status:", dict(sum(clients, Counter())))
    print(f"Memory of all processes: {before} MB before, {megabytes(server)} MB after")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", required=True, help="a model of music")
parser.add_argument("--seconds", type=int, default=60)
arguments = parser.parse_args()
music = [data_file("graphs/music.ttl.gz"), "--model", arguments.model, "--timeout", TIMEOUT]
with Server(*music) as running:
    all_songs = [row[0] for row in running.rows("SELECT ?s { ?s a :Song } ORDER BY ?s", mode="exact")]
    strain(running, all_songs, arguments.seconds)
