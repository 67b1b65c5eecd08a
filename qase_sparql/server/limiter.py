"""Running a request's work in a thread: within its time, only while its client waits, and not past capacity."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from qase_sparql.deadline import Deadline
from qase_sparql.store.base import Chunks

RUNNING_AT_ONCE = 32
WAITING_AT_MOST = 96
_QUICK_SECONDS = 0.05
_HELD_BACK = 8 << 20


class RequestLimiter:
    """Admits requests up to the server's capacity, and runs each in a thread."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self.admitted = timeout, 0
        self._threads = ThreadPoolExecutor(RUNNING_AT_ONCE, "request")

    async def run(
        self,
        request: Request,
        work: Callable[[Deadline], Response],
        may_abandon: bool = True,
        deadline: Deadline | None = None,
    ) -> Response:
        """Without `may_abandon`, the work is waited for even past its deadline: only it knows how an update ended."""
        if self.admitted >= RUNNING_AT_ONCE + WAITING_AT_MOST:
            raise HTTPException(503, "The server is at its capacity. Try again shortly.", {"Retry-After": "1"})
        deadline = deadline or Deadline(self._timeout)

        def checked() -> Response:
            deadline.check()
            return work(deadline)

        running = asyncio.get_running_loop().run_in_executor(self._threads, checked)
        self.admitted += 1
        running.add_done_callback(self._release)
        await _briefly(running)
        if may_abandon and not running.done():
            hang_up = asyncio.ensure_future(_hang_up(request))
            either: list[asyncio.Future[Any]] = [running, hang_up]
            await asyncio.wait(either, timeout=deadline.remaining, return_when=asyncio.FIRST_COMPLETED)
            hang_up.cancel()
            if not running.done():
                deadline.cancel()
                deadline.check()
        return await running

    def _release(self, finished: asyncio.Future[Response]) -> None:
        self.admitted -= 1
        finished.exception()  # marks it as seen, for work that nobody waits for any more


async def _briefly(running: asyncio.Future[Response]) -> None:
    """As `asyncio.wait` with a timeout, at a fraction of its cost. Most requests end here."""
    woken = asyncio.Event()
    running.add_done_callback(lambda _: woken.set())
    timer = running.get_loop().call_later(_QUICK_SECONDS, woken.set)
    await woken.wait()
    timer.cancel()


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def response_of(chunks: Chunks, media_type: str, headers: Mapping[str, str], deadline: Deadline) -> Response:
    """The start is held back, so that most failures get a proper status. A larger result is streamed."""
    start, size = [], 0
    for chunk in chunks:
        start.append(chunk)
        if (size := size + len(chunk)) > _HELD_BACK:
            return _Stream(b"".join(start), chunks, media_type, headers, deadline)
    return Response(b"".join(start), headers=headers, media_type=media_type)


class _Stream(StreamingResponse):
    """If it fails midway, the connection is dropped before the closing chunk, so it never looks complete."""

    def __init__(
        self, start: bytes, rest: Chunks, media_type: str, headers: Mapping[str, str], deadline: Deadline
    ) -> None:
        self._rest, self._deadline = rest, deadline
        self._reader = ThreadPoolExecutor(1)
        super().__init__(self._read(start), headers=headers, media_type=media_type)

    async def _read(self, chunk: bytes | None) -> AsyncIterator[bytes]:
        while chunk is not None:
            yield chunk
            chunk = await asyncio.get_running_loop().run_in_executor(self._reader, next, self._rest, None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            # A client that stops reading must not hold a worker for ever.
            with contextlib.suppress(Exception):
                async with asyncio.timeout(self._deadline.remaining):
                    await super().__call__(scope, receive, send)
        finally:
            self._deadline.cancel()
            self._reader.submit(self._rest.close)
            self._reader.shutdown(wait=False)
