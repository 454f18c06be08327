"""Earmark as functions of a mixture and a voice sample, both at 16 kHz, for any scoring harness."""

import earmark
from earmark.audio.spectrum import RATE, Wave


def evolving(mixture: Wave, voice: Wave) -> Wave:
    return earmark.extract(mixture, voice, RATE).audio


def static(mixture: Wave, voice: Wave) -> Wave:
    return earmark.extract(mixture, voice, RATE, evolve=False).audio
