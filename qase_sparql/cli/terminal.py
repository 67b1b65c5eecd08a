"""Writing for a person at a terminal. Results go to standard output, and all else to standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

lazy from rich import progress
lazy from rich.cells import cell_len
lazy from rich.console import Console

from qase_sparql.cli.escaping import harmless
from qase_trainer.runtime.progress import Progress

_WIDEST_PADDING = 60


def say(*messages: str) -> None:
    for message in messages:
        print(harmless(message), file=sys.stderr, flush=True)


def note(notes: Iterable[str]) -> None:
    say(*(f"Note: {each}" for each in notes))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], file: TextIO | None = None) -> None:
    """Plain aligned columns: nothing is wrapped or cut, so a row stays one line for grep and less."""
    lines = [[harmless(cell) for cell in row] for row in [header, *rows]]
    widths = [min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip(), file=file)


@contextlib.contextmanager
def working(description: str) -> Iterator[None]:
    """A spinner at a terminal, for work of unknown length."""
    if not sys.stderr.isatty():
        yield
        return
    with Console(stderr=True).status(description):
        yield


@contextlib.contextmanager
def progress_display(is_shown: bool = True) -> Iterator[Progress]:
    """A bar at a terminal, and nothing when piped."""
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not (is_shown and sys.stderr.isatty())
    ) as bar:
        yield _ProgressBar(bar)


class _ProgressBar(Progress):
    """Shows each stage of training in turn."""

    def __init__(self, bar: progress.Progress) -> None:
        self._bar, self._task = bar, bar.add_task("Starting", total=None)

    def stage(self, description: str, steps: int) -> Callable[[], None]:
        self._bar.update(self._task, description=description, total=steps + 1, completed=0)
        return lambda: self._bar.advance(self._task)

    def say(self, message: str) -> None:
        say(message)
