"""What an update costs: alone, on larger stores, beside queries, and after many of them. The graph is music.

A larger store holds copies of music beside it, under other IRIs and predicates.
"""

import argparse
import http.client
import itertools
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pyoxigraph as ox
from data import whole_graph
from timing import milliseconds, over_http, print_header, serving

sys.path.append(str(Path(__file__).parents[1]))
from tests.running import Server

MUSIC = "http://stardog.com/tutorial/"
_UPDATABLE = "--allow-updates", "--no-verdicts"
WRITERS, UPDATES_A_SECOND, SECONDS = 8, 200, 15


def write_copies(store, copies, path):
    text = store.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()).decode()
    lines = [line.split(" ", 2) for line in text.split("\n") if line]
    with path.open("w") as file:
        file.write(text)
        for copy in range(1, copies):
            for subject, predicate, value in lines:
                is_entity = value[0] == "<" and not predicate.endswith("#type>")
                file.write(
                    f"{subject[:-1]}_{copy}> {predicate[:-1]}2> {value[:-3] + f'_{copy}> .' if is_entity else value}\n"
                )


def connect(server):
    return http.client.HTTPConnection(urlsplit(server if isinstance(server, str) else server.url).netloc)


def updater(connection):
    def update(text):
        connection.request("POST", "/update", text.encode(), {"Content-Type": "application/sparql-update"})
        reply = connection.getresponse()
        assert (reply.read(), reply.status) == (b"", 204)

    return update


def new_links(links, seed):
    dice = random.Random(seed)
    while True:
        yield dice.choice(links)[0], dice.choice(links)[1]


def one_at_a_time(connection, links, count, path):
    """Medians until it is acknowledged, and until a query about its subject has been answered too."""
    update, ask, times = updater(connection), over_http(connection, path), []
    for song, writer in itertools.islice(new_links(links, 0), count):
        start = time.perf_counter()
        update(f"INSERT DATA {{ {song} <{MUSIC}writer> {writer} }}")
        acknowledged = time.perf_counter()
        ask(f"SELECT ?w {{ {song} <{MUSIC}writer> ?w }}")
        times.append((acknowledged - start, time.perf_counter() - start))
    return "{:.1f} | {:.1f}".format(*1000 * np.median(times, axis=0))


def sizes(store, links, arguments, folder):
    print_header("triples", "acknowledged, ms", "in predictions", "oxigraph serve: acknowledged", "in a query")
    for copies in arguments.copies:
        write_copies(store, copies, source := folder / "copies.nt")
        options = "--model", arguments.model, "--store", folder / f"ours{copies}", *_UPDATABLE, "--timeout", 600
        with Server(source, *options) as server:
            ours = one_at_a_time(connect(server), links, 21 if copies < 100 else 7, "/sparql/hybrid")
        ox.Store(theirs := folder / f"theirs{copies}").bulk_load(path=source)
        command = [Path(sys.executable).with_name("oxigraph"), "serve", "--location", theirs]
        with serving(command, ("--bind", "127.0.0.1:{}")) as connection:
            print(
                f"| {copies * len(store):,} | {ours} | {one_at_a_time(connection, links, 21, '/query')} |", flush=True
            )


def write_together(url, links, interval, seconds):
    """Each writer waits for its turn, or with no interval sends at once. It gives the updates a second."""

    def write(number):
        update, start = updater(connect(url)), time.monotonic() + number * interval / WRITERS
        for count, (song, writer) in enumerate(new_links(links, number)):
            if time.monotonic() > start + seconds:
                counts.append(count)
                return
            time.sleep(max(start + count * interval - time.monotonic(), 0))
            update(f"INSERT DATA {{ {song} <{MUSIC}writer> {writer} }}")

    counts, threads = [], [threading.Thread(target=write, args=[number]) for number in range(WRITERS)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    return sum(counts) / seconds


def wait_for_rest(server):
    """Until the full pass after the last updates is done."""
    while psutil.Process(server.process.pid).cpu_percent(3) > 5:
        pass


def beside_queries(server, links):
    print_header("writers", "updates a second", "queries", "median, ms", "95th percentile, ms")
    songs = sorted({song for song, _ in links})
    others = [link for link in links if link[0] > songs[500]]
    cases = {
        "none": (None, 0),
        "about other songs": (others, WRITERS / UPDATES_A_SECOND),
        "about the same songs": (links, WRITERS / UPDATES_A_SECOND),
        "as fast as they can": (others, 0),
    }
    with ProcessPoolExecutor(1) as writers:
        for (title, (own, interval)), path in itertools.product(cases.items(), ("/sparql/exact", "/sparql/hybrid")):
            wait_for_rest(server)
            writing = writers.submit(write_together, server.url, own, interval, SECONDS) if own else None
            time.sleep(bool(own))
            end = time.monotonic() + SECONDS / (1.2 if own else 4)
            queries = (f"SELECT ?w {{ {song} <{MUSIC}writer> ?w }}" for song in itertools.cycle(songs[:500]))
            in_time = itertools.takewhile(lambda _, end=end: time.monotonic() < end, queries)
            times = milliseconds(over_http(connect(server), path), in_time)
            rate, (median, high) = writing.result() if writing else 0, np.percentile(times, [50, 95])
            print(f"| {title} | {rate:.0f} | `{path}` | {median:.2f} | {high:.2f} |", flush=True)


def footprint(server, folder):
    """Megabytes of memory and of disk, once it has come to rest."""
    process, ask = psutil.Process(server.process.pid), over_http(connect(server), "/sparql/hybrid")
    wait_for_rest(server)
    ask(f"SELECT * {{ ?s <{MUSIC}writer> ?w }} LIMIT 100000")
    memory = sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)])
    return memory / 1e6, sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def after_many(store, links, arguments, folder):
    print_header("server", "memory, MB", "folder, MB")
    write_copies(store, 1, source := folder / "music.nt")
    for title in ("after 10,000 updates", "a fresh start on that data"):
        with Server(source, "--model", arguments.model, "--store", folder / title, *_UPDATABLE) as server:
            update, triple = updater(connect(server)), ""
            for number, (song, writer) in enumerate(itertools.islice(new_links(links, 0), 10_000 * ("10" in title))):
                triple = triple if number % 2 else f"{song} <{MUSIC}writer> {writer}"
                update(f"{'DELETE' if number % 2 else 'INSERT'} DATA {{ {triple} }}")
                if number % 200 == 0:
                    update(f"INSERT DATA {{ {song} <{MUSIC}producer> {writer} }}")
                    server.rows(f"SELECT ?w {{ {song} <{MUSIC}writer> ?w }}")
            print("| {} | {:.0f} | {:.2f} |".format(title, *footprint(server, folder / title)), flush=True)
            source.write_bytes(server.get("/store?default", headers={"Accept": "application/n-triples"}).content)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sizes", "queries", "many"])
    parser.add_argument("--model", required=True, help="a model of music")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10, 100])
    arguments, store = parser.parse_args(), whole_graph("music")
    writing = store.quads_for_pattern(None, ox.NamedNode(MUSIC + "writer"), None)
    links = sorted((str(quad.subject), str(quad.object)) for quad in writing)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "sizes" in arguments.parts:
            sizes(store, links, arguments, folder)
        if "queries" in arguments.parts:
            write_copies(store, 1, source := folder / "music.nt")
            with Server(source, "--model", arguments.model, "--store", folder / "busy", *_UPDATABLE) as server:
                beside_queries(server, links)
        if "many" in arguments.parts:
            after_many(store, links, arguments, folder)


if __name__ == "__main__":
    main()
