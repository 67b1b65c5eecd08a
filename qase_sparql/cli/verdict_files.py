"""Which verdicts file a command uses. Unless one is named, each set of sources has its own."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path

from qase_sparql.cli.terminal import note
from qase_sparql.errors import OptionError, WriteError
from qase_sparql.models.verdicts.lines import Verdicts, read_verdicts
from qase_sparql.output import write_atomically
from qase_sparql.wording import counted


@dataclass(frozen=True)
class VerdictsChoice:
    """`--verdicts` and `--no-verdicts`."""

    named: Path | None
    is_off: bool = False

    def __post_init__(self) -> None:
        if self.named and self.is_off:
            raise OptionError("Give either --verdicts or --no-verdicts.")

    def file(self, sources: Sequence[Path] | None, endpoint: str | None) -> Path | None:
        return self.named or (None if self.is_off else _default_file(sources or [], endpoint))

    def read(self, sources: Sequence[Path] | None = None, endpoint: str | None = None) -> Verdicts:
        """With no sources, only a file that is named."""
        if not (path := self.file(sources, endpoint)) or not (self.named or path.exists()):
            return {}
        verdicts, notes = read_verdicts(path)
        standing = sum(each.accepted is not None for each in verdicts.values())
        note(
            [f"Using {counted(standing, 'verdict')} from {path}. --no-verdicts leaves them out."] * (not self.named)
            + notes
        )
        return verdicts

    def file_of_store(self, folder: Path, sources: Sequence[Path], loaded: Sequence[Path]) -> Path | None:
        """Opened alone, it has the file of the sources that it was last given, or else of those it has `loaded`."""
        if self.named or self.is_off:
            return self.named
        reminder = _in_data_folder(folder.resolve().name, [str(folder.resolve())]).with_suffix(".store")
        if not sources:
            return (
                reminder.with_name(reminder.read_text())
                if reminder.exists()
                else _default_file(loaded, None) or reminder.with_suffix(".txt")
            )
        path = _default_file(sources, None) or reminder.with_suffix(".txt")
        try:
            reminder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(reminder, path.name.encode())
        except (OSError, WriteError) as error:
            note([f"The data folder cannot be written, so verdicts cannot be kept there. {error}"])
        return path


def _default_file(sources: Sequence[Path], endpoint: str | None) -> Path | None:
    """It goes by where the sources are, and not by what they hold, so it outlasts edits. A pipe has none."""
    if endpoint:
        return _in_data_folder(urlsplit(endpoint).hostname or "", [endpoint])
    if not sources or any(str(each) in ("-", "/dev/stdin") or each.is_fifo() for each in sources):
        return None
    places = sorted({each.resolve() for each in sources})
    return _in_data_folder(places[0].name, list(map(str, places)))


def _in_data_folder(name: str, places: list[str]) -> Path:
    digest = hashlib.sha256(ascii(places).encode()).hexdigest()[:16]
    stem = re.sub(r"\W", "_", name.partition(".")[0], flags=re.ASCII)[:40]
    return user_data_path("qase-sparql", appauthor=False) / "verdicts" / f"{stem}-{digest}.txt"
