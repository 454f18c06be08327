"""The memory's four settings, named as in the paper."""

from dataclasses import dataclass
from numbers import Integral, Real

from earmark.errors import EarmarkError

MOST_ENTRIES = 512


@dataclass(frozen=True)
class Settings:
    k: int = 3  # entries retrieved by speaker, and as many again by emotion
    tau: float = 0.5  # the gate: the speaker cosine that an estimate must exceed
    alpha: float = 1.0  # how much emotion counts, beside speaker, in making an entry redundant
    capacity: int = 64

    def __post_init__(self) -> None:
        limits = {"k": (1, MOST_ENTRIES), "tau": (-1, 1), "alpha": (0, 1000), "capacity": (0, MOST_ENTRIES)}
        for name, (low, high) in limits.items():
            value, whole = getattr(self, name), name in ("k", "capacity")
            if not (isinstance(value, Integral if whole else Real) and low <= float(value) <= high):
                raise EarmarkError(f"{name} must be a {'whole ' * whole}number from {low} to {high}, not {value!r}")
