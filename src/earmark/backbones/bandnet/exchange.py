"""What goes into Bandnet's passes and comes out of them, as arrays."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from earmark.audio.spectrum import HOP, Array, Wave, stft
from earmark.backbones.bandnet.shape import SPEAKER
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Enrollment, Estimate, Track, direction

WEIGHT = "network."  # begins the name of each input that is a weight


class Tokens(NamedTuple):
    as_sample: Array
    as_memory: Array


def reading_of(enrollment: Enrollment) -> tuple[Array, Array]:
    """The tokens and the summary that the network takes. The user's sample always comes first (Eq. 6)."""
    samples, memories = enrollment
    tokens = np.concatenate([*(e.code.as_sample for e in samples), *(e.code.as_memory for e in memories)])
    own, learned = ([e.embeddings.speaker for e in entries] for entries in enrollment)
    return tokens, np.concatenate([direction(own), direction(learned) if learned else np.zeros(SPEAKER, np.float32)])


def planes_of(wave: Wave) -> Array:
    spectrum = stft(wave)
    return np.stack([spectrum.real, spectrum.imag])[None]


def estimate_of(wave: Wave, presence: Array, heard: Track) -> Estimate:
    """`presence` is for each frame, and a hop lies between two."""
    speaking, overlap, noise = (presence[:-1] + presence[1:])[: len(wave) // HOP].T / 2
    return Estimate(wave, speaking, overlap, noise, heard)


def weight_for(place: str, shape: Iterable[int], weights: Mapping[str, Array]) -> Array:
    """For an input of an exported graph."""
    if (name := place.removeprefix(WEIGHT)) not in weights or weights[name].shape != tuple(shape):
        raise EarmarkError(f"the model's weights do not fit its network: {name} is missing or misshapen")
    return weights[name]
