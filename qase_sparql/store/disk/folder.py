"""Opening and filling a `--store` folder.

A snapshot is never written again. A new one is made beside it, and counts once the manifest names it. So a change
that fails, for whatever reason, leaves no trace.
"""

import contextlib
import hashlib
import re
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import filelock
import msgspec
from msgspec.structs import replace

from qase_sparql.errors import QaseError
from qase_sparql.store.disk.journal import journal_size
from qase_sparql.store.disk.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    Format1Manifest,
    LoadedFile,
    Manifest,
    read_manifest,
)
from qase_sparql.store.disk.migration import migrated_data
from qase_sparql.store.disk.snapshot import JOURNAL, QUADS, read_data, read_source_graphs, write_snapshot
from qase_sparql.store.disk.sources import Named, check_rebuild, files_to_add
from qase_sparql.store.sources import LoadedSources, load
from qase_sparql.store.sources.files import SourceFile
from qase_sparql.store.updating.change import UpdatableStore
from qase_sparql.store.updating.source_graphs import SourceGraphs, triples_also_in_default
from qase_sparql.store.updating.writer import check_guesses
from qase_sparql.wording import some_of

_LOCK = "qase-store.lock"
_SECONDS_FOR_LOCKS = 3  # a server that was killed leaves its workers a moment to go


class StoreFolder:
    """A store that this process has locked, brought in step with the sources that were named."""

    def __init__(self, folder: Path, files: Sequence[SourceFile], merge_graphs: bool | None) -> None:
        """Without files it opens as it is. If `merge_graphs` is None, the store's own setting holds."""
        self._folder = folder.absolute()
        self.model_file = self._folder / "model.qase"
        self.notes: list[str] = []
        self._saving = threading.Lock()
        named = {file: LoadedFile.of(file) for file in files}
        try:
            self._lock_folder(may_create=bool(files))
            self._open(named)
            self._sweep()
            self._follow(named, merge_graphs)
        except (OSError, RuntimeError, msgspec.DecodeError) as error:
            raise QaseError(f"{folder}: cannot use the store: {getattr(error, 'strerror', None) or error}.") from None

    @property
    def loaded_files(self) -> list[Path]:
        return [Path(each.path) for each in self._manifest.sources]

    @property
    def prefixes(self) -> dict[str, str]:
        return self._manifest.prefixes

    @property
    def data(self) -> Path:
        return self._folder / self._manifest.data

    def _lock_folder(self, may_create: bool) -> None:
        folder = self._folder
        if not (folder / MANIFEST).exists():
            if data := next(chain(folder.glob(f"data-*/{QUADS}"), folder.glob("data-*/CURRENT")), None):
                rescue = f"`oxigraph dump --location {data.parent}`" if data.name != QUADS else f"`unzstd {data}`"
                raise QaseError(
                    f"{folder}: {MANIFEST} is missing, and nothing was changed. Put it back, or save the data with "
                    f"{rescue} and load that into a new --store."
                    + f" That lacks the latest updates, which are in {data.with_name(JOURNAL)}."
                    * (data.name == QUADS)
                )
            if not may_create:
                raise QaseError(f"{folder}: there is no store here yet. Name a SOURCE to fill it from.")
            if any(path.name not in (_LOCK, "lost+found") for path in folder.glob("*")):
                raise QaseError(f"{folder}: this folder holds other files. A store needs a new or empty one.")
            folder.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / _LOCK, thread_local=False)
        try:
            self._lock.acquire(_SECONDS_FOR_LOCKS)
        except filelock.Timeout:
            raise QaseError(f"{folder}: another server is using this store.") from None

    def _open(self, named: Named) -> None:
        if not (self._folder / MANIFEST).exists():
            Manifest().save(self._folder)  # first, so that its id marks whatever a killed first load leaves
        found = read_manifest(self._folder)
        self._manifest = (
            found.upgraded() if isinstance(found, Format1Manifest) else replace(found, format=FORMAT_VERSION)
        )
        if found.data and (isinstance(found, Format1Manifest) or found.format < FORMAT_VERSION):
            with self.committed() as draft:
                self.notes = migrated_data(self._folder / found.data, found, named, draft)
            shutil.rmtree(self._folder / found.data, ignore_errors=True)
        if not self._manifest.data and not named:
            raise QaseError(f"{self._folder}: this store is empty. Name a SOURCE to fill it from.")
        if self._manifest.data and journal_size(self.data / JOURNAL):
            self._manifest = replace(self._manifest, was_updated=True)

    def _follow(self, named: Named, merge_graphs: bool | None) -> None:
        manifest, sources = self._manifest, tuple(named.values())
        graphs = read_source_graphs(self.data) if manifest.data else SourceGraphs()
        are_merged = graphs.are_merged if merge_graphs is None else merge_graphs
        has_other_sources = bool(named) and set(sources) != set(manifest.sources)
        if has_other_sources and not manifest.was_updated:
            check_rebuild(self._folder, manifest, named)
            self._fill(load(list(named), merge_graphs=False), sources, are_merged)
        elif (added := files_to_add(self._folder, manifest, named) if has_other_sources else []) or (
            are_merged != graphs.are_merged
        ):
            loaded = load(added, merge_graphs=False, prefixes=manifest.prefixes)
            self._extend(loaded, sources or manifest.sources, are_merged)
        elif has_other_sources:
            self._save(sources=sources)  # they have moved
        self._sweep()

    def _fill(self, loaded: LoadedSources, sources: tuple[LoadedFile, ...], are_merged: bool) -> None:
        graphs = SourceGraphs(are_merged, set(loaded.graphs))
        graphs.also_in_default = triples_also_in_default(loaded.quads, graphs.merged)
        if are_merged:
            loaded.merge_graphs()
        with self.committed(sources=sources, prefixes=dict(loaded.prefixes), model_is_outdated=True) as draft:
            write_snapshot(UpdatableStore(loaded.quads, graphs=graphs), draft)
        self.notes += loaded.notes

    def _extend(self, loaded: LoadedSources, sources: tuple[LoadedFile, ...], are_merged: bool) -> None:
        store = read_data(self.data)
        quads, graphs = store.quads, store.graphs
        if taken := (loaded.graphs - graphs.names).intersection(map(str, quads.named_graphs())):
            raise QaseError(f"A new source has graphs that an update made in the store: {some_of(sorted(taken))}.")
        if are_merged != graphs.are_merged:
            graphs.set_merged(quads, are_merged)
        graphs.names |= loaded.graphs
        graphs.add(quads, loaded.quads)
        check_guesses(quads, graphs)
        with self.committed(sources=sources, prefixes=dict(loaded.prefixes), model_is_outdated=True) as draft:
            write_snapshot(store, draft)
        self.notes += loaded.notes

    def _save(self, **changes: Any) -> None:
        with self._saving:
            (manifest := replace(self._manifest, **changes)).save(self._folder)
            self._manifest = manifest

    def _new_name(self) -> Path:
        return self._folder / f"data-{self._manifest.id}-{uuid.uuid4().hex[:16]}"

    @contextlib.contextmanager
    def committed(self, **changes: Any) -> Iterator[Path]:
        """A path for new data, which becomes the store's if the block ends well."""
        draft = self._new_name()
        try:
            yield draft
            self._save(data=draft.name, **changes)
        except Exception:  # an interrupt may come just after the commit, so that is left to the next sweep
            shutil.rmtree(draft, ignore_errors=True)
            raise

    def _sweep(self) -> None:
        """Removes the store's own folders, except the one that the manifest on disk names."""
        own, data = re.compile(rf"data-{self._manifest.id}-[0-9a-f]{{16}}(\.tmp)?"), read_manifest(self._folder).data
        for path in self._folder.iterdir():
            if own.fullmatch(path.name) and path.name != data:
                shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        with contextlib.suppress(OSError, QaseError):
            self._sweep()
        self._lock.release()

    @property
    def has_model(self) -> bool:
        """One that the user put here, or one that was trained for these sources."""
        return self.model_file.exists() and not (self._manifest.model_is_outdated and self._owns_model())

    def keep_model(self, save: Callable[[Path], None]) -> None:
        if not self.model_file.exists() or self._owns_model():
            save(self.model_file)
            self._save(model_sha256=self._model_sha256(), model_is_outdated=False)

    def _owns_model(self) -> bool:
        return self._model_sha256() == self._manifest.model_sha256

    def _model_sha256(self) -> str:
        with contextlib.suppress(OSError), self.model_file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return "unreadable"
