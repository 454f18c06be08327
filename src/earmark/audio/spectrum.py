"""The short-time Fourier transform, for NumPy arrays and PyTorch tensors alike.

Frames last 32 ms and overlap by half at every sample rate, so a bin always means the same frequency.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Wave = NDArray[np.float32]
type Spectrum = NDArray[np.complex64]
type Array = Any  # of whichever library `xp` names

RATE = 16_000  # Hz: what every network hears
HOP = 256  # samples at RATE between frames, and also the number of bins


def hop_at(rate: int) -> int:
    """Samples between frames at `rate`. A multiple of 8 keeps the FFT fast, and is 0.2% short at 44.1 kHz."""
    return 8 * round(rate * HOP / RATE / 8)


def _taper(hop: int, like: Array, xp: ModuleType) -> Array:
    """The root of a Hann window: applied on the way in and on the way out, its overlaps sum to one."""
    return xp.sin(xp.arange(2 * hop, dtype=xp.float32, device=like.device) * (np.pi / (2 * hop)))


def stft(wave: Array, hop: int = HOP, xp: ModuleType = np) -> Array:
    """(..., n * hop) samples to (..., n + 1, hop) complex bins, without the Nyquist bin."""
    hops = wave.reshape(*wave.shape[:-1], -1, hop)
    edge = xp.zeros_like(hops[..., :1, :])
    hops = xp.concatenate([edge, hops, edge], -2)
    frames = xp.concatenate([hops[..., :-1, :], hops[..., 1:, :]], -1)
    return xp.fft.rfft(frames * _taper(hop, wave, xp), norm="ortho")[..., :-1]


def istft(spectrum: Array, xp: ModuleType = np) -> Array:
    """The inverse of `stft`."""
    hop = spectrum.shape[-1]
    frames = xp.fft.irfft(spectrum, 2 * hop, norm="ortho") * _taper(hop, spectrum, xp)
    return (frames[..., :-1, hop:] + frames[..., 1:, :hop]).reshape(*spectrum.shape[:-2], -1)


def level(wave: Array) -> Array:
    """The root mean square along the last axis, never quite zero."""
    return (wave * wave).mean(-1, keepdims=True) ** 0.5 + 1e-12


def centred(wave: Wave) -> Wave:
    """Without the constant offset that a cheap converter adds."""
    moved: Wave = wave - wave.mean(-1, keepdims=True)
    return moved


def unit(wave: Wave) -> Wave:
    scaled: Wave = wave / level(wave)
    return scaled


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def padded(wave: Wave, multiple: int) -> Wave:
    """With silence added, so that the last axis is a whole multiple long."""
    missing = -wave.shape[-1] % multiple
    return np.pad(wave, [(0, 0)] * (wave.ndim - 1) + [(0, missing)]) if missing else wave
