"""Scenes in batches. Each batch has a seed of its own, so a run that is resumed draws what it would have drawn."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map
from torch.utils.data import DataLoader, Dataset, default_collate

from earmark.training.acoustics import Acoustics
from earmark.training.mixer import Mixer, Scene
from earmark.training.store import Store
from earmark.training.voices import Voices


class Order(NamedTuple):
    seed: tuple[int, ...]
    wild: float


@dataclass
class Batches(Dataset[Scene]):
    voices: Voices
    rooms: Store | None
    noises: Store | None
    size: int

    def mixer(self, order: Order) -> Mixer:
        return Mixer(self.voices, Acoustics(self.rooms, self.noises, np.random.default_rng(order.seed)), order.wild)

    def __getitem__(self, order: Order) -> Scene:
        mixer = self.mixer(order)
        scenes: Scene = default_collate([mixer.scene() for _ in range(self.size)])
        return scenes

    def serve(self, orders: Iterable[Order], device: torch.device) -> Iterator[Scene]:
        """A GPU is fed by every spare core; a CPU has none to spare."""
        workers = max((os.cpu_count() or 1) // torch.cuda.device_count() - 1, 1) if device.type == "cuda" else 0
        for scenes in DataLoader(self, None, sampler=orders, num_workers=workers, pin_memory=bool(workers)):
            yield tree_map(lambda tensor: tensor.to(device, non_blocking=True), scenes)
