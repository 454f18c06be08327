"""The different voices that have come out of the backbone so far, and which of them are the target's.

A backbone that is asked for someone who is silent often returns whoever else speaks. One window says too
little to tell, and in a long recording some stranger's window will pass any gate by luck. So estimates are
grouped by voice, and each voice is judged on everything that it has said.
"""

from collections.abc import Sequence

import numpy as np

from earmark.extraction.backbone import Vector

# Cosines between the bundled encoder's speaker embeddings, calibrated on speakers that it did not train on.
SAME_VOICE = 0.55  # the mean cosine between two groups of estimates at which they are merged
FOUND = 0.33  # the score that the best voice must reach, given plenty of clear speech
RUNNER_UP = 0.1  # how far below the best a voice may score and still be the target in another mood

MOST_VOICES = 256


class Census:
    def __init__(self, references: Sequence[Vector]) -> None:
        """`references` are embeddings known to be the target's."""
        self._references = np.stack(references)
        self._means = np.zeros((0, self._references.shape[1]), np.float32)
        self._seconds = np.zeros(0, np.float32)
        self._clear_seconds = 0.0

    def add(self, speaker: Vector, seconds: float, clear_seconds: float) -> None:
        """Count one estimate. `clear_seconds` is the part of its speech that nothing else covered."""
        self._clear_seconds += clear_seconds + 0.2 * (seconds - clear_seconds)
        while len(self._means):
            nearest = int((cosines := self._means @ speaker).argmax())
            if cosines[nearest] < SAME_VOICE:
                break
            heard = float(self._seconds[nearest])
            speaker, seconds = (speaker * seconds + self._means[nearest] * heard) / (seconds + heard), seconds + heard
            self._forget(nearest)
        if len(self._means) == MOST_VOICES:
            self._forget(int((self._seconds * np.exp(10 * self._scores())).argmin()))
        self._means, self._seconds = np.vstack([self._means, speaker]), np.append(self._seconds, np.float32(seconds))

    def _forget(self, voice: int) -> None:
        self._means, self._seconds = np.delete(self._means, voice, 0), np.delete(self._seconds, voice)

    def _scores(self) -> Vector:
        """Each voice's mean cosine to the target. A brief voice is discounted, the more so among many chances."""
        doubt = 0.5 * max(1, np.log2(1 + self._seconds.sum() / 30))
        scores: Vector = (self._means @ self._references.T).max(1) * self._seconds / (self._seconds + doubt)
        return scores

    def _own_voices(self) -> Vector:
        """Erasing the person is worse than keeping a stranger, so little clear speech lowers the bar."""
        scores = self._scores()
        bar = FOUND * self._clear_seconds / (self._clear_seconds + 3)
        own = self._means[scores >= max(bar, float(scores.max(initial=0)) - RUNNER_UP)]
        directions: Vector = own / np.linalg.norm(own, axis=1, keepdims=True)
        return directions

    def belief(self, speakers: Vector) -> Vector:
        """For each row, the mean of its cosine to the references and to the target as heard in this recording.

        While no voice is the target's, it is -1 for all.
        """
        if not len(own := self._own_voices()):
            return np.full(len(speakers), -1, np.float32)
        return np.asarray(((speakers @ self._references.T).max(1) + (speakers @ own.T).max(1)) / 2, np.float32)
