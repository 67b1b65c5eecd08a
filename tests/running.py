"""The real command, and real servers on loopback."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

COMMAND = [sys.executable, "-m", "qase_sparql"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def refusal(*arguments):
    """The one line with which `serve` declines to start."""
    result = run("serve", "--port", 0, *arguments, timeout=20)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    return result.stderr


class Server(httpx.Client):
    def __init__(self, *arguments, environment=None, stdin=None, waits_for_model=True):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        command = [*COMMAND, "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdin=stdin, stderr=self._log, env=os.environ | (environment or {}), start_new_session=True
        )
        while not (address := re.search(r"Serving at (\S+)/sparql,", self.log)):
            assert self.process.poll() is None, self.log
            time.sleep(0.02)
        self.url = address[1].replace("0.0.0.0", "127.0.0.1")
        super().__init__(base_url=self.url, timeout=60, trust_env=False, limits=httpx.Limits(max_connections=None))
        if waits_for_model and not any(str(each) == "--model" for each in arguments):
            wait_until(lambda: httpx.get(f"{self.url}/health?ready", trust_env=False).is_success, seconds=300)

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 26, 0).decode()

    def ask(self, query, path="/sparql/hybrid", **options):
        return self.post(path, data={"query": query, **options})

    def rows(self, query, path="/sparql/hybrid", **options):
        reply = self.ask(query, path, **options)
        assert reply.status_code == 200, reply.text
        names = reply.json()["head"]["vars"]
        return [tuple(row.get(name, {}).get("value") for name in names) for row in reply.json()["results"]["bindings"]]

    def update(self, update, **options):
        return self.post("/update", data={"update": update}, **options)

    def quads(self):
        """As "subject predicate object graph", in local names."""
        rows = self.rows("SELECT ?s ?p ?o ?g { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }", "/sparql/exact")
        return sorted(" ".join(term.rpartition("/")[2] for term in row if term) for row in rows)

    def __exit__(self, *details):
        super().__exit__(*details)
        self.process.terminate()
        try:
            self.process.wait(40)
        finally:
            self.process.kill()
        log = self.log
        self._log.close()
        assert "Traceback" not in log, log


@contextlib.contextmanager
def mock_server(answer):
    """`answer(request, body)` gives (status, headers, body). Yields the URL, and the list of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self)
            status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/sparql", requests
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def oxigraph_server(source):
    address = f"127.0.0.1:{free_port()}"
    with subprocess.Popen(
        [Path(sys.executable).with_name("oxigraph"), "serve", "--bind", address], stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until(
                lambda: (
                    httpx.post(
                        f"http://{address}/store?default",
                        content=source,
                        headers={"Content-Type": "text/turtle"},
                        trust_env=False,
                    ).is_success
                )
            )
            yield f"http://{address}/query"
        finally:
            server.kill()


@contextlib.contextmanager
def virtuoso_server(folder, graphs):
    """`graphs` are Turtle files, by the name of the graph that each is loaded into."""
    if not shutil.which("virtuoso-t"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs virtuoso-t on the PATH")
    sql, web = (f"127.0.0.1:{free_port()}" for _ in range(2))
    allowed = ", ".join(str(file.parent) for file in graphs.values())
    parameters = f"ServerPort={sql}\nDisableUnixSocket=1\nDirsAllowed={allowed}"
    (folder / "virtuoso.ini").write_text(f"[Database]\n[Parameters]\n{parameters}\n[HTTPServer]\nServerPort={web}\n")
    with subprocess.Popen(["virtuoso-t", "+foreground"], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: httpx.get(f"http://{web}/sparql?query=ASK{{}}", trust_env=False, timeout=60).is_success)
            for name, file in graphs.items():
                load = f"exec=TTLP(file_to_string_output('{file}'), '', '{name}');"
                subprocess.run(["isql-vt", sql, "dba", "dba", load], check=True, capture_output=True)
            yield f"http://{web}/sparql"
        finally:
            server.kill()


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with contextlib.suppress(httpx.ConnectError):
            if condition():
                return
        time.sleep(0.05)
    raise AssertionError("the condition never came true")
