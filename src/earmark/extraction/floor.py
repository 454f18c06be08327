"""Who has the floor at each moment, among people who are all known.

People in one room sound alike, so no fixed likeness marks a turn. They compete instead: a moment goes to whoever
has the best claim to it, and to the runner-up too if two voices overlap.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from earmark.audio.spectrum import Array
from earmark.audio.windows import Window, join
from earmark.extraction.backbone import Track, Vector
from earmark.extraction.hops import PAUSE, Mask, for_each_hop, hops_in, in_turn, mean_around

# Probabilities. A turn must pass the first of each pair, and lasts while it stays above the second.
AUDIBLE = 0.8, 0.4  # that someone speaks
OVERLAP = 0.85, 0.75  # that two do, which gives the runner-up a turn as well
BESIDE = 0.8, 0.5  # that the runner-up speaks

SHORTEST = 0.2  # seconds in a turn


class Claims(NamedTuple):
    """For each hop of one window, with a row for each person."""

    first: int  # hops from the start of the recording
    strength: Array
    speaking: Array
    overlap: Vector  # one row for all


def likeness_in(track: Track, voices: Track, hops: int) -> Array:
    """(voices, hops) cosines."""
    cosines = voices @ track.T if len(track) else voices[:, :0]
    return np.stack([for_each_hop(row, hops) for row in cosines])


def _smoothed(claims: Claims) -> Window:
    rows = [mean_around(row, 0.15) for row in (claims.overlap, *claims.strength, *claims.speaking)]
    return Window(claims.first, np.stack(rows))


def _grades(rows: Array) -> Array:
    """For each person and hop: 2 if a turn may open there, 1 if one may go on, and otherwise 0."""
    overlap, (strength, speaking) = rows[0], np.split(rows[1:], 2)
    rank = np.argsort(np.argsort(-np.where(speaking > AUDIBLE[1], strength, -np.inf), 0), 0)
    passes = [
        (rank == 0) & (speaking > audible) | (rank == 1) & (overlap > crowded) & (speaking > beside)
        for audible, crowded, beside in zip(AUDIBLE, OVERLAP, BESIDE, strict=True)
    ]
    return np.sum(passes, 0, np.int8)


def _turns(grades: Array) -> Mask:
    """Everyone is taken to be silent before and after the recording, so that no turn is drawn out to its ends."""
    grades = np.pad(grades, edge := hops_in(PAUSE))
    return in_turn(grades > 1, grades > 0, SHORTEST)[edge:-edge]


def share_out(claims: Iterable[Claims]) -> list[Mask]:
    """For each person and hop, whether they speak."""
    return list(map(_turns, np.concatenate([_grades(rows) for rows in join(map(_smoothed, claims))], 1)))
