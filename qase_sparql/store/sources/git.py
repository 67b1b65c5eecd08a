"""A release of a graph: a path, or `REV:PATH`, a file or folder as it was in the git repository around this folder."""

import subprocess
from pathlib import Path
from typing import Any

from qase_sparql.errors import SourceError
from qase_sparql.store.sources.files import SourceFile, extension, is_loaded_from_folder, named_extension
from qase_sparql.store.sources.loader import Sources, source_files


def release_files(release: str, input_format: str | None = None) -> list[SourceFile]:
    """PATH starts at the repository's top, as in git, or else at this folder."""
    revision, _, path = release.partition(":")
    if Path(release).exists() or ":" not in release or not revision:
        return source_files([Path(release)], input_format)
    if revision.startswith("-"):
        raise SourceError(f"{release}: no such file or folder, and no git revision.")
    top = Path(_git(release, "rev-parse", "--show-toplevel").decode().rstrip("\n"))
    place = (Path.cwd() if path.startswith(("./", "../")) else top) / path
    try:
        kind = _git(release, "cat-file", "-t", name := release)
    except SourceError:
        kind, place = _git(release, "cat-file", "-t", name := f"{revision}:./{path}"), Path.cwd() / path
    # Each file stands at its path in the working tree, so that relative IRIs are those of the present release.
    if kind.strip() == b"blob":
        return [SourceFile(place, named_extension(place, input_format), None, _git(release, "cat-file", "blob", name))]
    entries = _git(release, "ls-tree", "-r", "-z", "--full-tree", name).decode().split("\0")[:-1]
    blobs = {Path(own): details.split()[2] for details, _, own in (entry.partition("\t") for entry in entries)}
    if not (paths := list(filter(is_loaded_from_folder, blobs))):
        raise SourceError(f"{release}: this holds no RDF file.")
    return [
        SourceFile(place / own, extension(own), place, _git(release, "cat-file", "blob", blobs[own])) for own in paths
    ]


def release_sources(release: Sources) -> list[Any]:
    """As `load` takes them, with each path read as a release."""
    parts = release if isinstance(release, list | tuple) else [release]
    return [own for each in parts for own in (release_files(str(each)) if isinstance(each, str | Path) else [each])]


def _git(release: str, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except OSError as error:
        raise SourceError(f"{release}: no such file or folder, and git cannot be run: {error.strerror}.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise SourceError(f"{release}: no such file or folder, and git says: {said.rstrip('.')}.")
    return done.stdout
