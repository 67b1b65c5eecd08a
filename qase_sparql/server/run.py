"""Listening for requests."""

import ipaddress
import signal
import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from qase_sparql.errors import QaseError

_SECONDS_A_TURN = 0.0002  # a query changes threads several times, and each time waits out the turn of a busy one


class Listener:
    """Takes its port at once, so that one in use is reported before any training."""

    def __init__(self, host: str, port: int) -> None:
        try:
            family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._socket = socket.socket(family, kind, protocol)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind(address)
        except OSError as error:
            raise QaseError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"
        self._name, self.is_loopback = name, ipaddress.ip_address(address[0]).is_loopback

    def allowed_hosts(self, named: tuple[str, ...]) -> tuple[str, ...]:
        """On loopback, any other Host is a web page that has pointed its own name at this machine."""
        return (self._name, "localhost", "127.0.0.1", "[::1]", *named) if self.is_loopback or named else ("*",)

    def start(self) -> None:
        """From here on, connections wait to be served."""
        try:
            self._socket.listen(2048)
        except OSError as error:
            raise QaseError(f"Cannot listen on {self.url}: {error.strerror}.") from None

    def serve(self, app: ASGIApp, drain_seconds: float) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=int(drain_seconds) + 1,
        )
        sys.setswitchinterval(_SECONDS_A_TURN)
        server = uvicorn.Server(config)
        # For a signal that comes before uvicorn listens for it. Having drained, uvicorn also raises the signal again,
        # which would otherwise skip the callers' clean-up.
        signal.signal(signal.SIGTERM, server.handle_exit)
        server.run([self._socket])
