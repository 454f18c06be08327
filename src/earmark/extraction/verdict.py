"""From every window's outcome to one decision for each moment of the recording."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.audio.activity import spans_of
from earmark.audio.spectrum import HOP
from earmark.audio.windows import Window, join
from earmark.extraction.backbone import Vector
from earmark.extraction.census import Cast
from earmark.extraction.hops import Mask, for_each_hop, in_turn, mean_around
from earmark.extraction.ledger import Record

# Beliefs, as `Cast.belief` gives them.
OPENS = 0.07  # a turn must reach this...
HOLDS = -0.03  # ...and lasts while it stays above this
FINDS = 0.32  # what it takes to find, among other voices, a target who was never heard alone

AUDIBLE = 0.07  # the probability of the target's speech below which no turn goes on
FADE = 0.03  # seconds on each side of an edge


@dataclass(frozen=True)
class Verdict:
    """For each hop of the recording."""

    gain: Vector  # 1 during the target's turns, 0 away from them
    alone: Vector  # 1 where there is nothing to take away, so that the recording passes untouched
    spans: NDArray[np.intp]  # the first hop of each turn, and the one after its last

    @classmethod
    def of(cls, inside: Mask, alone: Vector) -> "Verdict":
        return cls(mean_around(mean_around(inside, FADE) > 0, FADE), alone, spans_of(inside))


def _evidence(record: Record, cast: Cast) -> Window:
    """Three rows: the belief that the target speaks, whether they are audible, and whether they are alone."""
    _, speaking, overlap, noise, heard = record.estimate
    tracks = (record.speakers[:1], record.speakers[1:], heard)
    in_window, in_estimate, in_mixture = (for_each_hop(cast.belief(track), len(speaking)) for track in tracks)
    overlap = mean_around(overlap, 0.15)
    # An estimate of a stranger is bent towards the target, so where one person speaks the mixture is the witness.
    belief = overlap * (in_window + in_estimate) / 2 + (1 - overlap) * in_mixture - cast.handicap
    # Where the mixture is already as like the target as the estimate is, extraction can only do harm.
    alone = np.clip(2.6 * in_mixture - 1.5 * in_estimate - 0.5 * overlap, 0, 1)
    alone *= np.clip(3 * (0.9 - mean_around(noise, 0.15)), 0, 1)
    return Window(record.start // HOP, np.stack([belief, mean_around(speaking, 0.05), alone], dtype=np.float32))


def judge(records: Iterable[Record], cast: Cast) -> Verdict:
    belief, speaking, alone = np.concatenate(list(join(_evidence(record, cast) for record in records)), 1)
    audible = speaking > AUDIBLE
    # Erasing the person is worse than keeping a stranger, so it takes other voices to rule them out.
    is_there = len(cast.own) > 0 or len(cast.rivals) == 0 or bool((belief[audible] > FINDS * cast.clarity).any())
    return Verdict.of(in_turn(belief > OPENS, (belief > HOLDS) & audible & is_there), alone)
