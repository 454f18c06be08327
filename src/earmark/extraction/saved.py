"""A memory as a file. It holds sound rather than encodings, so that any later model can open it."""

from pathlib import Path

import numpy as np

from earmark.audio.spectrum import HOP, RATE, Wave, unit
from earmark.errors import EarmarkError
from earmark.extraction.memory import Memory
from earmark.extraction.settings import MOST_ENTRIES
from earmark.stored import pack, unpack


def pack_memory(memory: Memory) -> bytes:
    groups = {"sample": memory.samples, "entry": memory.entries}
    waves = {
        f"{group}.{i:04}": unit(entry.wave).astype(np.float16)
        for group, entries in groups.items()
        for i, entry in enumerate(entries)
    }
    return pack("memory", waves, {"rate": str(RATE)})


def read_memory(path: Path) -> tuple[list[Wave], list[Wave]]:
    """The user's samples and the learned entries, oldest first."""
    tensors, _ = unpack("memory", path)
    samples, entries = (
        [tensors[name].astype(np.float32) for name in sorted(tensors) if name.startswith(f"{group}.")]
        for group in ("sample", "entry")
    )
    sound = all(wave.ndim == 1 and len(wave) >= HOP and len(wave) % HOP == 0 for wave in samples + entries)
    if not (samples and sound and len(entries) <= MOST_ENTRIES):
        raise EarmarkError(f"{path} is damaged: it does not hold a voice")
    return samples, entries
