"""The processes that train one model together: one, or as many as `torchrun` started."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def leaders(self, value: float) -> float:
        """Clocks differ, so everyone goes by the leader's."""
        if self.size == 1:
            return value
        dist.broadcast(shared := torch.tensor(value, dtype=torch.float64, device=self.device), 0)
        return shared.item()

    def average(self, tensors: Iterable[Tensor]) -> None:
        """In place."""
        if self.size > 1:
            tensors = list(tensors)
            dist.all_reduce(flat := torch.cat([tensor.flatten() for tensor in tensors]) / self.size)
            for tensor, mean in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(mean.view(tensor.shape))

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        if not self.leads:
            dist.barrier()
        yield
        if self.leads and self.size > 1:
            dist.barrier()


@contextmanager
def joining(kind: str) -> Iterator[Team]:
    device = torch.device(kind, int(os.environ.get("LOCAL_RANK", 0))) if kind == "cuda" else torch.device(kind)
    if kind == "cuda":
        torch.cuda.set_device(device)
    if not dist.is_torchelastic_launched():
        yield Team(device)
        return
    # The others wait while the leader decodes the corpus, which can take hours.
    dist.init_process_group("nccl" if kind == "cuda" else "gloo", timeout=timedelta(days=1))
    try:
        yield Team(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
