"""Muon: momentum whose every matrix is made orthogonal before it is applied.

`torch.optim.Muon` takes two-dimensional weights only, and most of ours are convolutions or one matrix a band.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95


def orthogonalised(x: Tensor) -> Tensor:
    """A batch of matrices with their singular values pushed towards one, by Newton-Schulz steps."""
    if x.shape[1] > x.shape[2]:
        return orthogonalised(x.mT).mT
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to the size of AdamW's, so that both take the same learning rate."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        super().__init__([{"params": alike} for alike in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights, state = group["params"], self.state[group["params"][0]]
            gradient = torch.stack([weight.grad for weight in weights])
            momentum = state["momentum"] = state.get("momentum", gradient).lerp(gradient, 1 - MOMENTUM)
            ahead = gradient.lerp(momentum, MOMENTUM).to(self.dtype)
            matrices = ahead.flatten(0, 1) if weights[0].dim() == 3 else ahead.flatten(2)
            update = orthogonalised(matrices).reshape(gradient.shape).float()
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, update.unbind(), alpha=-group["lr"] * 0.2 * max(matrices.shape[1:]) ** 0.5)
