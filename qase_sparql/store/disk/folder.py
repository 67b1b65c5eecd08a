"""A `--store` folder: pyoxigraph's disk store, and a manifest of what was loaded into it.

One worker writes. The others read snapshots, since reading beside a writer is not safe.
"""

import contextlib
import fcntl
import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pyoxigraph as ox

from qase_sparql.errors import QaseError
from qase_sparql.output import write_atomically
from qase_sparql.store.base import Call
from qase_sparql.store.files import find_files, read_bytes
from qase_sparql.store.nursery import Job
from qase_sparql.store.sources import load
from qase_sparql.store.workers import Pool, WorkerStore

FORMAT_VERSION = 1
_MANIFEST, _LOCK = "qase-store.json", "qase-store.lock"
_SECONDS_FOR_LOCKS = 3  # a server that was killed leaves its workers a moment to go


@dataclass(frozen=True)
class _Manifest:
    format: int = FORMAT_VERSION
    data: str = ""  # the folder of the store itself
    sources: dict[str, str] = field(default_factory=dict)  # each loaded file's path, by the hash of its content
    prefixes: dict[str, str] = field(default_factory=dict)
    was_updated: bool = False


class StoreFolder:
    def __init__(self, folder: Path, sources: Sequence[Path], merge_graphs: bool) -> None:
        """Each source is loaded once, however often it is named."""
        self._folder = folder.absolute()
        self.model_file = self._folder / "model.qase"
        self.notes: tuple[str, ...] = ()
        files = {
            hashlib.sha256(read_bytes(path)).hexdigest(): path for source in sources for path in find_files(source)
        }
        try:
            self._lock_folder(may_create=bool(files))
            self._manifest = self._read_manifest()
            if self._manifest.data and files.keys() <= self._manifest.sources.keys():
                self._sweep()
            else:
                self._load(files, merge_graphs)
        except OSError as error:
            raise QaseError(f"{folder}: cannot use the store: {error.strerror or error}.") from None

    def _lock_folder(self, may_create: bool) -> None:
        folder = self._folder
        if not may_create and not (folder / _MANIFEST).exists():
            raise QaseError(f"{folder}: there is no store here yet. Name a SOURCE to fill it from.")
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _LOCK).exists() and not (folder / _MANIFEST).exists() and any(folder.iterdir()):
            raise QaseError(f"{folder}: this folder holds other files. A store needs a new or empty one.")
        self._lock = (folder / _LOCK).open("a")
        for _ in range(10 * _SECONDS_FOR_LOCKS):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.1)
        self._lock.close()
        raise QaseError(f"{folder}: another server is using this store.")

    def _read_manifest(self) -> _Manifest:
        path = self._folder / _MANIFEST
        try:
            data = json.loads(path.read_bytes()) if path.exists() else asdict(_Manifest())
            if data["format"] > FORMAT_VERSION:
                raise QaseError(f"{self._folder}: this store has format {data['format']}, from a newer version.")
            manifest = _Manifest(**data)
        except (ValueError, KeyError, TypeError):
            raise QaseError(f"{path}: the store's manifest is damaged.") from None
        if manifest.data and not (self._folder / manifest.data).is_dir():
            raise QaseError(f"{self._folder}: the store's folder {manifest.data} is missing.")
        return manifest

    def _save(self, manifest: _Manifest) -> None:
        write_atomically(self._folder / _MANIFEST, json.dumps(asdict(manifest), indent=2).encode())
        self._manifest = manifest

    def _load(self, files: dict[str, Path], merge_graphs: bool) -> None:
        """Into a new folder, which takes the old one's place only when it is whole."""
        old = self._manifest
        new = {digest: path for digest, path in files.items() if digest not in old.sources}
        if edited := next((path for path in new.values() if str(path.resolve()) in old.sources.values()), None):
            named = {str(path.resolve()) for path in files.values()}
            if old.was_updated or any(
                path not in named and digest not in files for digest, path in old.sources.items()
            ):
                raise QaseError(
                    f"{edited} has changed since it was loaded into {self._folder}, which holds other data too. "
                    "Serve the store without this source, or the source with a new --store."
                )
            old, new = _Manifest(), files
        loaded, data = load(list(new.values()), merge_graphs), f"data-{uuid.uuid4().hex}"
        if old.data:
            ox.Store(self._folder / old.data).backup(self._folder / data)
        quads = ox.Store(self._folder / data)
        quads.bulk_extend(loaded.quads)
        quads.flush()
        del quads  # closes it
        sources = old.sources | {digest: str(path.resolve()) for digest, path in new.items()}
        self._save(replace(old, data=data, sources=sources, prefixes={**loaded.prefixes, **old.prefixes}))
        self.notes = loaded.notes
        self.model_file.unlink(missing_ok=True)
        self._sweep()

    def _sweep(self) -> None:
        for path in [*self._folder.glob("snapshot-*"), *self._folder.glob("data-*")]:
            if path.name != self._manifest.data:
                shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        self._sweep()
        self._lock.close()

    def updated(self, text: str, call: Call, writer: Pool, readers: Pool) -> WorkerStore:
        """The store after this update, which may be empty. It is on disk when this returns."""
        if text and not self._manifest.was_updated:
            self._save(replace(self._manifest, was_updated=True))
        snapshot = self._folder / f"snapshot-{uuid.uuid4().hex}"
        view = WorkerStore(readers, self._manifest.prefixes, snapshot)
        list(
            writer.run(Job(text, "", None, call.score is not None, self._folder / self._manifest.data, snapshot), call)
        )
        return view
