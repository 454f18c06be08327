"""Backbones whose answers are known, for testing the loop around them."""

import numpy as np

from earmark.audio.spectrum import HOP
from earmark.extraction.backbone import Embeddings, Entry, Estimate


def unit(*values):
    return np.array(values, np.float32) / np.linalg.norm(values).astype(np.float32)


def entry(speaker, emotion=(1, 0), wave=None):
    wave = np.ones(HOP, np.float32) if wave is None else wave
    return Entry(wave, Embeddings(unit(*speaker), unit(*emotion)), unit(*speaker)[None], None)


class Halving:
    """Everyone is the target, always speaks, and makes half of the sound."""

    window = 250 * HOP

    def __init__(self):
        self.encoded, self.separated, self.enrollment = 0, 0, None

    def voice_of(self, wave):
        return (1, 0, 0)

    def encode(self, wave):
        self.encoded += 1
        return entry(self.voice_of(wave), wave=wave)

    def separate(self, mixture, recall):
        self.separated += 1
        heard = entry(self.voice_of(mixture))
        self.enrollment = recall(heard.embeddings)
        always = np.ones(len(mixture) // HOP, np.float32)
        return Estimate(mixture / 2, always, 0 * always, 0 * always, heard.track)
