"""What happens to a voice between the mouth and the file: pace, room, microphone, line and noise."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from earmark.audio.spectrum import RATE, Spectrum, Wave, gain, unit
from earmark.backbones.bandnet.shape import WINDOW
from earmark.training.store import Store

SIZE = 73_728  # FFT length: a window, and before it the sound whose echo falls into it
HERTZ = fft.rfftfreq(SIZE, 1 / RATE).astype(np.float32)
KNOTS = np.minimum(np.log1p(HERTZ / 200) * 1.88, 7)  # each bin's place among a microphone's eight random gains


@dataclass
class Acoustics:
    """Draws random conditions. With no recorded rooms or noises it makes up simple ones."""

    rooms: Store | None
    noises: Store | None
    rng: np.random.Generator

    def room(self) -> Spectrum:
        if self.rooms is None:
            decay = np.exp(-6.9 * np.arange(RATE // 2) / (RATE * self.rng.uniform(0.15, 0.6)))
            echo = self.rng.standard_normal(len(decay)) * decay
            response = np.r_[1, echo / np.linalg.norm(echo) * gain(self.rng.uniform(-12, 3))].astype(np.float32)
        else:
            take = int(self.rng.integers(len(self.rooms.lengths)))
            response = self.rooms.read(take, 0, min(self.rooms.lengths[take], RATE))
        spectrum: Spectrum = fft.rfft(response, SIZE)
        return spectrum

    def microphone(self) -> Wave:
        return np.exp(np.interp(KNOTS, range(8), self.rng.uniform(-0.8, 0.8, 8)).astype(np.float32))

    def channel(self, *, in_room: bool) -> Spectrum | Wave | float:
        return (self.microphone() if self.rng.random() < 0.6 else 1.0) * (self.room() if in_room else 1.0)

    def line(self, chance: float) -> Wave | float:
        """Now and then, a telephone's bandwidth."""
        if self.rng.random() >= chance:
            return 1.0
        return (0.5 + 0.5 * np.tanh((self.rng.uniform(3400, 4100) - HERTZ) / 80)).astype(np.float32)

    def noise(self, line: Wave | float = 1.0, size: int = SIZE) -> Wave:
        wave = self.rng.standard_normal(size, np.float32)
        if self.noises is None:
            return through(wave, line * (HERTZ + 30) ** -self.rng.uniform(0, 1), size)
        take = int(self.rng.choice(len(self.noises.lengths), p=(w := self.noises.lengths**0.5) / w.sum()))
        recorded = unit(self.noises.read(take, int(self.rng.integers(self.noises.lengths[take])), size))
        return through(recorded + wave * gain(self.rng.uniform(-55, -10)), line, size)


def source_length(pace: float, size: int = SIZE) -> int:
    """How many samples `through` needs in order to play them at `pace`."""
    return int(fft.next_fast_len(round(size * pace)))


def through(wave: Wave, response: Spectrum | Wave | float, size: int = SIZE) -> Wave:
    """At most a window, at unit level: `wave` squeezed to `size`, which changes its pace, then filtered.

    `size` divides SIZE.
    """
    if len(wave) != size or not isinstance(response, float):
        spectrum = np.zeros(size // 2 + 1, np.complex64)
        spectrum[: len(wave) // 2 + 1] = fft.rfft(wave)[: len(spectrum)]
        wave = fft.irfft(spectrum * (response if isinstance(response, float) else response[:: SIZE // size]))
    return unit(wave[-WINDOW:])
