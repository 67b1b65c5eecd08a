"""The three kinds of data that a server can have, and how each is kept up to date."""

import contextlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qase_sparql.cli import wiring
from qase_sparql.cli.terminal import note, say, working
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.errors import OptionError, QaseError
from qase_sparql.graph.reading import read_graph
from qase_sparql.server.limiter import RUNNING_AT_ONCE
from qase_sparql.server.updating import Updater
from qase_sparql.server.upkeep import repeating
from qase_sparql.server.watching import stamps, watching
from qase_sparql.store.base import Store
from qase_sparql.store.commits import Committer
from qase_sparql.store.disk.folder import StoreFolder
from qase_sparql.store.disk.snapshot import read_data
from qase_sparql.store.sources import load, source_files
from qase_sparql.store.sources.files import STANDARD_INPUT, is_loaded_from_folder
from qase_sparql.store.workers import ForkServer, Pool, WorkerStore

_SECONDS_BETWEEN_TIDYING = 1


@dataclass(frozen=True)
class Data:
    """Where the triples come from."""

    sources: list[Path]
    input_format: str | None
    endpoint: str | None
    refresh_seconds: float | None
    folder: Path | None
    allow_updates: bool
    merge_graphs: bool | None

    def __post_init__(self) -> None:
        if bool(self.endpoint) == bool(self.sources or self.folder):
            raise OptionError(
                "Give either SOURCE files, with or without --store, or --store alone, or --endpoint alone."
            )
        if self.allow_updates and not self.folder:
            raise OptionError("--allow-updates needs --store DIR, so that an acknowledged update is never lost.")
        if self.refresh_seconds and not self.endpoint:
            raise OptionError("--refresh is for an --endpoint. Edited source files are taken up without it.")


class Backend(ABC):
    """All that it opens is closed with the stack."""

    folder: StoreFolder | None = None

    def __init__(self, data: Data, stack: contextlib.ExitStack) -> None:
        self._data, self._stack = data, stack

    @abstractmethod
    def open(self) -> Store: ...

    @abstractmethod
    def keep_current(self, live: LiveState) -> Updater | None:
        """Gives what takes updates, if they are allowed."""

    def is_alive(self) -> bool:
        return True


def backend_for(data: Data, stack: contextlib.ExitStack) -> Backend:
    return (_Endpoint if data.endpoint else _Folder if data.folder else _Files)(data, stack)


class _Endpoint(Backend):
    """Another server, which is read again on a schedule."""

    def open(self) -> Store:
        return wiring.open_store(None, self._data.endpoint, None, True)

    def keep_current(self, live: LiveState) -> None:
        def read_again(_: object) -> None:
            store = live.latest.state.store
            try:
                live.replace_data(store, read_graph(store))
            except QaseError as error:
                say(f"Predictions still rest on the old data. {error}")

        if self._data.refresh_seconds:
            self._stack.enter_context(repeating(self._data.refresh_seconds, read_again))


class _Folder(Backend):
    """A `--store`, which changes by updates alone."""

    folder: StoreFolder

    def open(self) -> Store:
        data, enter = self._data, self._stack.enter_context
        assert data.folder
        files = source_files(data.sources, data.input_format)
        self.folder = enter(contextlib.closing(StoreFolder(data.folder, files, data.merge_graphs)))
        fork_server = enter(contextlib.closing(ForkServer(partial(read_data, self.folder.data))))
        self._readers = Pool(fork_server, RUNNING_AT_ONCE)
        note(self.folder.notes)
        return WorkerStore(self._readers, self.folder.prefixes, fork_server.version)

    def keep_current(self, live: LiveState) -> Updater | None:
        if not self._data.allow_updates:
            return None
        with working("Getting ready for updates"):
            live.prepare_to_follow()
        committer = Committer(self.folder, self._readers, live.note_update)
        self._stack.enter_context(repeating(_SECONDS_BETWEEN_TIDYING, committer.tidy))
        return Updater(live, committer)

    def is_alive(self) -> bool:
        return self._readers.fork_server.is_alive


class _Files(Backend):
    """Source files, which are loaded again when they are edited."""

    def open(self) -> Store:
        self._imported: list[Path] = []
        self._stamps = stamps(self._paths())
        store = self._load()
        self._stamps = stamps(self._imported) | self._stamps
        self._stack.callback(lambda: self._fork_server.close())
        return store

    def _paths(self) -> Iterator[Path]:
        yield from self._imported
        for source in self._data.sources:
            yield from (
                (path for path in source.rglob("*") if is_loaded_from_folder(path.relative_to(source)))
                if source.is_dir()
                else [source]
            )

    def _load(self) -> Store:
        files = source_files(self._data.sources, self._data.input_format)
        fork_server = ForkServer(partial(load, files, self._data.merge_graphs is not False))
        store = WorkerStore(Pool(fork_server, RUNNING_AT_ONCE), fork_server.prefixes)
        weakref.finalize(store, fork_server.close)  # once it is replaced, and no request reads it
        self._fork_server, self._imported = fork_server, [file.path for file in files if file.content is None]
        note(fork_server.notes)
        return store

    def keep_current(self, live: LiveState) -> None:
        def take_up() -> None:
            store = self._load()
            live.replace_data(store, read_graph(store))

        if not any(
            source == STANDARD_INPUT or not (source.is_file() or source.is_dir()) for source in self._data.sources
        ):
            self._stack.enter_context(watching("sources", self._paths, take_up, say, self._stamps))

    def is_alive(self) -> bool:
        return self._fork_server.is_alive
