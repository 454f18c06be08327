"""Cutting a stream into overlapping windows and joining them again. Time is the last axis."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from earmark.audio.spectrum import Wave, padded


class Window(NamedTuple):
    start: int
    samples: Wave


def cut(blocks: Iterable[Wave], size: int, step: int, grid: int = 1) -> Iterator[Window]:
    """Windows of `size` every `step`, the same whatever the blocks, each starting on a multiple of `grid`.

    The last one is moved back so that it is full, and holds under `grid` samples of added silence.
    Only a stream shorter than `size` gives a shorter window.
    """
    held: list[Wave] = []
    first = length = due = covered = 0  # where `held` starts, the stream so far, the next window, the last one's end
    for block in blocks:
        held.append(block)
        length += block.shape[-1]
        while length >= due + size:
            held = [(np.concatenate(held, -1) if len(held) > 1 else held[0])[..., due - first :]]
            yield Window(due, held[0][..., :size])
            first, covered, due = due, due + size, due + step
    if length > covered:
        tail = padded(np.concatenate(held, -1), grid)
        yield Window(first + max(tail.shape[-1] - size, 0), tail[..., -size:])


def join(windows: Iterable[Window]) -> Iterator[Wave]:
    """The stream again, cross-faded where windows overlap, since a network is least sure at a window's edges."""
    total = weight = fade = np.zeros(0, np.float32)
    position = 0
    for start, samples in windows:
        if len(fade) != (size := samples.shape[-1]):
            fade = np.sin((np.arange(size, dtype=np.float32) + 0.5) * (np.pi / size)) ** 2 + 1e-4
        done, weighted, summed = start - position, samples * fade, fade.copy()
        if done:
            yield total[..., :done] / weight[:done]
        if shared := len(weight) - done:
            weighted[..., :shared] += total[..., done:]
            summed[:shared] += weight[done:]
        total, weight, position = weighted, summed, start
    if len(weight):
        yield total / weight
