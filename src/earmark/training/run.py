"""One training run's moving parts: the weights, their average, the optimisers and the clock."""

import copy
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from earmark.files import replacing
from earmark.training.objective import Losses, Objective
from earmark.training.optimiser import Muon

AVERAGE_STEPS = 300  # the weights that are validated and saved are a running mean over about this many steps
WARM_UP_STEPS = 100


@dataclass
class Clock:
    step: int = 0
    seconds: float = 0.0


def _is_hidden_matrix(name: str, weight: Tensor) -> bool:
    return weight.dim() > 1 and not name.startswith(
        ("origin", "split.place", "presence", "filter", "listener.shrink.0")
    )


class Run:
    def __init__(self, objective: Objective, rate: float) -> None:
        self.objective, self.average, self.clock = objective, copy.deepcopy(objective).eval(), Clock()
        named = list(objective.network.named_parameters())
        matrices = [weight for name, weight in named if _is_hidden_matrix(name, weight)]
        others = [weight for name, weight in named if not _is_hidden_matrix(name, weight)]
        self.optimisers = [
            Muon(matrices, rate, 0.1, objective.dtype),
            torch.optim.AdamW([*others, objective.emotions], rate, (0.9, 0.98), weight_decay=0.01, fused=True),
            # A voice comes up once in hundreds of steps, and Adam would blow up the noise between its visits.
            torch.optim.SGD([objective.voices], 0.25),
        ]

    def learn(self, losses: Losses, done: float) -> None:
        """One step. The rate holds for the first third of the run (`done` is 0 to 1), then falls to nothing."""
        torch.stack(list(losses.values())).sum().backward()
        self.clock.step += 1
        if nn.utils.clip_grad_norm_(self.objective.network.parameters(), 20).isfinite():
            for optimiser in self.optimisers:
                share = min(self.clock.step / WARM_UP_STEPS, 1, max(1.5 * (1 - done), 0.01))
                for group in optimiser.param_groups:
                    group["lr"] = optimiser.defaults["lr"] * share
                optimiser.step()
        self.objective.zero_grad()
        self.objective.voices.data = F.normalize(self.objective.voices.data, dim=-1)
        mean, now = (
            [*o.network.parameters(), *o.network.listener.centre.buffers()][:-1] for o in (self.average, self.objective)
        )
        get_ema_multi_avg_fn(1 - max(1 / AVERAGE_STEPS, 8 / (8 + self.clock.step)))(mean, now, None)

    def save(self, path: Path) -> None:
        state = {
            "objective": self.objective.state_dict(),
            "average": self.average.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "clock": vars(self.clock),
            "version": 1,
        }
        with replacing(path) as file:
            torch.save(state, file)

    def restore(self, path: Path) -> None:
        state = torch.load(path, self.objective.voices.device, weights_only=True)
        self.objective.load_state_dict(state["objective"])
        self.average.network.load_state_dict(state["average"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.clock = Clock(**state["clock"])
