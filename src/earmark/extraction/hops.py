"""Curves with a value for each hop of a recording, and the turns that are read off them."""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.activity import spans_of
from earmark.audio.spectrum import HOP, RATE, Array
from earmark.extraction.backbone import Vector

type Mask = NDArray[np.bool]

PAUSE = 0.85  # seconds: a shorter gap is part of the turn


def hops_in(seconds: float) -> int:
    return round(seconds * RATE / HOP)


def mean_around(values: Vector | Mask, reach: float) -> Vector:
    """The mean over `reach` seconds on each side."""
    side = hops_in(reach)
    sums = np.convolve(np.pad(values.astype(np.float32), side, "edge"), np.ones(2 * side + 1, np.float32), "valid")
    return (sums / (2 * side + 1)).astype(np.float32)


def for_each_hop(values: Vector, hops: int) -> Array:
    places = (np.arange(hops) + 0.5) * len(values) / hops - 0.5
    return np.interp(places, range(len(values)), values) if len(values) else np.zeros(hops)


def in_turn(opens: Mask, holds: Mask, shortest: float = 0) -> Mask:
    """A turn is a run of `holds` that `opens` somewhere and lasts `shortest` seconds, with the pauses beside it."""
    inside = np.zeros(len(holds), np.bool)
    for start, end in spans_of(holds):
        inside[start:end] = end - start >= hops_in(shortest) and opens[start:end].any()
    if inside.any():
        for start, end in spans_of(~inside):
            inside[start:end] = end - start < hops_in(PAUSE)
    return inside
