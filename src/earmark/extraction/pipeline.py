"""The two passes over a recording: follow the person through it, then write out what was decided."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.narrowing import narrow, widen
from earmark.audio.reading import Recording
from earmark.audio.spectrum import HOP, Wave, centred, hop_at
from earmark.audio.windows import Window, cut, join
from earmark.errors import EarmarkError
from earmark.extraction.ledger import Ledger
from earmark.extraction.loop import IN_FLIGHT, SHARED, Follower
from earmark.extraction.turns import Turn, turns_of
from earmark.extraction.verdict import Verdict, judge
from earmark.progress import Progress

LONGEST = 48 * 3600  # seconds
FULL_SCALE = 1 - 2**-15


def _in_range(voice: Wave, mixture: Wave) -> Wave:
    """Neither the voice nor the rest may pass full scale unless the recording does."""
    ceiling = max(FULL_SCALE, float(np.abs(mixture).max()))
    if np.abs(voice).max() + np.abs(mixture).max() <= ceiling:
        return voice
    return np.clip(voice, np.maximum(mixture, 0) - ceiling, np.minimum(mixture, 0) + ceiling)


def _for_each_sample(values: Wave, hop: int) -> Wave:
    ramp = np.linspace(0, 1, hop, endpoint=False, dtype=np.float32)
    lines: Wave = values[:, None] + np.diff(values, append=values[-1:])[:, None] * ramp
    return lines.ravel()


def voice_in(samples: Wave, estimate: Wave, gain: Wave, alone: Wave) -> Wave:
    """The estimate at the rate and channels of `samples`, as the verdict on each of their hops has it."""
    sound, hop = centred(samples), samples.shape[1] // len(gain)
    voice = widen(estimate, sound, hop)
    gain, alone = _for_each_sample(gain, hop), _for_each_sample(alone, hop)
    return _in_range(gain * (voice + alone * (sound - voice)), samples)


def voice_of(window: Window, ledger: Ledger, verdict: Verdict, hop: int) -> Wave:
    """One person's part of a window of the recording."""
    first, count = window.start // hop, window.samples.shape[1] // hop
    gain, alone = verdict.gain[first : first + count], verdict.alone[first : first + count]
    if not gain.any():
        return np.zeros_like(window.samples)
    return voice_in(window.samples, ledger[first * HOP].estimate.wave, gain, alone)


class Passes:
    """A recording in windows that are `window` long at 16 kHz, as often as it is asked for."""

    def __init__(self, recording: Recording, window: int, progress: Progress) -> None:
        self.recording, self.hop = recording, hop_at(recording.format.rate)
        self.length = 0  # samples, known after the first pass
        self._hops, self._progress = window // HOP, progress

    @property
    def seconds(self) -> float:
        return self.length / self.recording.format.rate

    def turns(self, spans: ArrayLike) -> list[Turn]:
        return turns_of(spans, self.hop / self.recording.format.rate, self.seconds)

    def _windows(self, stage: str, shared: float) -> Iterator[Window]:
        seconds = self.seconds or self.recording.seconds

        def counted() -> Iterator[Wave]:
            self.length = 0
            for block in self.recording.blocks():
                self.length += block.shape[1]
                if max(self.seconds, seconds or 0) > LONGEST:
                    raise EarmarkError(f"{self.recording.name} is over {LONGEST // 3600} hours long; cut it into parts")
                self._progress(stage, self.seconds, seconds)
                yield block

        return cut(counted(), self._hops * self.hop, round(self._hops * (1 - shared)) * self.hop, self.hop)

    def narrowed(self, stage: str, shared: float = SHARED) -> Iterator[Window]:
        """As networks hear it."""
        for start, sound in self._windows(stage, shared):
            yield Window(start // self.hop * HOP, narrow(centred(sound), self.hop))
        if not self.length:
            raise EarmarkError(f"{self.recording.name} holds no sound; it needs at least one sample")

    def rendered(self, parts_of: Callable[[Window], Wave]) -> Iterator[Wave]:
        """Blocks of (parts, channels, samples), joined from the parts of each window at the recording's own rate."""
        length = left = self.length
        windows = self._windows("writing", SHARED)
        changed = EarmarkError(f"{self.recording.name} changed while it was being read")
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            for block in join(pool.map(lambda window: Window(window.start, parts_of(window)), windows, buffersize=4)):
                if self.length > length:
                    raise changed
                yield block[..., :left]
                left -= block.shape[-1]
        if left > 0:
            raise changed


class Pipeline(Passes):
    """For one person."""

    def __init__(self, recording: Recording, follower: Follower, ledger: Ledger, progress: Progress) -> None:
        super().__init__(recording, follower.backbone.window, progress)
        self.follower, self.ledger = follower, ledger

    def listen(self) -> Verdict:
        for step in self.follower.follow(self.narrowed("listening")):
            self.ledger.add(step)
        for step in self.follower.revisit():
            self.ledger.add(step)
        return judge(self.ledger, self.follower.census.cast())

    def render(self, verdict: Verdict, *, with_rest: bool) -> Iterator[Wave]:
        """The parts are the voice and, if asked for, everything else."""

        def parts_of(window: Window) -> Wave:
            voice = voice_of(window, self.ledger, verdict, self.hop)
            return np.stack([voice, window.samples - voice]) if with_rest else voice[None]

        return self.rendered(parts_of)
