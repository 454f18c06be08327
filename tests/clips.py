"""Real speech for the tests (see NOTICE), and measures that share no code with the product."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

RATE = 16_000
FOLDER = Path(__file__).parent / "speech"
READER, ITALIAN, RUSSIAN, CARDS = (
    soundfile.read(FOLDER / f"{name}.flac", dtype="float32")[0] for name in ("reader", "italian", "russian", "cards")
)


def seconds(wave, start, end):
    return wave[round(start * RATE) : round(end * RATE)]


SAMPLE = seconds(READER, 18, 24)
TRUTH = seconds(READER, 0, 7)
TALK = TRUTH + seconds(RUSSIAN, 0, 7)


def at_rate(wave, rate):
    return resample_poly(wave, rate, RATE).astype(np.float32)


def decibels(wave):
    return 10 * np.log10(np.mean(np.square(wave, dtype=np.float64)) + 1e-30)


def snr(estimate, truth):
    """Unlike SI-SDR, it also counts a wrong level or a delay as an error."""
    return decibels(truth) - decibels(estimate - truth)
