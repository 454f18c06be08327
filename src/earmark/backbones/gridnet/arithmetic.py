"""Quick arithmetic as OpenVINO nodes, good to about a hundredth: products in 8 bits, and a rational tanh."""

from typing import Any

import numpy as np

from earmark.audio.spectrum import Array
from earmark.backbones.compiled import ov, rounded

type Node = Any

op = ov.opset13
ZERO = 127  # the byte that stands for it, and also the steps from there to either end


def fixed(values: Array) -> Node:
    return op.constant(np.asarray(values, np.float32))


def reshaped(x: Node, *shape: int) -> Node:
    return op.reshape(x, shape, False)


def linear(rows: Node, weight: Array, bias: Array, *, bounded: bool = False) -> Node:
    """Unless they are `bounded` by 1, each row is scaled by its own peak, so nothing is clipped or calibrated."""
    if not bounded:
        peaks = op.reduce_max(op.abs(rows), [1], True) + fixed(1e-20)
        return linear(rows * (fixed(1) / peaks), weight, 0 * bias, bounded=True) * peaks + fixed(bias)
    whole, steps = rounded(weight)
    kernel = op.convert(op.constant(whole[..., None, None]), np.float32) * fixed(steps[..., None, None] / ZERO)
    # On AVX2 only a convolution gains from 8 bits. OpenVINO takes both transposes as a mere layout.
    image = op.transpose(reshaped(rows, 1, 1, -1, weight.shape[1]), [0, 3, 1, 2])
    unsigned = op.fake_quantize(image, *map(fixed, (-1, (255 - ZERO) / ZERO, 0, 255)), 256)
    shift = fixed((bias - (whole * steps).sum(1))[:, None, None])
    y = op.convolution(unsigned, kernel, [1, 1], [0, 0], [0, 0], [1, 1]) + shift
    return reshaped(op.transpose(y, [0, 2, 3, 1]), -1, len(weight))


def tanh(x: Node) -> Node:
    """Padé's approximation, up to where it reaches 1. It is never wrong by more than 0.0014."""
    x = op.clamp(x, -3.6467, 3.6467)
    square = x * x
    above = (square + fixed(105)) * square + fixed(945)
    return x * above / ((square * fixed(15) + fixed(420)) * square + fixed(945))
