"""Running one of our own graphs on the CPU with OpenVINO, in bfloat16 where the CPU has it."""

import os
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from earmark.audio.spectrum import Array
from earmark.errors import EarmarkError

STREAMS = 2  # windows in flight: one for each core wastes less than all cores on one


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


ov = _openvino_without_telemetry()


class Compiled:
    """A graph whose inputs named `network.*` are fixed to `weights`. Any thread may call it."""

    def __init__(self, graph: Path, weights: Mapping[str, np.ndarray]) -> None:
        core = ov.Core()
        model = core.read_model(graph.read_bytes())
        for parameter in model.get_parameters():
            if (name := parameter.friendly_name.removeprefix("network.")) != parameter.friendly_name:
                if name not in weights or weights[name].shape != tuple(parameter.shape):
                    raise EarmarkError(f"the model's weights do not fit its network: {name} is missing or misshapen")
                parameter.output(0).replace(ov.op.Constant(weights[name].astype(np.float32)).output(0))
                model.remove_parameter(parameter)
        settings = {"NUM_STREAMS": STREAMS, "INFERENCE_NUM_THREADS": min(os.process_cpu_count() or 1, 16)}
        # Left to itself, OpenVINO picks float16 on ARM, in which the power of a quiet bin rounds to zero.
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        settings |= {"INFERENCE_PRECISION_HINT": ov.Type.bf16 if has_bf16 else ov.Type.f32}
        # Pinned threads would pile onto the same cores when several extractions run side by side.
        compiled = core.compile_model(model, "CPU", settings | {"ENABLE_CPU_PINNING": False})
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(STREAMS):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, *inputs: Array) -> list[Array]:
        request = self._idle.get()
        try:
            return list(request.infer(inputs, share_inputs=True).to_tuple())
        finally:
            self._idle.put(request)
