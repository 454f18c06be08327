"""Finding out where a network can run, without paying for PyTorch's import when the answer is the CPU."""

import ctypes
import os
import sys
from importlib.util import find_spec
from typing import Literal

from earmark.errors import EarmarkError

type Device = Literal["auto", "cpu", "cuda"]

DEVICES = ("auto", "cpu", "cuda")


def require(purpose: str, extra: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise EarmarkError(f"{purpose} needs {missing[0]}: install Earmark with its '{extra}' extra")


def require_torch(purpose: str, extra: str, *others: str) -> None:
    require(purpose, extra, "torch", *others)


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


def pick_device(device: Device) -> str:
    if device not in DEVICES:
        raise EarmarkError(f"the device must be auto, cpu or cuda, not {device!r}")
    if device != "cpu" and has_cuda():
        return "cuda"
    if device == "cuda":
        raise EarmarkError("no CUDA device is usable: it takes an NVIDIA card and Earmark's 'cuda' extra")
    return "cpu"


def usual_jobs(device: Device) -> int:
    """Worker processes: one for each core, or one with CUDA."""
    return (pick_device(device) == "cpu" and os.process_cpu_count()) or 1
