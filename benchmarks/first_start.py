"""What a first `serve` of music makes a user wait for, and how long the first query for the cones takes at the next."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from data import data_file
from timing import print_header

sys.path.append(str(Path(__file__).parents[1]))
from tests.running import Server, wait_until

WRITERS = "SELECT * { ?song :writer ?who } LIMIT 1"


def first_start(server, start):
    steps = {
        "an exact answer": lambda: server.rows(WRITERS, "/sparql/exact"),
        "a guess": lambda: "cqd-a" in server.ask(WRITERS, mode="predicted").text,
        "the whole model": lambda: time.sleep(0.5) or server.get("/health?ready").is_success,
    }
    for title, is_there in steps.items():
        wait_until(is_there, seconds=1000)
        print(f"| until {title} | {time.perf_counter() - start:.1f} s |", flush=True)


def cones(server):
    albums = [row[0] for row in server.rows("SELECT ?a { ?a a :Album } ORDER BY ?a LIMIT 50", "/sparql/exact")]
    time.sleep(10)
    replies = [server.ask(f"SELECT ?who {{ <{album}> :track/:writer ?who }}", method="qase") for album in albums]
    times = [1000 * each.raise_for_status().elapsed.total_seconds() for each in replies]
    print(f"| the cones, 10 s after the next start: first; median | {times[0]:.1f}; {np.median(times):.1f} ms |")


def main():
    print_header("step", "time")
    with tempfile.TemporaryDirectory() as folder:
        arguments, home = (data_file("graphs/music.ttl.gz"), "--no-verdicts"), {"XDG_CACHE_HOME": folder}
        start = time.perf_counter()
        with Server(*arguments, environment=home, waits_for_model=False) as server:
            first_start(server, start)
        with Server(*arguments, environment=home) as server:
            cones(server)


if __name__ == "__main__":
    main()
