"""Cheap tests for where there may be speech, made before any network runs."""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.spectrum import HOP, Wave, stft

SILENCE = 1e-5  # peak amplitude: below one step of 16-bit audio
CELL = 12  # frames (0.2 s), and also bins (375 Hz), over which power is pooled


def spans_of(mask: NDArray[np.bool]) -> NDArray[np.intp]:
    """A row for each run of true values: its first index, and the one after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def is_still(wave: Wave) -> bool:
    """Whether this is silence, or a hiss or hum so steady that no syllable rises 3 dB above it in any band."""
    if np.abs(wave).max(initial=0) < SILENCE:
        return True
    power = np.abs(stft(wave)[1:-1, 4:]) ** 2  # rumble below 125 Hz wanders too much to count
    if (cells := len(power) // CELL) < 4:
        return False
    pooled = power[np.linspace(0, len(power) - CELL, cells + 1).astype(int)[:, None] + np.arange(CELL)].sum(1)
    pooled = pooled.reshape(cells + 1, -1, CELL).sum(2)
    return bool((pooled.max(0) <= 2 * np.median(pooled, 0) + 1e-6 * pooled.max()).all())


def without_pauses(wave: Wave) -> Wave:
    """What is left when everything more than 0.1 s away from sound within 35 dB of the loud parts is cut out."""
    hops = wave.reshape(-1, HOP)
    power = (hops**2).mean(1)
    if not len(heard := power[power > SILENCE**2]):
        return wave[:0]
    loud = power > np.quantile(heard, 0.95) * 10**-3.5
    kept: Wave = hops[np.convolve(loud, np.ones(13))[6:-6] > 0].ravel()
    return kept
