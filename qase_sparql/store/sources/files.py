"""Finding the files behind a path, be it a folder, an archive or a pipe, and reading their bytes."""

import bz2
import gzip
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from qase_sparql.errors import SourceError
from qase_sparql.store.sources.syntaxes import EXTENSIONS, refuse_other_owl

STANDARD_INPUT = Path("-")
_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError)
# In a folder .json and .txt are as likely to be notes or settings as data, so they load only when named.
_IN_FOLDERS = [suffix for suffix in EXTENSIONS if suffix not in (".json", ".txt")]


@dataclass(frozen=True)
class SourceFile:
    """One file to load."""

    path: Path  # a member of an archive stands below the archive's own path
    extension: str  # which names its syntax
    folder: Path | None = None  # the folder or archive in which it was found, unless the user named the file itself
    content: bytes | None = field(default=None, repr=False)  # if it cannot be read from its path again

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def is_named(self) -> bool:
        return self.folder is None

    @property
    def location(self) -> Path:
        """The same however the path was spelled."""
        return self.path.absolute() if self.path.exists() and not self.path.is_file() else self.path.resolve()

    def read_bytes(self) -> bytes:
        return _decompressed(self.path, _raw_bytes(self.path) if self.content is None else self.content)


def extension(path: Path) -> str:
    """The extension that names the syntax, under any that names a compression."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix


def find_files(source: Path, input_format: str | None = None) -> list[SourceFile]:
    """`input_format` is an extension without its dot. It holds for a file that is named, and not inside a folder."""
    if source != STANDARD_INPUT and not source.exists():
        raise SourceError(f"{source}: no such file or folder.")
    is_archive = source.suffix.lower() == ".zip"
    if source != STANDARD_INPUT and (source.is_dir() or is_archive):
        if not (files := list(_in_folder(source) if source.is_dir() else _in_archive(source))):
            raise SourceError(f"{source}: this holds no RDF file ({', '.join(_IN_FOLDERS)}).")
        return files
    if source == STANDARD_INPUT:
        if not input_format:
            raise SourceError("Standard input needs --input-format, such as ttl.")
        return [SourceFile(source, f".{input_format}", content=sys.stdin.buffer.read())]
    return [
        SourceFile(
            source, named_extension(source, input_format), content=None if source.is_file() else _raw_bytes(source)
        )
    ]


def named_extension(path: Path, input_format: str | None) -> str:
    """For a file that the user named."""
    if (suffix := f".{input_format}" if input_format else extension(path)) not in EXTENSIONS:
        refuse_other_owl(str(path), suffix, b"")
        raise SourceError(
            f"{path}: the extension names no RDF syntax. Use one of {', '.join(EXTENSIONS)}, or give --input-format."
        )
    return suffix


def is_loaded_from_folder(relative: Path) -> bool:
    return extension(relative) in _IN_FOLDERS and not _is_hidden(relative.parts)


def _is_hidden(parts: tuple[str, ...]) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in parts)


def _in_folder(folder: Path) -> Iterator[SourceFile]:
    for path in sorted(folder.rglob("*")):
        if is_loaded_from_folder(path.relative_to(folder)) and path.is_file():
            yield SourceFile(path, extension(path), folder)


def _in_archive(path: Path) -> Iterator[SourceFile]:
    """An archive of one file stands for that file, and any other for a folder."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [
                name for name in archive.namelist() if name[-1:] != "/" and not _is_hidden(PurePosixPath(name).parts)
            ]
            for name in sorted(names):
                if (suffix := extension(Path(name))) in (EXTENSIONS if len(names) == 1 else _IN_FOLDERS):
                    yield SourceFile(
                        path / name.lstrip("/"), suffix, path if len(names) > 1 else None, archive.read(name)
                    )
    except (zipfile.BadZipFile, RuntimeError, *_DAMAGE) as error:
        raise SourceError(f"{path}: the archive cannot be read ({error}).") from None


def _raw_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}.") from None


def _decompressed(path: Path, data: bytes) -> bytes:
    try:
        return _DECOMPRESSORS.get(path.suffix.lower(), bytes)(data)
    except _DAMAGE as error:
        raise SourceError(f"{path}: the compressed file is truncated or damaged ({error}).") from None


def decoded(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SourceError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return decoded(_decompressed(path, _raw_bytes(path)), path)
