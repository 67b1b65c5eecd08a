"""The verdicts file of a running server. Other servers, editors and git may change it too."""

import fcntl
import os
import threading
from pathlib import Path

from qase_sparql.engine.answering.live import LiveState
from qase_sparql.errors import SourceError, StoreError, WriteError
from qase_sparql.models.verdicts.lines import CUT_SHORT, parse_verdicts, unfinished_line
from qase_sparql.output import sync_folder
from qase_sparql.store.sources.files import decoded, read_text


class VerdictFile:
    """Keeps the server's verdicts the same as the file's. The file need not exist until the first is given."""

    def __init__(self, path: Path, live: LiveState) -> None:
        self.path, self._live, self._lock = path, live, threading.Lock()
        self._verdicts = live.latest.state.verdicts
        self._text_read: str | None = None

    def text(self) -> str:
        return read_text(self.path) if self.path.exists() else ""

    def reload(self) -> bool:
        """Gives whether any verdict has changed."""
        with self._lock:
            self._take_up(self.text())
            return self._publish()

    def append(self, lines: str) -> None:
        """All of the lines or none. They are on disk, and in every later answer, when it returns."""
        if not (added := parse_verdicts(lines, "The request")):
            return
        with self._lock:
            try:
                self._text_read = self._written(lines.strip() + "\n")
            except OSError as error:
                raise WriteError(f"{self.path}: cannot write the verdicts: {error.strerror}.") from None
            except SourceError as error:
                raise StoreError(f"Nothing was written, since the verdicts file needs mending. {error}") from None
            self._verdicts = {link: each for link, each in self._verdicts.items() if link not in added} | added
            self._publish()

    def _written(self, lines: str) -> str:
        """Gives the file's whole text."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            self._take_up(text := decoded(before := file.readall(), self.path))
            ending = CUT_SHORT * bool(unfinished_line(text)) + "\n" * bool(text and not text.endswith("\n"))
            left = (ending + lines).encode()
            try:
                while left:
                    left = left[file.write(left) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(len(before))
                raise
        if not before:
            sync_folder(self.path.parent)
        return text + ending + lines

    def _take_up(self, text: str) -> None:
        if text != self._text_read:
            self._verdicts = parse_verdicts(text.removesuffix(unfinished_line(text)), self.path)
            self._text_read = text

    def _publish(self) -> bool:
        if has_changed := self._verdicts != self._live.latest.state.verdicts:
            self._live.replace_verdicts(self._verdicts)
        return has_changed
