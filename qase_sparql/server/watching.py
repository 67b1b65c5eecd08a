"""Taking up a file again when it changes, such as a retrained model."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from qase_sparql.errors import QaseError

_SECONDS_BETWEEN_LOOKS = 0.5


def _stamp(path: Path) -> object:
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


@contextlib.contextmanager
def watching(files: Mapping[Path, Callable[[], object]], say: Callable[[str], None]) -> Iterator[None]:
    """Each function takes its file up, and gives False if that changed nothing."""
    stop, stamps = threading.Event(), {path: _stamp(path) for path in files}

    def watch() -> None:
        while not stop.wait(_SECONDS_BETWEEN_LOOKS):
            for path, take_up in files.items():
                if stamps[path] != (stamp := _stamp(path)):
                    stamps[path] = stamp
                    try:
                        if take_up() is not False:
                            say(f"Now using the new {path}.")
                    except QaseError as error:
                        say(f"Still using the old one. {error}")

    threading.Thread(target=watch, name="watcher").start()
    try:
        yield
    finally:
        stop.set()
