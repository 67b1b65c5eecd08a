"""Where tensor code runs."""

import ctypes
import sys

lazy import torch

from qase_sparql.errors import OptionError


def has_gpu_driver() -> bool:
    """Whether there could be a GPU. Asking torch would take seconds."""
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False


def check_device(name: str) -> None:
    """It imports torch only to look for a GPU that was asked for."""
    if name not in ("auto", "cpu", "cuda"):
        raise OptionError(f"device must be auto, cpu or cuda, not {name!r}.")
    if name == "cuda" and not torch.cuda.is_available():
        raise OptionError("device is cuda, but PyTorch finds no CUDA GPU on this machine. Use auto or cpu.")


def choose_device(name: str) -> torch.device:
    check_device(name)
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())  # by number, because each thread starts on the first


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu._is_avx512_bf16_supported())
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
