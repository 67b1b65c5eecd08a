"""Committing updates to a store folder. They run one at a time, and those that come together share one sync to disk."""

import contextlib
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from qase_sparql.deadline import Deadline
from qase_sparql.errors import QaseError, StoreError
from qase_sparql.store.base import Call, Store
from qase_sparql.store.disk.folder import StoreFolder
from qase_sparql.store.disk.journal import Journal
from qase_sparql.store.disk.snapshot import JOURNAL, QUADS
from qase_sparql.store.fork_server import SnapshotJob
from qase_sparql.store.updating.change import TripleChange
from qase_sparql.store.updating.versions import Version
from qase_sparql.store.updating.writer import Outcome, UpdateJob
from qase_sparql.store.workers import Pool, WorkerStore

# A journal this large beside its snapshot is folded into a new one. So each change pays for a fixed share of that.
_JOURNAL_SHARE, _LEAST_JOURNAL_BYTES = 0.15, 16 << 10


@dataclass
class _Uncommitted:
    """An update that has run, and waits for the disk."""

    version: Version
    triples: TripleChange
    error: str = ""


class Committer:
    """`publish` is given each new state of the store in turn, once that is on disk."""

    def __init__(self, folder: StoreFolder, readers: Pool, publish: Callable[[Store, TripleChange], None]) -> None:
        self._folder, self._readers, self._writer, self._publish = (
            folder,
            readers,
            Pool(readers.fork_server, 1),
            publish,
        )
        self._journal, self._journal_limit = Journal(folder.data / JOURNAL), _journal_limit(folder.data)
        self._committed = self._latest = readers.fork_server.version
        self._waiting: list[_Uncommitted] = []
        self._running, self._syncing = threading.Lock(), threading.Lock()

    def update(self, job: UpdateJob, call: Call) -> Outcome:
        """If it raises, nothing was changed."""
        with _held(self._running, call.deadline):
            outcome, self._latest = self._writer.update(job, call, self._latest)
            self._waiting.append(own := _Uncommitted(self._latest, outcome.triples))
        with self._syncing:
            if not own.error and own.version.position > self._committed.position:
                self._sync()
        if own.error:
            raise StoreError(own.error)
        return outcome

    def _sync(self) -> None:
        batch = self._waiting.copy()
        try:
            if changes := [each for each in self._committed.changes_to(batch[-1].version) if not each.is_empty]:
                self._journal.append(changes)
        except OSError as error:
            with self._running:  # the later ones have run on top of these
                for each in self._waiting:
                    each.error = f"The store failed: {error.strerror}"
                self._writer.retire(lambda _: True)
                self._waiting, self._latest, self._committed.next = [], self._committed, None
            return
        del self._waiting[: len(batch)]
        for each in batch:
            self._committed = each.version
            self._publish(WorkerStore(self._readers, self._folder.prefixes, each.version), each.triples)

    def tidy(self, lifetime: Deadline) -> None:
        """Frees the memory and the disk that past changes take. Updates go on meanwhile."""
        self._readers.fork_server.advance(self._committed)
        for pool in (self._readers, self._writer):
            pool.retire_worn(self._committed)
        if self._journal.size > self._journal_limit:
            try:
                self._fold_journal(lifetime)
            except OSError, QaseError:  # as on a full disk. The journal stays whole
                self._journal_limit = 1.5 * self._journal.size

    def _fold_journal(self, lifetime: Deadline) -> None:
        version, old = self._committed, self._folder.data
        with contextlib.ExitStack() as stack:
            with self._folder.committed(was_updated=True) as draft:
                list(self._readers.run(SnapshotJob(draft), Call(lifetime), version))
                stack.enter_context(self._syncing)
                journal = Journal(draft / JOURNAL)
                if changes := version.changes_to(self._committed):
                    journal.append(changes)
            self._journal = journal
        shutil.rmtree(old, ignore_errors=True)
        self._journal_limit = _journal_limit(draft)


def _journal_limit(data: Path) -> float:
    return max(_JOURNAL_SHARE * (data / QUADS).stat().st_size, _LEAST_JOURNAL_BYTES)


@contextlib.contextmanager
def _held(lock: threading.Lock, deadline: Deadline) -> Iterator[None]:
    while not lock.acquire(timeout=0.05):
        deadline.check()
    try:
        yield
    finally:
        lock.release()
