"""Finding the people in a recording of real speech."""

import numpy as np
import pytest
from clips import ITALIAN, RATE, READER, RUSSIAN, seconds

import earmark

TURN = 6  # seconds
ORDER = [(READER, 0), (ITALIAN, 0), (READER, 1), (RUSSIAN, 0), (ITALIAN, 1), (RUSSIAN, 1)]
MEETING = np.concatenate([seconds(voice, part * TURN, (part + 1) * TURN) for voice, part in ORDER])


@pytest.fixture(scope="module")
def found():
    return earmark.people(MEETING, RATE)


def test_three_people_are_found_with_their_turns(found):
    assert [person.name for person in found] == ["Person 1", "Person 2", "Person 3"]
    for person, slots in zip(found, [(0, 2), (1, 4), (3, 5)], strict=True):
        own = sum(max(min(b, TURN * (i + 1)) - max(a, TURN * i), 0) for a, b in person.turns for i in slots)
        assert own > 0.8 * max(2 * TURN, person.spoken)
        start, end = person.cleanest
        assert end - start > 2
        assert (start + 0.3) // TURN == (end - 0.3) // TURN in slots


def test_sound_that_is_played_again_adds_nobody():
    assert len(earmark.people(np.tile(MEETING, 3), RATE)) == 3


def test_silence_holds_nobody():
    assert earmark.people(np.zeros(10 * RATE), RATE) == []
