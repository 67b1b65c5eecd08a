"""Dense scoring on a device, written once for numpy and torch. On a CPU it takes numpy, and so imports no torch."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
lazy import torch

from qase_sparql.arrays import Floats
from qase_sparql.models.compute.device import choose_device, has_gpu_driver


class DeviceVectors:
    """Vectors that stay on the device, to be scored against batches of queries."""

    def __init__(self, library: ModuleType, device: str, vectors: Floats) -> None:
        self._library, self._device = library, device
        self._columns = self._moved(vectors).T

    @classmethod
    def on(cls, device: str, vectors: Floats) -> DeviceVectors:
        """`device` is as the user gives it."""
        is_cpu = device == "cpu" or (device == "auto" and not has_gpu_driver())
        chosen = "cpu" if is_cpu else str(choose_device(device))
        return cls(np if chosen == "cpu" else torch, chosen, vectors)

    def _moved(self, array: Floats) -> Any:
        # torch cannot share the read-only arrays of a model file.
        return self._library.asarray(array, device=self._device, copy=None if self._library is np else True)

    def scores(self, queries: Floats, finish: Callable[[Any, Callable[[Any], Any]], Any]) -> Floats:
        """[queries, vectors]. `finish(dot_products, exp)` runs on the device too."""
        return np.from_dlpack(finish(self._moved(queries) @ self._columns, self._library.exp), device="cpu")
