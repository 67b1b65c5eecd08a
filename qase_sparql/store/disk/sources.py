"""Comparing the sources that the user names now with those that a store was filled from."""

from collections.abc import Mapping
from pathlib import Path

from qase_sparql.errors import QaseError
from qase_sparql.store.disk.manifest import LoadedFile, Manifest
from qase_sparql.store.disk.snapshot import read_data
from qase_sparql.store.sources.files import SourceFile

Named = Mapping[SourceFile, LoadedFile]


def check_rebuild(folder: Path, manifest: Manifest, named: Named) -> None:
    """A store without updates can be filled anew, unless it may be the only copy of a file.

    A file that was edited, or deleted from a folder that is still named, is gone on purpose.
    """
    digests, paths = {each.sha256 for each in named.values()}, {each.path for each in named.values()}
    folders = {file.folder.resolve() for file in named if file.folder}
    for old in manifest.sources:
        path = Path(old.path)
        if not (old.sha256 in digests or old.path in paths or path.exists() or folders.intersection(path.parents)):
            raise QaseError(
                f"{folder} holds {old.path}, which is not among the sources and is no longer there, so the store may "
                "be its only copy. Serve the store without sources, or the sources with a new --store."
            )


def files_to_add(folder: Path, manifest: Manifest, named: Named) -> list[SourceFile]:
    """A store with updates can only grow: a file's triples cannot be told from the rest any more."""
    digests, paths = {each.sha256 for each in named.values()}, {each.path for each in named.values()}
    for old in manifest.sources:
        if old.sha256 not in digests:
            cause = "has changed since it was loaded into" if old.path in paths else "is not named, but was loaded into"
            raise _out_of_step(f"{old.path} {cause} {folder}")
    loaded = {each.sha256 for each in manifest.sources}
    fresh = [each for each in named.values() if each.sha256 in loaded and each not in manifest.sources]
    for old in manifest.sources:
        if any(each.sha256 == old.sha256 for each in fresh) and _has_iris_beside(folder / manifest.data, old.path):
            raise _out_of_step(
                f"{old.path} is named at a new place, which changes its relative IRIs. It is in {folder}"
            )
    return [file for file, record in named.items() if record.sha256 not in loaded]


def _out_of_step(what: str) -> QaseError:
    return QaseError(
        f"{what}, which holds updates too. Serve the store without sources, or the sources with a new --store."
    )


def _has_iris_beside(data: Path, path: str) -> bool:
    """Whether any IRI was resolved against a file at this path."""
    start = "<" + Path(path).absolute().parent.as_uri()
    return any(start in str(quad) for quad in read_data(data).quads)
