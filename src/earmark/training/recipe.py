"""What a training run is asked to do, known without importing PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.assets import BUNDLED
from earmark.backbones.devices import Device
from earmark.errors import EarmarkError

LARGEST_BATCH = 1024


@dataclass(frozen=True)
class Recipe:
    speech: Sequence[Path]
    out: Path
    valid: Path | None = None  # without it, some speakers are set aside
    noise: Path | None = None
    rooms: Path | None = None
    start: Path | str = BUNDLED  # the model to go on from, or the size of a new network
    stage: int = 1
    freeze_listener: bool = False
    steps: int | None = None  # the run ends at whichever limit comes first
    minutes: float | None = None
    batch: int = 4  # mixtures a step, for each process
    rate: float | None = None
    seed: int = 0
    save_every: float = 300  # seconds
    compile: bool = False
    device: Device = "auto"

    def __post_init__(self) -> None:
        if self.steps is None and self.minutes is None:
            raise EarmarkError("say how long to train, in steps or in minutes")
        for name in ("steps", "minutes", "batch", "rate", "save_every"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e9:
                raise EarmarkError(f"{name} must be above zero and under a billion, not {value}")
        if not 0 <= self.seed < 2**63:
            raise EarmarkError(f"the seed must be from 0 to 2^63, not {self.seed}")
        if self.batch > LARGEST_BATCH:
            raise EarmarkError(f"a batch holds at most {LARGEST_BATCH} mixtures; use more processes instead")
        if self.is_new and (self.stage == 2 or self.freeze_listener):
            raise EarmarkError("a new network must first go through stage 1 with its listener learning")

    @property
    def model(self) -> Path:
        return self.out / "model.safetensors"

    @property
    def is_new(self) -> bool:
        return isinstance(self.start, str)

    @property
    def learning_rate(self) -> float:
        return self.rate or (1.5e-3 if self.is_new else 5e-4)

    def done(self, step: int, seconds: float) -> float:
        """From 0 to 1."""
        return max(step / self.steps if self.steps else 0, seconds / 60 / self.minutes if self.minutes else 0)
