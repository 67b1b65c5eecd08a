"""The processes that train together under torchrun. Plain `train` is one such process."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

lazy import torch
lazy from torch import distributed

from qase_sparql.errors import OptionError, QaseError
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.compute.parallel import in_parallel

_LONGEST_WAIT = timedelta(hours=6)  # for a process that is slow; torchrun notices one that has died


@dataclass(frozen=True)
class TrainingProcesses:
    """Every process must make the same calls in the same order, from one thread."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gathered[Result](self, own: Result) -> list[Result]:
        """What each process has, by rank."""
        found: list[Any] = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(found, own)
        return found

    def from_leader[Result](self, work: Callable[[], Result]) -> Result:
        """For a result that must be the same everywhere, such as one that depends on a clock or a disk."""
        box: list[Any] = [work() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        result: Result = box[0]
        return result

    def share_out[Item, Result](self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Each process works on some of the items, and gets the results of all."""
        parts = self.gathered(in_parallel(work, items[self.rank :: self.size]))
        return [parts[number % self.size][number // self.size] for number in range(len(items))]

    def total(self, tensor: torch.Tensor) -> torch.Tensor:
        """Replaces it by its sum over the processes."""
        distributed.all_reduce(tensor)
        return tensor


ALONE = TrainingProcesses()


@contextmanager
def joined_processes(device_name: str) -> Iterator[TrainingProcesses]:
    """With NCCL and a GPU for each process, or else with gloo."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:  # torchrun sets it
        yield ALONE
        return
    if (device := choose_device(device_name)).type == "cuda":
        if (local := int(os.environ["LOCAL_RANK"])) >= (count := torch.cuda.device_count()):
            raise OptionError(f"Each process needs a GPU, and this machine has {count}. Lower --nproc-per-node.")
        torch.cuda.set_device(local)
    try:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_LONGEST_WAIT)
    except distributed.DistError as error:
        raise QaseError(f"The processes could not reach each other: {error}") from None
    try:
        yield TrainingProcesses(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
