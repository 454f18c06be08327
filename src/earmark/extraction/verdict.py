"""From every window's outcome to one decision for each moment of the recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.audio.spectrum import HOP, RATE
from earmark.audio.windows import Window, join
from earmark.extraction.backbone import Vector
from earmark.extraction.ledger import Record
from earmark.extraction.turns import Turn

type Mask = NDArray[np.bool]

SURE = 0.5  # the probability of speech that opens a turn
POSSIBLE = 0.15  # and that keeps it open
PAUSE = 0.5  # seconds: a shorter gap is part of the turn
MARGIN = 0.1  # seconds kept on each side of a turn, for soft consonants and the room's echo
FADE = 0.05  # seconds


@dataclass(frozen=True)
class Verdict:
    """For each hop of the recording."""

    gain: Vector  # 1 during the target's turns, 0 away from them
    alone: Vector  # 1 where there is nothing to take away, so that the recording passes untouched
    spans: NDArray[np.intp]  # the first hop of each turn, and the one after its last

    def turns(self, hop_seconds: float, seconds: float) -> list[Turn]:
        return [Turn(round(a, 3), min(round(b, 3), seconds)) for a, b in (self.spans * hop_seconds).tolist()]


def _hops(seconds: float) -> int:
    return round(seconds * RATE / HOP)


def _mean(values: Vector | Mask, reach: float) -> Vector:
    """The mean over `reach` seconds on each side."""
    side = _hops(reach)
    sums = np.convolve(np.pad(values.astype(np.float32), side, "edge"), np.ones(2 * side + 1, np.float32), "valid")
    return (sums / (2 * side + 1)).astype(np.float32)


def _spans(mask: Mask) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _in_turn(speaking: Vector) -> Mask:
    inside = np.zeros(len(speaking), np.bool)
    for start, end in _spans(speaking > POSSIBLE):
        inside[start:end] = speaking[start:end].max() > SURE
    for start, end in _spans(~inside):
        inside[start:end] = start > 0 and end < len(inside) and end - start < _hops(PAUSE)
    return inside


def judge(records: Sequence[Record], is_target: Callable[[Vector], Mask]) -> Verdict:
    heard = {record.start: record.speaker for record in records if record.speaker is not None}
    own = dict(zip(heard, is_target(np.stack(list(heard.values()))), strict=True)) if heard else {}
    found = any(own.values())
    windows = (Window(r.start // HOP, np.stack([r.speaking * own.get(r.start, found), r.clutter])) for r in records)
    speaking, clutter = np.concatenate(list(join(windows)), 1)
    inside = _in_turn(_mean(speaking, FADE))
    gain = _mean(_mean(inside, MARGIN + FADE) > 0, FADE)
    alone = np.clip((0.5 - _mean(clutter, 0.15)) / 0.3, 0, 1) * np.clip((_mean(speaking, 0.3) - 0.2) / 0.2, 0, 1)
    return Verdict(gain, alone, _spans(inside))
