"""How busy a server is with updates. The busier, the less a query waits for the predictions to follow them."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from enum import IntEnum

_SECONDS_SHARED = 2
_FLOOD = 50  # updates in a second


class Load(IntEnum):
    """Of updates."""

    ALONE = 0  # none has overlapped with another request lately, so one client may be taking turns
    SHARED = 1
    FLOOD = 2


class Activity:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock, self._requests, self._waiting = threading.Lock(), 0, 0
        self._update_times = deque([-float("inf")] * _FLOOD, _FLOOD)
        self._shared_until = self._stirred_at = -float("inf")

    @contextlib.contextmanager
    def request(self) -> Iterator[None]:
        """Around a query or an update."""
        with self._lock:
            self._requests += 1
        try:
            yield
        finally:
            with self._lock:
                self._requests -= 1

    def note_update(self) -> None:
        """Within its request."""
        self._update_times.append(now := time.monotonic())
        self._stirred_at = now
        if self._requests > 1:
            self._shared_until = now + _SECONDS_SHARED

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Around a query that waits for an update. That is no rest: the next update may well follow it."""
        with self._lock:
            self._waiting += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiting, self._stirred_at = self._waiting - 1, time.monotonic()

    @property
    def load(self) -> Load:
        if (now := time.monotonic()) > self._shared_until:
            return Load.ALONE
        return Load.FLOOD if now - self._update_times[0] < 1 else Load.SHARED

    @property
    def seconds_at_rest(self) -> float:
        return 0 if self._waiting else time.monotonic() - self._stirred_at
