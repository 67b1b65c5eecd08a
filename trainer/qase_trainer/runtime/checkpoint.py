"""What a long run has done so far, so that the same run can go on after it was stopped.

A checkpoint only saves time. So one that cannot be written or read is passed over, and training goes on.
"""

import contextlib
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from qase_sparql.errors import QaseError
from qase_sparql.models.model import Model
from qase_sparql.output import write_atomically
from qase_trainer.runtime.processes import ALONE, TrainingProcesses

_SHORTEST_RUN = 3  # seconds: less work than this is not worth keeping
_WORK_FOR_A_WRITE = 30  # so writing takes a thirtieth of the time at most
_ABANDONED = 14 * 24 * 3600

SUFFIX = ".checkpoint"

Arrays = Mapping[str, np.ndarray]


class Checkpoint:
    """Named sets of arrays, in a folder that belongs to one run."""

    def __init__(self, folder: Path | None = None, processes: TrainingProcesses = ALONE) -> None:
        """The folder is this run's alone, and only the leader touches it. Without one, nothing is kept."""
        self._folder, self._processes = folder if processes.leads else None, processes
        self._start, self._due = time.monotonic(), dict[str, float]()

    @property
    def exists(self) -> bool:
        return bool(self._folder and any(self._folder.glob("*.safetensors")))

    def load(self, name: str) -> Arrays | None:
        return self._processes.from_leader(lambda: self._read(name, load_file))

    def load_model(self, name: str) -> Model | None:
        return self._processes.from_leader(lambda: self._read(name, Model.load))

    def save(self, name: str, arrays: Callable[[], Arrays]) -> None:
        """Unless this name was saved too recently for another write to pay."""
        self._write(name, lambda path: write_atomically(path, save(dict(arrays()))))

    def save_model(self, name: str, model: Model) -> None:
        self._write(name, model.save)

    def _read[Kept](self, name: str, read: Callable[[Path], Kept]) -> Kept | None:
        with contextlib.suppress(OSError, SafetensorError, QaseError):
            return read(self._folder / f"{name}.safetensors") if self._folder else None
        return None

    def _write(self, name: str, write: Callable[[Path], None]) -> None:
        if not self._folder or (start := time.monotonic()) < self._due.get(name, self._start + _SHORTEST_RUN):
            return
        with contextlib.suppress(OSError, QaseError):
            for folder in (self._folder.parent, self._folder):  # a parent made in passing would be open to all
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write(self._folder / f"{name}.safetensors")
        self._due[name] = start + _WORK_FOR_A_WRITE * (time.monotonic() - start)

    def discard(self) -> None:
        """Also what other runs left beside it long ago."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
            with contextlib.suppress(OSError):
                for other in self._folder.parent.glob(f"*{SUFFIX}"):
                    if other.stat().st_mtime < time.time() - _ABANDONED:
                        shutil.rmtree(other)
