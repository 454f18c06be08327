"""The extraction loop: each window is separated with the memory, and its estimate is offered back."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.audio.activity import is_still
from earmark.audio.spectrum import HOP, RATE
from earmark.audio.windows import Window
from earmark.extraction.backbone import Backbone, Entry, Estimate, Vector, direction
from earmark.extraction.census import Census
from earmark.extraction.memory import Memory

IN_FLIGHT = 2  # windows. It is fixed, so that the result does not depend on the number of cores.
OPENING = 20  # the most windows that are done again because they came before the memory
KEPT = 0.33  # the census's belief below which an estimate is a stranger's
TRUSTED = 0.45  # and above which it may be offered to the memory
SHORTEST_HEARD = 0.25  # seconds of speech that are worth an embedding
SHORTEST_LEARNED = 1.0  # and worth a place in the memory


class Step(NamedTuple):
    """What came of one window."""

    start: int
    estimate: Estimate
    entry: Entry | None  # the estimate, encoded, unless it holds no speech
    memory: Memory  # as the window found it


def _seconds(mask: np.ndarray) -> float:
    return float(mask.sum()) * HOP / RATE


class Follower:
    """Follows one person through one recording."""

    def __init__(self, backbone: Backbone, memory: Memory, *, evolve: bool = True) -> None:
        self.backbone, self.memory, self._evolve = backbone, memory, evolve
        known = [group for group in (memory.samples, memory.entries) if group]
        self._census = Census([direction([entry.embeddings.speaker for entry in group]) for group in known])
        self._learned_at: dict[Entry, int] = {}
        self._opening: deque[Window] = deque(maxlen=OPENING)

    def _separate(self, window: Window, memory: Memory) -> Step:
        if is_still(window.samples):
            nothing = np.zeros(len(window.samples) // HOP, np.float32)
            return Step(window.start, Estimate(np.zeros_like(window.samples), nothing, nothing, nothing), None, memory)
        estimate = self.backbone.separate(window.samples, memory.recall)
        speaks = _seconds(estimate.speaking > 0.5) >= min(SHORTEST_HEARD, len(window.samples) / RATE / 4)
        return Step(window.start, estimate, self.backbone.encode(estimate.wave) if speaks else None, memory)

    def _learn(self, step: Step) -> Step:
        if step.entry is None:
            return step
        speaking = step.estimate.speaking > 0.5
        clear = speaking & (step.estimate.overlap < 0.5) & (step.estimate.noise < 0.5)
        self._census.add(step.entry.embeddings.speaker, _seconds(speaking), _seconds(clear))
        if self._evolve:
            self._drop_strangers()
            if (
                _seconds(speaking) >= SHORTEST_LEARNED
                and self._census.belief(step.entry.embeddings.speaker[None]) > TRUSTED
            ):
                self._learned_at[step.entry] = step.start
                self.memory = self.memory.offer(step.entry)
        return step

    def _drop_strangers(self) -> None:
        """A voice that passed for the target may be shown up later, by saying more or by the target speaking."""
        if learned := [entry for entry in self.memory.entries if entry in self._learned_at]:
            own = self.is_target(np.stack([entry.embeddings.speaker for entry in learned]))
            strangers = {entry for entry, kept in zip(learned, own, strict=True) if not kept}
            self.memory = replace(self.memory, entries=tuple(e for e in self.memory.entries if e not in strangers))
        self._learned_at = {entry: self._learned_at[entry] for entry in learned}

    def follow(self, windows: Iterable[Window]) -> Iterator[Step]:
        """A step for each window, in order."""
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            flying: deque[Future[Step]] = deque()
            for window in windows:
                landed = [self._learn(flying.popleft().result())] if len(flying) == IN_FLIGHT else []
                flying.append(pool.submit(self._separate, window, self.memory))
                if self._evolve and len(self.memory.entries) < self.memory.settings.k:
                    self._opening.append(window)
                yield from landed
            for future in flying:
                yield self._learn(future.result())

    def revisit(self) -> Iterator[Step]:
        """Second steps for the windows that came while the memory was all but empty."""

        def again(window: Window) -> Step | None:
            # An estimate of the same sound would only confirm its own mistakes.
            apart = [
                e
                for e in self.memory.entries
                if abs(self._learned_at.get(e, np.inf) - window.start) >= self.backbone.window / 2
            ]
            return self._separate(window, replace(self.memory, entries=tuple(apart))) if apart else None

        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            yield from filter(None, pool.map(again, self._opening))

    def is_target(self, speakers: Vector) -> np.ndarray:
        """For each row of speaker embeddings, by all that has been heard so far."""
        return self._census.belief(speakers) > KEPT
