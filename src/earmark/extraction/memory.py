"""EvoTSE's evolving enrollment (arXiv 2604.06810). It knows nothing of files or networks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from earmark.extraction.backbone import Embeddings, Enrollment, Entry, Vector
from earmark.extraction.settings import Settings


def _stacked(entries: tuple[Entry, ...]) -> tuple[Vector, Vector]:
    return np.stack([e.embeddings.speaker for e in entries]), np.stack([e.embeddings.emotion for e in entries])


@dataclass(frozen=True)
class Memory:
    """Never changed in place, so a window in flight keeps the memory that it began with."""

    samples: tuple[Entry, ...]
    settings: Settings
    entries: tuple[Entry, ...] = ()

    def recall(self, mixture: Embeddings) -> Enrollment:
        """Eq. 4 to 6: the user's sample, then the k entries nearest by speaker and the k nearest by emotion."""
        if not self.entries:
            return Enrollment(self.samples, ())
        speakers, emotions = _stacked(self.entries)
        by_speaker = np.argsort(-speakers @ mixture.speaker)[: self.settings.k]
        by_emotion = np.argsort(-emotions @ mixture.emotion)[: self.settings.k]
        return Enrollment(self.samples, tuple(self.entries[i] for i in np.union1d(by_speaker, by_emotion)))

    def likeness(self, speaker: Vector) -> float:
        """Eq. 8: the highest cosine to anything known, which lets the memory bridge from one mood to the next."""
        return float((_stacked(self.samples + self.entries)[0] @ speaker).max())

    def offer(self, estimate: Entry) -> Self:
        """Eq. 9: the gate."""
        return self.admit(estimate) if self.likeness(estimate.embeddings.speaker) > self.settings.tau else self

    def admit(self, estimate: Entry) -> Self:
        if not self.settings.capacity:
            return self
        kept = list(self.entries)
        if len(kept) >= self.settings.capacity:
            del kept[self._most_redundant()]
        return replace(self, entries=(*kept, estimate))

    def _most_redundant(self) -> int:
        """Eq. 10. Each entry's likeness to itself is in its sum too, but is the same for all."""
        speakers, emotions = _stacked(self.entries)
        return int(np.argmax(speakers @ speakers.sum(0) + self.settings.alpha * emotions @ emotions.sum(0)))
