"""Fresh training scenes. Each is one window of a mixture, and two people to be pulled out of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from earmark.audio.spectrum import HOP, Array, Spectrum, Wave, gain, level, unit
from earmark.backbones.bandnet.shape import WINDOW
from earmark.training.acoustics import SIZE, Acoustics, source_length, through
from earmark.training.voices import Voices

PACES = (1.0, 0.9375, 1.0625, 0.875, 1.125)  # each turns one person into another voice
GLIMPSE = SIZE // 3  # samples: 1.5 s
TIME = np.arange(WINDOW, dtype=np.float32)


class Clip(NamedTuple):
    """Speech of one person that is not in the mixture."""

    wave: Array  # silent past `length`
    length: Array
    voice: Array  # the class that the speaker encoder learns
    emotion: Array  # an index of EMOTIONS, or -1


class Scene(NamedTuple):
    mixture: Array
    targets: Array  # one row for each enrolled person, silent if they are absent
    clutter: Array  # see `clutter_of`
    samples: tuple[Clip, ...]
    memories: tuple[Clip, ...]  # imitations of earlier estimates, with their leaks and mistakes
    remembers: Array  # whether each person's memory is to be used
    glimpses: tuple[Clip, ...]  # of other people: telling voices apart takes many more of them than scenes hold


class Session(NamedTuple):
    """One person, in changing moods and against changing rivals. Each array has a row for each mixture."""

    sample: Clip
    mixtures: Array
    targets: Array
    clutter: Array


@dataclass(frozen=True)
class Talker:
    take: int
    offset: int
    pace: int  # an index of PACES
    channel: Spectrum | Wave | float


def clutter_of(mixture: Wave, parts: Wave) -> Wave:
    """For each frame: whether two people speak within a quarter of a second, and whether noise is within 15 dB."""
    sources = np.concatenate([parts, [mixture - parts.sum(0)]])
    power = np.pad((sources.reshape(len(sources), -1, HOP) ** 2).mean(2), ((0, 0), (0, 1)))
    talking = maximum_filter1d(power[:-1], 17, axis=1) > 0.02
    return np.stack([talking.sum(0) > 1, uniform_filter1d(power[-1], 17) > 0.03], 1).astype(np.float32)


@dataclass
class Mixer:
    """`wild` scales every hardship: 0 gives two clean, fully overlapped voices, and 1 all that real life does."""

    voices: Voices
    acoustics: Acoustics
    wild: float

    @property
    def rng(self) -> np.random.Generator:
        return self.acoustics.rng

    def sometimes(self, chance: float) -> bool:
        return self.rng.random() < chance * self.wild

    def talker(self, take: int, *, in_room: bool = False, line: Wave | float = 1.0) -> Talker:
        offset = int(self.rng.integers(self.voices.store.lengths[take]))
        pace = max(int(self.rng.integers(-1, len(PACES))), 0) if self.sometimes(1) else 0
        return Talker(take, offset, pace, (self.acoustics.channel(in_room=in_room) if self.wild else 1.0) * line)

    def speak(self, talker: Talker, drift: float = 0, size: int = SIZE) -> Wave:
        count = source_length(PACES[talker.pace] * (1 + drift), size)
        return through(self.voices.store.read(talker.take, talker.offset, count), talker.channel, size)

    def turn(self) -> Wave:
        """The envelope of someone who starts late or stops early."""
        edge, side = self.rng.uniform(0.15, 0.85) * WINDOW, int(self.rng.choice((-1, 1)))
        return np.clip(side * (TIME - edge) / 400, 0, 1)

    def later(self, talker: Talker, new_take: float, new_channel: float) -> Talker:
        """The same person saying something else, with these chances of another mood and another microphone."""
        take = self.voices.own(self.rng, talker.take) if self.rng.random() < new_take else talker.take
        spare = max(self.voices.store.lengths[take] - 2 * (reach := int(WINDOW * PACES[talker.pace])), 0)
        talker = replace(talker, take=take, offset=talker.offset + reach + int(self.rng.random() * spare))
        if self.sometimes(new_channel):
            channel = self.acoustics.channel(in_room=self.rng.random() < 0.2) * self.acoustics.line(0.06)
            talker = replace(talker, channel=channel)
        return talker

    def clip(self, talker: Talker, size: int = SIZE) -> Clip:
        wave = self.speak(talker, self.wild * self.rng.uniform(-0.015, 0.015), size)
        voice = self.voices.person[talker.take] * len(PACES) + talker.pace
        return Clip(wave, len(wave), voice, self.voices.emotion[talker.take])

    def sample(self, talker: Talker) -> Clip:
        """What a user might give: short, noisy, or recorded on another day."""
        clip = self.clip(self.later(talker, new_take=1, new_channel=0.65))
        wave = (
            clip.wave + self.acoustics.noise() * gain(self.rng.uniform(-35, -10)) if self.sometimes(0.3) else clip.wave
        )
        length = int(min(self.rng.uniform(1 - 0.65 * self.wild, 1.6), 1) * WINDOW) // HOP * HOP
        return clip._replace(wave=np.pad(unit(wave[:length]), (0, WINDOW - length)), length=length)

    def glimpse(self) -> Clip:
        talker = self.talker(self.voices.draw(self.rng), in_room=self.sometimes(0.25), line=self.acoustics.line(0.04))
        clip = self.clip(talker, GLIMPSE)
        if self.sometimes(0.3):
            noise = self.acoustics.noise(size=GLIMPSE) * gain(self.rng.uniform(-30, -8))
            return clip._replace(wave=unit(clip.wave + noise))
        return clip

    def memories(self, pair: list[Talker]) -> tuple[Clip, ...]:
        clean = [self.clip(self.later(talker, new_take=0.3, new_channel=0.1)) for talker in pair]

        def remembered(own: Clip, other: Clip) -> Clip:
            if self.sometimes(0.04):
                own, other = other, own
            wave = own.wave + other.wave * gain(self.rng.uniform(-30, -6)) if self.sometimes(0.5) else own.wave
            return own._replace(wave=unit(wave * self.turn() if self.sometimes(0.25) else wave))

        return remembered(*clean), remembered(*clean[::-1])

    def mix(self, talkers: list[Talker], there: list[bool], line: Wave | float) -> tuple[Wave, Wave]:
        """The mixture at unit level, and each talker's part of it."""
        spread, taking_turns = 8 if self.sometimes(0.25) else 2.5, self.sometimes(0.3)
        parts = np.zeros((len(talkers), WINDOW), np.float32)
        for i in np.flatnonzero(there):
            parts[i] = self.speak(talkers[i]) * gain(self.rng.uniform(-spread, spread))
            if taking_turns and self.rng.random() < 0.75:
                parts[i] *= self.turn()
        mixture = parts.sum(0)
        if self.sometimes(0.45) or not any(there):
            mixture += self.acoustics.noise(line) * gain(self.rng.uniform(-32, -4))
        return unit(mixture), parts / level(mixture)

    def scene(self, glimpse_count: int) -> Scene:
        # Silence is the easy way out, so absent targets come only once the network can follow a voice.
        missing = self.sometimes(0.18 * max(2 * self.wild - 1, 0))
        takes = [self.voices.draw(self.rng)]
        for _ in range(2 if self.sometimes(0.12 + 0.35 * missing) else 1):
            if (rival := self.voices.rival(self.rng, takes)) is not None:
                takes.append(rival)
        in_room, line = self.sometimes(0.25), self.acoustics.line(0.1 * self.wild)
        talkers = [self.talker(take, in_room=in_room, line=line) for take in takes]
        there = [not (missing and self.rng.random() < 0.2), not missing, True][: len(talkers)]
        mixture, parts = self.mix(talkers, there, line)
        samples = tuple(self.sample(talker) for talker in talkers[:2])
        glimpses = tuple(self.glimpse() for _ in range(glimpse_count))
        memories, remembers = self.memories(talkers[:2]), self.rng.random(2) < 0.6 * bool(self.wild)
        return Scene(mixture, parts[:2], clutter_of(mixture, parts), samples, memories, remembers, glimpses)

    def session(self, count: int) -> Session:
        in_room, line, rows = self.sometimes(0.25), self.acoustics.line(0.1 * self.wild), []
        target = self.talker(self.voices.draw(self.rng), in_room=in_room, line=line)
        sample = self.sample(target)
        for _ in range(count):
            target = self.later(target, new_take=0.3, new_channel=0.05)
            rival = self.voices.rival(self.rng, [target.take])
            assert rival is not None  # there are at least two people
            talkers = [target, self.talker(rival, in_room=in_room, line=line)]
            mixture, parts = self.mix(talkers, [not self.sometimes(0.1), not self.sometimes(0.1)], line)
            rows.append((mixture, parts[0], clutter_of(mixture, parts)))
        return Session(sample, *map(np.stack, zip(*rows, strict=True)))
