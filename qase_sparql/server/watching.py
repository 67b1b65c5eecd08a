"""Taking up files again when they change, such as a retrained model or an edited source."""

import contextlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from qase_sparql.errors import QaseError
from qase_sparql.server.upkeep import repeating

_SECONDS_BETWEEN_LOOKS = 0.25


def _stamp(path: Path) -> object:
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def stamps(paths: Iterable[Path]) -> dict[Path, object]:
    """They differ once one of the files has changed."""
    return {path: _stamp(path) for path in paths}


def watching(
    name: object,
    paths: Callable[[], Iterable[Path]],
    take_up: Callable[[], object],
    say: Callable[[str], None],
    taken: dict[Path, object] | None = None,
) -> AbstractContextManager[None]:
    """`take_up` gives False if that changed nothing. `taken` has the stamps of what is in use, if older."""
    taken = last = taken or stamps(paths())

    def look(_: object) -> None:
        nonlocal taken, last
        before, last = last, stamps(paths())
        if last == before != taken:  # a file that is still being written is left until the next look
            taken = last
            try:
                if take_up() is not False:
                    say(f"Now using the new {name}.")
            except QaseError as error:
                say(f"Still using the old one. {error}")

    return repeating(_SECONDS_BETWEEN_LOOKS, look)
