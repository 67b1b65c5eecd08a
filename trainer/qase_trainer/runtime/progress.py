"""Telling a person how far training has come."""

from collections.abc import Callable


class Progress:
    """Tells nothing. The command line has a subclass that does."""

    def stage(self, description: str, steps: int) -> Callable[[], None]:
        """Starts a stage, and gives what to call after each of its steps."""
        return lambda: None

    def say(self, message: str) -> None:
        """Something that is to stay in sight."""


SILENT = Progress()
