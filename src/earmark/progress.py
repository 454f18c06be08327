"""How long work says how far it has come."""

from collections.abc import Callable

type Progress = Callable[[str, float, float | None], None]  # the stage, how much of it is done, and the whole if known


def unwatched(*_: object) -> None:
    pass
