"""Getting the most training out of the machine at hand."""

import ctypes
import platform

import torch

from earmark.backbones.bandnet.network import Bandnet

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def prepare(device: torch.device) -> None:
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
        torch.backends.cudnn.benchmark = True
    elif platform.libc_ver()[0] == "glibc":
        # By default each large tensor goes back to the system when freed, and its pages fault in again next step.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def fastest_dtype(device: torch.device) -> torch.dtype:
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def compile_parts(network: Bandnet) -> None:
    """Part by part, so that the blocks share their compiled code."""
    torch._dynamo.config.recompile_limit = 64
    network.listener.hear = torch.compile(network.listener.hear, dynamic=False)  # type: ignore[method-assign]
    layers = (layer for block in (*network.trunk, *network.head) for layer in block.children())
    for part in (network.split, network.filter, *layers):
        part.compile(dynamic=False)
