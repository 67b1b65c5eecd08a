"""A point in time by which work must stop."""

import math
import time

from qase_sparql.errors import QueryTimeoutError


class Deadline:
    """It may be brought forward by `cancel`. Without seconds, it never comes."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = math.inf if seconds is None else seconds
        self._end = time.monotonic() + self._seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, for a step that may use this much of the time left."""
        return Deadline(self.remaining * fraction)

    def cancel(self) -> None:
        self._end = -math.inf

    def check(self) -> None:
        if self.passed:
            raise QueryTimeoutError(f"The query was stopped at the time limit of {self._seconds:g} seconds.")
