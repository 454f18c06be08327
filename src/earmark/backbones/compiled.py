"""Running one of our own graphs on the CPU with OpenVINO, in bfloat16 where the CPU has it."""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from queue import SimpleQueue
from typing import Any

import numpy as np

from earmark.audio.spectrum import Array
from earmark.errors import EarmarkError

STREAMS = 2  # windows in flight: one for each core wastes less than all cores on one
LARGEST_WEIGHT = 63  # AVX2 adds pairs of 8-bit products in 16 bits, which weights of 7 bits cannot overflow
ADDRESS_SPACE = 1_500_000_000  # bytes, mostly reserved for threads and never used


def _check_address_space() -> None:
    """When it runs out, OpenVINO aborts or hangs."""
    if sys.platform != "win32":
        try:
            mmap.mmap(-1, ADDRESS_SPACE, mmap.MAP_PRIVATE, prot=0).close()
        except OSError as error:
            raise EarmarkError("there is not enough memory: allow 2 GB or more of address space (ulimit -v)") from error


def _openvino_without_telemetry() -> Any:
    """OpenVINO's model converter reports to Intel when it is imported. We never use it, so it is kept out."""
    converter = "openvino.tools.ovc"
    modules: dict[str, Any] = sys.modules
    blocked = modules.setdefault(converter, None) is None
    try:
        return import_module("openvino")
    finally:
        if blocked:
            del modules[converter]


_check_address_space()
ov = _openvino_without_telemetry()


def has_bf16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def rounded(weight: Array) -> tuple[Array, Array]:
    """As bytes, and the size of a step for each output channel."""
    steps = np.abs(weight).max(tuple(range(1, weight.ndim)), keepdims=True) / LARGEST_WEIGHT + 1e-12
    return np.round(weight / steps).astype(np.int8), steps


class Runner:
    """Runs an OpenVINO model. Any thread may call it."""

    def __init__(self, model: Any, *, bf16: bool) -> None:
        settings = {"NUM_STREAMS": STREAMS, "INFERENCE_NUM_THREADS": min(os.process_cpu_count() or 1, 16)}
        # Left to itself, OpenVINO picks float16 on ARM, in which the power of a quiet bin rounds to zero.
        settings |= {"INFERENCE_PRECISION_HINT": ov.Type.bf16 if bf16 and has_bf16() else ov.Type.f32}
        # Pinned threads would pile onto the same cores when several extractions run side by side.
        compiled = ov.Core().compile_model(model, "CPU", settings | {"ENABLE_CPU_PINNING": False})
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(STREAMS):
            self._idle.put(compiled.create_infer_request())

    @contextmanager
    def _request(self) -> Iterator[Any]:
        request = self._idle.get()
        try:
            yield request
        finally:
            self._idle.put(request)

    def __call__(self, *inputs: Array) -> list[Array]:
        with self._request() as request:
            return list(request.infer(inputs, share_inputs=True).to_tuple())

    def scan(self, slices: Array) -> Iterator[list[Array]]:
        """The outputs for each slice, valid until the next is asked for.

        A slice goes to the first input, and may have fewer rows. Any further inputs are states: they start at zero,
        and are the last outputs of the step before.
        OpenVINO's own loops are slower, since it does not fuse the operations inside them.
        """
        with self._request() as request:
            now, *states = (tensor.data for tensor in request.input_tensors)
            for array in (now, *states):
                array.fill(0)
            outputs = [tensor.data for tensor in request.output_tensors]
            for piece in slices:
                now[: len(piece)] = piece
                request.infer(share_outputs=True)
                for state, after in zip(states[::-1], outputs[::-1], strict=False):
                    state[:] = after
                yield outputs
