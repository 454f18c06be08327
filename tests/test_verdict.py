"""The verdict on embeddings whose cosines are known."""

import re

import numpy as np
import pytest
from fakes import unit

from earmark.audio.spectrum import HOP
from earmark.extraction.backbone import Estimate
from earmark.extraction.census import Cast
from earmark.extraction.hops import PAUSE, hops_in, in_turn
from earmark.extraction.ledger import Record
from earmark.extraction.verdict import judge

TARGET = unit(1, 0, 0)


def is_kept(heard, rival):
    hops, track = np.ones(250, np.float32), heard[None]
    estimate = Estimate(np.zeros(250 * HOP, np.float32), hops, 0 * hops, 0 * hops, track)
    cast = Cast(TARGET[None], TARGET[None], rival[None], clarity=1)
    return judge([Record(0, estimate, np.vstack([track, track]))], cast).gain.any()


def test_a_rival_whom_the_room_makes_like_the_target_is_still_silenced():
    rival = unit(0.58, 0.81, 0)
    assert not is_kept(unit(0.55, 0.5, 0.67), rival)
    assert is_kept(unit(0.75, 0.1, 0.65), rival)


@pytest.mark.parametrize("seed", range(5))
def test_turns_are_those_that_a_regular_expression_finds(seed):
    rng = np.random.default_rng(seed)
    grades = np.repeat(rng.choice(list("..hhO"), 80), rng.integers(1, 45, 80))
    text = re.sub(
        r"[hO]+", lambda run: ".T"[len(run[0]) >= hops_in(0.2) and "O" in run[0]] * len(run[0]), "".join(grades)
    )
    text = re.sub(r"\.+", lambda gap: ".T"[len(gap[0]) < hops_in(PAUSE)] * len(gap[0]), text)
    assert in_turn(grades == "O", grades != ".", 0.2).tolist() == [letter == "T" for letter in text]
