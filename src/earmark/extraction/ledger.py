"""Every window's outcome, kept until the whole recording has been heard. The sound waits on disk."""

import os
from collections.abc import Iterator
from threading import Lock
from typing import IO, NamedTuple

import numpy as np

from earmark.audio.spectrum import Wave, level
from earmark.extraction.backbone import Vector
from earmark.extraction.loop import Step


class Record(NamedTuple):
    start: int
    speaking: Vector  # for each hop, the probability that the target speaks
    clutter: Vector  # and that there is a second voice or loud noise
    speaker: Vector | None  # the estimate's embedding, unless it holds no speech


class Ledger:
    """A later step for the same window replaces the earlier one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._seeking = file, Lock()
        self._records: dict[int, Record] = {}
        self._places: dict[int, tuple[int, int, float]] = {}  # offset and size in bytes, and level

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records.values())

    def add(self, step: Step) -> None:
        start, (wave, speaking, overlap, noise), entry, _ = step
        self._records[start] = Record(
            start, speaking, np.maximum(overlap, noise), entry.embeddings.speaker if entry else None
        )
        scale = level(wave).item()
        offset = self._file.seek(0, os.SEEK_END)
        self._places[start] = offset, self._file.write((wave / scale).astype(np.float16).data), scale

    def estimate(self, start: int) -> Wave:
        offset, size, scale = self._places[start]
        with self._seeking:
            self._file.seek(offset)
            stored = self._file.read(size)
        return np.frombuffer(stored, np.float16).astype(np.float32) * np.float32(scale)
