"""The extraction loop on sound that is still arriving.

The window slides, and always ends at the newest sound. Each estimate is judged as if its window were the whole
recording, and a little is taken from near its end. As often as a file would give a new window, the loop learns.
"""

from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

import numpy as np

from earmark.audio.activity import is_still
from earmark.audio.narrowing import narrow
from earmark.audio.spectrum import HOP, Wave, hop_at, padded
from earmark.audio.windows import Window
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Slider, Trail
from earmark.extraction.ledger import Record
from earmark.extraction.loop import SHARED, Follower
from earmark.extraction.pipeline import voice_in
from earmark.extraction.verdict import judge

DELAYS = (0.05, 2.0)  # seconds
LEAD_IN = 24  # hops before those that are given out, which help to find how the voice reaches each channel
AHEAD = 0.2  # the least share of the delay that goes to looking ahead; the rest lets the network run less often


class Pace(NamedTuple):
    """In hops."""

    stride: int  # from one window to the next
    ahead: int  # what the network hears beyond the sound that is given out

    @classmethod
    def within(cls, delay: float, hop_seconds: float, window: int, slider: Slider | None) -> "Pace":
        if not (isinstance(delay, Real) and DELAYS[0] <= delay <= DELAYS[1]):
            raise EarmarkError(f"the delay must be from {DELAYS[0]} to {DELAYS[1]:g} seconds, not {delay!r}")
        hops = min(int(delay / hop_seconds + 1e-9), window // 2)
        stride = min(hops - max(round(AHEAD * hops), 1), slider.longest_stride if slider else hops)
        return cls(stride, hops - stride)


@dataclass
class Place:
    """All that a relay holds besides its follower. Sound is (channels, samples)."""

    heard: Wave  # the last window
    waiting: Wave  # what has come since: less than a stride
    draft: Wave  # the voice at the end of `heard`, which has not been given out
    narrowed: Wave  # `heard` as networks hear it
    hops: int = 0  # heard so far
    learned: int = 0  # hops heard when the loop last learned
    trail: Trail = field(default_factory=dict)  # the slider's, unless it has yet to start

    @classmethod
    def at_start(cls, channels: int, hops: int = 0) -> "Place":
        none = np.zeros((channels, 0), np.float32)
        return cls(none, none, none, none[0], hops, hops)


class Relay:
    def __init__(self, follower: Follower, rate: int, delay: float, place: Place) -> None:
        self.follower, self.rate, self.place, self.hop = follower, rate, place, hop_at(rate)
        self.slider: Slider | None = make() if (make := getattr(follower.backbone, "slider", None)) else None
        self._hops = follower.backbone.window // HOP
        self.pace = Pace.within(delay, self.hop / rate, self._hops, self.slider)
        self.delay = float(delay)

    def _window(self) -> Window:
        return Window(self.place.hops * HOP - len(self.place.narrowed), self.place.narrowed)

    def _hear(self, sound: Wave, stride: int) -> None:
        place = self.place
        place.heard = np.concatenate([place.heard, sound], 1)[:, -self._hops * self.hop :]
        # Narrowing reads a hop on either side, so the hop that was last is done again.
        end = place.heard[:, -(stride + 2) * self.hop :] - place.heard.mean(1, keepdims=True)
        fresh = narrow(end, self.hop)[-(stride + 1) * HOP :]
        place.narrowed = np.concatenate([place.narrowed[:-HOP], fresh])[-self._hops * HOP :]
        place.hops += stride

    def _learn(self) -> None:
        """This waits until the voice has been given out, so that it fills the idle time before the next stride."""
        place, follower = self.place, self.follower
        if (place.hops - place.learned) * HOP >= (1 - SHARED) * follower.backbone.window:
            follower.segment([self._window()])
            place.learned = place.hops

    def _record(self, stride: int) -> Record:
        place, memory, window = self.place, self.follower.memory, self._window()
        if self.slider is None or is_still(window.samples):
            place.trail = {}
            return Record.of(self.follower.glance(window))._replace(start=0)
        trail = place.trail or self.slider.blank()
        place.trail, estimate, speakers = self.slider.slide(trail, window.samples, stride, memory.recall)
        # Only the window's end is given out, and after a change of turn the whole estimate says little about that.
        return Record(0, estimate, np.vstack([speakers[-1:], speakers[1:]]))

    def _voice(self, stride: int) -> Wave:
        """At the end of the last window."""
        record, hops = self._record(stride), sum(self.pace) + LEAD_IN
        verdict = judge([record], self.follower.census.cast())
        sound, estimate = self.place.heard[:, -hops * self.hop :], record.estimate.wave[-hops * HOP :]
        return voice_in(sound, estimate, verdict.gain[-hops:], verdict.alone[-hops:])

    def _advance(self, sound: Wave) -> Wave:
        """Hear whole hops, and give out the voice up to the look-ahead."""
        self._learn()
        place, stride = self.place, sound.shape[1] // self.hop
        self._hear(sound, stride)
        fresh = self._voice(stride)[:, -place.draft.shape[1] - sound.shape[1] :]
        # Two estimates never quite agree, and a jump from one to the other would click.
        shared = min(place.draft.shape[1], self.pace.stride * self.hop)
        fresh[:, :shared] += np.linspace(1, 0, shared, dtype=np.float32) * (place.draft[:, :shared] - fresh[:, :shared])
        ready, place.draft = np.split(fresh, [-self.pace.ahead * self.hop], 1)
        return ready

    def push(self, sound: Wave) -> Wave:
        self._learn()
        sound, stride = np.concatenate([self.place.waiting, sound], 1), self.pace.stride * self.hop
        *strides, left = np.split(sound, range(stride, sound.shape[1] + 1, stride), 1)
        self.place.waiting = left.copy()
        return np.concatenate([sound[:, :0], *map(self._advance, strides)], 1)

    def flush(self) -> Wave:
        """What is pushed after this has no sound before it, but meets the same memory."""
        place = self.place
        owed = place.draft.shape[1] + place.waiting.shape[1]
        ready = [self._advance(padded(place.waiting, self.hop))] if place.waiting.size else []
        rest = np.concatenate([*ready, place.draft], 1)[:, :owed]
        self._learn()
        self.place = Place.at_start(len(place.heard), place.hops)
        return rest
