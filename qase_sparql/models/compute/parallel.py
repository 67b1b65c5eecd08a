"""Using every core on work that is made of many small array operations."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

lazy import torch

_MOST_THREADS = 8


class ShareOut(Protocol):
    """Does the work for each item, on several threads or processes."""

    def __call__[Item, Result](self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The results, in the order of the items."""


def usable_cores() -> int:
    return min(torch.get_num_threads(), os.cpu_count() or 1, _MOST_THREADS)


def one_by_one[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For work that is itself one of several in parallel."""
    return list(map(work, items))


def in_parallel[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """One item a core. Splitting each operation across the cores instead gains little, and stalls under load."""
    threads = torch.get_num_threads()

    def prepare() -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # regularisation breeds denormal numbers, which slow a CPU many times over

    pool = ThreadPoolExecutor(usable_cores(), initializer=prepare)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        torch.set_num_threads(threads)
