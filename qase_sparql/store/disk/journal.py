"""The changes since a snapshot. Each line is written in one go: a CRC-32, and a JSON list of changes."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from zlib import crc32

import msgspec

from qase_sparql.errors import StoreError
from qase_sparql.store.updating.change import Change


def _line(content: bytes) -> bytes:
    return b"%08x %s\n" % (crc32(content), content)


def _whole_lines(path: Path) -> Iterator[bytes]:
    """A crash may have cut the last line short, but then it was never acknowledged."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line != _line(line[9:-1]):
                if any(later == _line(later[9:-1]) for later in file):
                    raise StoreError(f"{path}, line {number}: the store's journal is damaged, and nothing was changed.")
                return
            yield line


def read_journal(path: Path) -> Iterator[Change]:
    return (change for line in _whole_lines(path) for change in msgspec.json.decode(line[9:-1], type=list[Change]))


def journal_size(path: Path) -> int:
    """The bytes that its changes take."""
    return sum(map(len, _whole_lines(path)))


class Journal:
    """Open for appending."""

    def __init__(self, path: Path) -> None:
        self._path, self.size = path, journal_size(path)

    def append(self, changes: Sequence[Change]) -> None:
        """All or none. They are on disk when it returns."""
        line = _line(msgspec.json.encode(changes))
        try:
            with self._path.open("r+b") as file:
                file.seek(self.size)
                file.write(line)
                file.truncate()
                os.fsync(file.fileno())
        except OSError:
            with contextlib.suppress(OSError):
                os.truncate(self._path, self.size)
            raise
        self.size += len(line)
