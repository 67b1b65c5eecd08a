"""`qase-store.json`. Replacing this one file is what commits a new snapshot of a store."""

import hashlib
import uuid
from pathlib import Path
from typing import Annotated

import msgspec

from qase_sparql.errors import QaseError
from qase_sparql.output import write_atomically
from qase_sparql.store.sources.files import SourceFile

FORMAT_VERSION = 3
MANIFEST = "qase-store.json"
DataName = Annotated[str, msgspec.Meta(pattern="^(data-[0-9a-f-]+)?$")]


class LoadedFile(msgspec.Struct, frozen=True):
    """A source file, as it was when it was loaded."""

    path: str
    sha256: str  # of its content, once decompressed

    @classmethod
    def of(cls, file: SourceFile) -> LoadedFile:
        return cls(str(file.location), hashlib.sha256(file.read_bytes()).hexdigest())


class Manifest(msgspec.Struct, frozen=True):
    """What a store holds, and which of the files around it are its own."""

    format: int = FORMAT_VERSION
    # It stands in the name of each folder that this store makes, which proves that the folder is its own.
    id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$")] = msgspec.field(
        default_factory=lambda: uuid.uuid4().hex[:16]
    )
    data: DataName = ""  # the folder with the snapshot and its journal
    sources: tuple[LoadedFile, ...] = ()
    prefixes: dict[str, str] = msgspec.field(default_factory=dict)
    was_updated: bool = False  # before the journal
    model_sha256: str = ""  # of the model that the server saved here. Any other is the user's
    model_is_outdated: bool = False

    def save(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self)))


class Format1Manifest(msgspec.Struct, frozen=True):
    """As versions 0.1.0 and 0.2.0 wrote it."""

    data: DataName
    sources: dict[str, str]  # each loaded file's path, by the hash of its content
    prefixes: dict[str, str]
    was_updated: bool

    def upgraded(self) -> Manifest:
        sources = tuple(LoadedFile(path, digest) for digest, path in self.sources.items())
        return Manifest(sources=sources, prefixes=self.prefixes, was_updated=self.was_updated)


class _Versioned(msgspec.Struct):
    """What every format has."""

    format: int


def read_manifest(folder: Path) -> Manifest | Format1Manifest:
    text = (folder / MANIFEST).read_bytes()
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT_VERSION:
            raise QaseError(f"{folder}: this store has format {version}, from a newer version.")
        manifest: Manifest | Format1Manifest = msgspec.json.decode(
            text, type=Format1Manifest if version == 1 else Manifest
        )
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise QaseError(f"{folder / MANIFEST}: the store's manifest is damaged ({error}).") from None
    if not (folder / manifest.data).is_dir():
        raise QaseError(f"{folder}: the store's folder {manifest.data} is missing.")
    return manifest
