"""Finding out where a network can run, without paying for PyTorch's import when the answer is the CPU."""

import ctypes
import sys
from importlib.util import find_spec

from earmark.errors import EarmarkError


def require_torch(purpose: str, extra: str) -> None:
    if find_spec("torch") is None:
        raise EarmarkError(f"{purpose} needs PyTorch: install Earmark with its '{extra}' extra")


def has_cuda() -> bool:
    if find_spec("torch") is None:
        return False
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if driver.cuInit(0) != 0:  # a driver with no card
        return False
    import torch

    return torch.cuda.is_available()
