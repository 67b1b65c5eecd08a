"""Trains on the example, serves it, and sends it the example queries."""

import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import httpx

HERE = Path(__file__).parent
BASE = "http://example.org/catalogue/"


def ask(endpoint, query):
    with build_opener(ProxyHandler({})).open(
        endpoint, urlencode({"query": query, "explain": "true"}).encode()
    ) as reply:
        answer = json.load(reply)
    return [{name: cell["value"] for name, cell in row.items()} for row in answer["results"]["bindings"]]


def left_out_links():
    import pyoxigraph

    return {f"{quad.triple} ." for quad in pyoxigraph.parse(path=HERE / "left-out.ttl")}


def show(rows, left_out):
    for row in rows:
        cells = [value.replace(BASE, ":") for name, value in row.items() if not name.startswith("qase_")]
        verdict = ""
        if row["qase_source"] != "stored":
            is_true = left_out.issuperset(row["qase_assumes"].split("\n"))
            verdict = "true: it is in left-out.ttl" if is_true else "not among the facts left out"
        print(
            " ", *(f"{cell:22}" for cell in cells), f"{float(row['qase_score']):.2f}  {row['qase_source']:7}", verdict
        )
    if why := next((row["qase_why"] for row in rows if "qase_why" in row), None):
        print("  Why:", why.replace("\n", "\n       "))


def show_log(lines):
    """Less the line for each request, which starts with the date."""
    for line in lines:
        if not line[:4].isdecimal():
            print(line, end="", flush=True)


def wait_for_model(url):
    while training := httpx.get(url + "/health", trust_env=False).json()["training"]:
        if training["failure"]:
            sys.exit(1)
        time.sleep(0.5)


def main():
    command = [sys.executable, "-m", "qase_sparql", "serve", HERE / "catalogue.ttl", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                print(line, end="", flush=True)
                if address := re.search(r"(\S+/sparql/hybrid),", line):
                    break
            else:
                sys.exit("The endpoint did not start.")
            threading.Thread(target=show_log, args=[server.stderr], daemon=True).start()
            wait_for_model(address[1].removesuffix("/sparql/hybrid"))
            left_out = left_out_links()
            for file in sorted(HERE.glob("queries/*.rq")):
                print(f"\n{file.read_text()}")
                show(ask(address[1], file.read_text()), left_out)
            if sys.stdin.isatty() and sys.stdout.isatty():
                print(f"\nStill serving at {address[1]}. Ctrl-C stops it.")
                server.wait()
        except KeyboardInterrupt:
            pass
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
