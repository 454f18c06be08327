"""When someone speaks, and the files that say so."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Turn(NamedTuple):
    """In seconds from the start of the recording."""

    start: float
    end: float


def _rttm(turns: Sequence[Turn], recording: str) -> str:
    name = re.sub(r"\s+", "_", recording)  # RTTM separates its fields by spaces
    return "".join(f"SPEAKER {name} 1 {a:.3f} {b - a:.3f} <NA> <NA> target <NA> <NA>\n" for a, b in turns)


def _csv(turns: Sequence[Turn], _recording: str) -> str:
    return "start,end\n" + "".join(f"{a:.3f},{b:.3f}\n" for a, b in turns)


def _audacity(turns: Sequence[Turn], _recording: str) -> str:
    return "".join(f"{a:.3f}\t{b:.3f}\ttarget\n" for a, b in turns)


TURN_FORMATS: dict[str, Callable[[Sequence[Turn], str], str]] = {".rttm": _rttm, ".csv": _csv, ".txt": _audacity}
