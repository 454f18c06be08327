"""What a training run is asked to do, known without importing PyTorch."""

from dataclasses import dataclass
from pathlib import Path

from earmark.errors import EarmarkError


@dataclass(frozen=True)
class Recipe:
    speech: tuple[Path, ...]
    out: Path
    valid: Path | None = None  # without it, some speakers are set aside
    noise: Path | None = None
    rooms: Path | None = None
    start: Path | None = None  # the model to go on from; without it, a new network of `size`
    size: str = "small"
    steps: int | None = None  # the run ends at whichever limit comes first
    minutes: float | None = None
    batch: int = 4  # mixtures a step, for each process
    rate: float = 1e-3
    seed: int = 0
    save_every: float = 120  # seconds
    compile: bool = False

    def __post_init__(self) -> None:
        if self.steps is None and self.minutes is None:
            raise EarmarkError("say how long to train, in steps or in minutes")
        for name in ("steps", "minutes", "batch", "rate", "save_every"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e9:
                raise EarmarkError(f"{name} must be above zero and under a billion, not {value}")
        if self.seed < 0:
            raise EarmarkError(f"the seed must be zero or more, not {self.seed}")

    def done(self, step: int, seconds: float) -> float:
        """From 0 to 1."""
        return max(step / self.steps if self.steps else 0, seconds / 60 / self.minutes if self.minutes else 0)
