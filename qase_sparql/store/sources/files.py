"""Finding RDF files, and reading their bytes."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path

import pyoxigraph as ox

from qase_sparql.errors import SourceError

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
SYNTAXES = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".n3": ox.RdfFormat.N3,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".xml": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
    ".json": ox.RdfFormat.JSON_LD,
}
TABLES = (".tsv", ".txt")
# In a folder these are as likely to be notes or settings as data, so they load only when named.
_ONLY_BY_NAME = (".json", ".txt")


def extension(path: Path) -> str:
    """The extension that names the syntax, under any that names a compression."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix


def find_files(source: Path) -> list[Path]:
    known = [*SYNTAXES, *TABLES]
    if source.is_dir():
        wanted = [suffix for suffix in known if suffix not in _ONLY_BY_NAME]
        files = [
            path
            for path in sorted(source.rglob("*"))
            if path.is_file()
            and extension(path) in wanted
            and not any(part.startswith(".") for part in path.relative_to(source).parts)
        ]
        if not files:
            raise SourceError(f"{source}: this folder holds no RDF file ({', '.join(wanted)}).")
        return files
    if not source.exists():
        raise SourceError(f"{source}: no such file or folder.")
    if extension(source) not in known:
        raise SourceError(f"{source}: the extension names no RDF syntax. Use one of {', '.join(known)}.")
    return [source]


def read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}.") from None
    try:
        return _DECOMPRESSORS.get(path.suffix.lower(), bytes)(data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise SourceError(f"{path}: the compressed file is truncated or damaged ({error}).") from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SourceError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
