"""A learning rate's way down to zero, by steps or by the clock."""

import math
from collections.abc import Iterator

from qase_sparql.deadline import Deadline


def steps_in_time(steps: int, deadline: Deadline) -> Iterator[tuple[int, float]]:
    """Each step that there is time for, with the share of the steps or of the time that is left, whichever is less."""
    allowed = deadline.remaining
    for step in range(steps):
        if deadline.passed:
            return
        yield step, min(1 - step / steps, deadline.remaining / allowed if allowed < math.inf else 1)
