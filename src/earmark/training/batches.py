"""Scenes in batches. Each batch has a seed of its own, so a run that is resumed draws what it would have drawn."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map
from torch.utils.data import DataLoader, Dataset, default_collate

from earmark.training.acoustics import Acoustics
from earmark.training.mixer import Mixer, Scene, Session
from earmark.training.store import Store
from earmark.training.voices import Voices

GLIMPSES = 8  # for each scene
GROUPS = (8, 9, 10)  # mixtures in a session


class Order(NamedTuple):
    seed: tuple[int, ...]
    wild: float


@dataclass
class Batches(Dataset[Scene | Session]):
    voices: Voices
    rooms: Store | None
    noises: Store | None
    size: int  # mixtures
    stage: int = 1
    glimpses: bool = False

    def __getitem__(self, order: Order) -> Any:
        mixer = Mixer(self.voices, Acoustics(self.rooms, self.noises, np.random.default_rng(order.seed)), order.wild)
        if self.stage == 1:
            return default_collate([mixer.scene(GLIMPSES * self.glimpses) for _ in range(self.size)])
        group = int(mixer.rng.choice(GROUPS))
        return default_collate([mixer.session(group) for _ in range(max(self.size // min(GROUPS), 1))])

    def serve(self, orders: Iterable[Order], device: torch.device) -> Iterator[Any]:
        """A GPU is fed by every spare core; a CPU has none to spare."""
        workers = max((os.cpu_count() or 1) // torch.cuda.device_count() - 1, 1) if device.type == "cuda" else 0
        for scenes in DataLoader(self, None, sampler=orders, num_workers=workers, pin_memory=bool(workers)):
            yield tree_map(lambda tensor: tensor.to(device, non_blocking=True), scenes)
