"""The people that training can draw on, and who is likely to be confused with whom."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.audio.spectrum import RATE
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import EMOTIONS, Cut, Utterance
from earmark.training.store import Store

SHORTEST_TAKE = 9 * RATE  # room for a mixture's window and an enrollment's that share no words


class Voices:
    """A take is all of one person's speech in one emotion."""

    def __init__(self, utterances: Iterable[Utterance], cache: Path) -> None:
        takes: dict[tuple[str, str, str, str], list[Cut]] = defaultdict(list)
        for u in utterances:
            takes[u.corpus, u.speaker, u.sex, u.emotion].append(u.cut)
        self.store = Store(list(takes.values()), cache)
        corpus, speaker, sex, emotion = (np.array(column) for column in zip(*takes, strict=True))
        self.corpus, self.sex = (np.unique(labels, return_inverse=True)[1] for labels in (corpus, sex))
        self.person = np.unique(np.strings.add(corpus, speaker), return_inverse=True)[1]
        self.emotion = [EMOTIONS.index(name) if name in EMOTIONS else -1 for name in emotion]
        # A few talkative people must not dominate, and changed voices are rare but are what we are here for.
        self.weights = np.minimum(self.store.lengths, 600 * RATE) * np.where(np.array(self.emotion) > 0, 1.6, 1)
        self.weights[self.store.lengths < SHORTEST_TAKE] = 0
        if len(set(self.person[self.weights > 0])) < 2:
            raise EarmarkError(f"training needs two or more speakers with {SHORTEST_TAKE // RATE} s of speech each")

    def draw(self, rng: np.random.Generator, among: NDArray[np.bool] | bool = True) -> int:
        reach = (self.weights * among).cumsum()
        return int(np.searchsorted(reach, rng.random() * reach[-1], "right"))

    def own(self, rng: np.random.Generator, take: int) -> int:
        """Any take of the same person."""
        return self.draw(rng, self.person == self.person[take])

    def rival(self, rng: np.random.Generator, taken: list[int]) -> int | None:
        """Someone new: anyone, or from the first take's corpus, or of its sex as well, with equal odds."""
        others = ~np.isin(self.person, self.person[taken]) & (self.weights > 0)
        for labels in (self.corpus, self.sex)[: rng.integers(3)]:
            if (alike := others & (labels == labels[taken[0]])).any():
                others = alike
        return self.draw(rng, others) if others.any() else None
