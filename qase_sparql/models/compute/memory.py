"""Returning freed memory to the system."""

import contextlib
import ctypes
import gc


def give_memory_back() -> None:
    """A pass over a graph frees hundreds of megabytes, which glibc would keep."""
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    with contextlib.suppress(AttributeError, TypeError):  # other C libraries lack it
        ctypes.CDLL(None).malloc_trim(0)
