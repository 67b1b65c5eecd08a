"""Telling a person how far training has come."""

from collections.abc import Callable
from typing import Protocol

RESUMING = "Going on from where this training was stopped"  # a stage without steps


class Progress(Protocol):
    def __call__(self, description: str, steps: int) -> Callable[[], None]:
        """Starts a stage, and gives what to call after each of its steps."""


def silent(description: str, steps: int) -> Callable[[], None]:
    return lambda: None
