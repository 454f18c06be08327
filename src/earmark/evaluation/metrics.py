"""Scores of an estimate against the true voice."""

import numpy as np

from earmark.audio.spectrum import Wave, level

FLOOR = -30.0  # dB: a silent estimate is a miss of bounded size


def si_sdr(estimate: Wave, truth: Wave) -> float:
    """Scale-invariant signal-to-distortion ratio, in dB."""
    ours, true = (wave.astype(np.float64) - wave.mean() for wave in (estimate, truth))
    right = true * (ours @ true) / (true @ true + 1e-30)
    wrong = ours - right
    return max(float(10 * np.log10((right @ right) / (wrong @ wrong + 1e-30) + 1e-30)), FLOOR)


def si_sdri(estimate: Wave, mixture: Wave, truth: Wave) -> float:
    """The improvement in SI-SDR over the mixture's."""
    return si_sdr(estimate, truth) - si_sdr(mixture, truth)


def suppression(estimate: Wave, mixture: Wave) -> float:
    """How much quieter the estimate is, in dB. Past 60 nothing is heard, so no more is counted."""
    return min(20 * float(np.log10(level(mixture) / level(estimate)).item()), 60)
