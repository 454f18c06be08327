"""One of Bandnet's exported graphs with a model's weights put in, at the precision that this CPU runs fastest."""

import platform
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from earmark.backbones.bandnet.exchange import WEIGHT, weight_for
from earmark.backbones.compiled import Runner, has_bf16, ov, rounded

# Most of the arithmetic. Each reads the output of `norm`, whose range is known, so no calibration is needed.
GATED_CONVOLUTION = re.compile(r"(along_\w+|(grids|in_time)\.\d+)\.(gate|value)\.weight")


def _in_integers(convolution: Any, weight: np.ndarray) -> Any:
    """The weight as a node. The convolution's input is rounded too, and OpenVINO then multiplies bytes."""
    ops, transposed = ov.opset13, convolution.input_value(0).get_node()
    if (normed := transposed.input_value(0)).get_node().get_type_name() != "FakeQuantize":  # the pair shares it
        high = np.float32(weight.shape[1] ** 0.5)
        low = -high * np.float32(128 / 127)
        transposed.input(0).replace_source_output(ops.fake_quantize(normed, low, high, low, high, 256).output(0))
    whole, steps = rounded(weight)
    return ops.multiply(ops.convert(ov.op.Constant(whole), np.float32), steps)


def compiled(graph: Path, weights: Mapping[str, np.ndarray], integers: bool = True) -> Runner:
    """The graph's inputs named `network.*` are fixed to `weights`."""
    model = ov.Core().read_model(graph.read_bytes())
    integers &= platform.machine().lower() in ("x86_64", "amd64") and not has_bf16()
    for parameter in model.get_parameters():
        if (name := parameter.friendly_name).startswith(WEIGHT):
            weight = weight_for(name, parameter.shape, weights).astype(np.float32)
            users = parameter.output(0).get_target_inputs()
            if integers and users and GATED_CONVOLUTION.search(name):
                fixed = _in_integers(users.pop().get_node(), weight)
            else:
                fixed = ov.op.Constant(weight)
            parameter.output(0).replace(fixed.output(0))
            model.remove_parameter(parameter)
    return Runner(model, bf16=True)
