"""Sound decoded once into one file on disk, so that a corpus of any size is read at random."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.audio.spectrum import Wave
from earmark.evaluation.corpora import Cut, read_speech
from earmark.files import replacing

FULL_SCALE = 32_767


class Store:
    """A list of takes. Each is several cuts joined, and is read as an endless loop."""

    def __init__(self, takes: Sequence[Sequence[Cut]], cache: Path) -> None:
        stamps = [[(str(c.path.resolve()), c.path.stat().st_size, c.start, c.end) for c in take] for take in takes]
        self.path = cache / f"{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}.pcm"
        index = self.path.with_suffix(".json")
        if not index.exists():
            cache.mkdir(parents=True, exist_ok=True)
            lengths = self._decode(takes)
            with replacing(index) as file:
                file.write(json.dumps(lengths).encode())
        self.lengths = np.array(json.loads(index.read_text()), np.int64)
        self.starts = self.lengths.cumsum() - self.lengths

    def _decode(self, takes: Iterable[Sequence[Cut]]) -> list[int]:
        read = lru_cache(8)(read_speech)

        def quantised(cut: Cut) -> NDArray[np.int16]:
            return np.asarray((read(cut.path)[cut.start : cut.end].clip(-1, 1) * FULL_SCALE).round(), np.int16)

        def joined(take: Sequence[Cut]) -> NDArray[np.int16]:
            return np.concatenate([quantised(cut) for cut in take])

        with replacing(self.path) as file, ThreadPoolExecutor() as pool:
            return [file.write(pcm.data) // 2 for some in batched(takes, 16) for pcm in pool.map(joined, some)]

    @cached_property
    def _samples(self) -> NDArray[np.int16]:
        return np.memmap(self.path, np.int16, "r")

    def __getstate__(self) -> Mapping[str, object]:
        """A worker process maps the file again instead of receiving a copy."""
        return {name: value for name, value in vars(self).items() if name != "_samples"}

    def read(self, take: int, offset: int, count: int) -> Wave:
        loop = self._samples[self.starts[take] : self.starts[take] + self.lengths[take]]
        offset %= len(loop)
        pcm = loop[offset : offset + count]
        if missing := count - len(pcm):
            pcm = np.concatenate([pcm, np.resize(loop[:missing], missing)])
        return np.asarray(pcm / np.float32(FULL_SCALE), np.float32)
