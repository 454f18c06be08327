"""The general layers that Bandnet is built from."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

HEAD = 64  # channels in an attention head


def norm(x: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], eps=1e-5)


def swiglu(x: Tensor) -> Tensor:
    gate, value = x.chunk(2, -1)
    return F.silu(gate) * value


def quiet[Layer: (nn.Linear, nn.Conv2d)](layer: Layer) -> Layer:
    """The last layer of a residual branch starts small, so that a deep stack starts near the identity."""
    layer.weight.data *= 0.2
    return layer


def over_grid(convolve: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Convolve (b, t, k, channels)."""
    return convolve(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class GatedConv(nn.Module):
    """A residual SwiGLU over (b, t, k, width) whose first layer also sees neighbours."""

    def __init__(self, width: int, kernel: tuple[int, int], dilation: tuple[int, int], growth: int = 2) -> None:
        super().__init__()
        padding = (kernel[0] // 2 * dilation[0], kernel[1] // 2 * dilation[1])
        self.gate = nn.Conv2d(width, growth * width, kernel, padding=padding, dilation=dilation)
        self.value = nn.Conv2d(width, growth * width, kernel, padding=padding, dilation=dilation)
        self.down = quiet(nn.Conv2d(growth * width, width, 1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        hidden = over_grid(lambda y: F.silu(self.gate(y)) * self.value(y), norm(x))
        # As a convolution, the last layer would make OpenVINO copy the grid into another layout and back.
        return x + F.linear(hidden, self.down.weight.flatten(1))


def by_position(x: Tensor, first: int = 0) -> Tensor:
    """Rotary positions for (b, heads, t, HEAD). Half of each head is left to ignore position."""
    rates = F.pad(1000 ** -torch.linspace(0, 1, HEAD // 4, device=x.device), (0, HEAD // 4))
    angle = torch.arange(first, first + x.shape[2], device=x.device)[:, None] * rates
    real, imaginary = x.chunk(2, -1)
    cos, sin = angle.cos().to(x.dtype), angle.sin().to(x.dtype)
    return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], -1)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.out = quiet(nn.Linear(width, width, bias=False))

    def forward(
        self, x: Tensor, tokens: Tensor | None = None, counts: Tensor | None = None, past: Tensor | None = None
    ) -> Tensor:
        """Attend to `tokens` in any order or, without them, to x itself and any `past` by relative position."""
        x = norm(x)
        source = norm(tokens) if tokens is not None else x if past is None else torch.cat([norm(past), x], 1)
        projections = (self.query(x), self.key(source), self.value(source))
        q, k, v = (y.unflatten(-1, (-1, HEAD)).transpose(1, 2) for y in projections)
        q, k = norm(q).to(v.dtype), norm(k).to(v.dtype)
        if tokens is None:
            q, k = by_position(q, k.shape[2] - q.shape[2]), by_position(k)
        # Spelled out because at this length PyTorch's fused attention trains three times slower on a CPU.
        scores = (q * HEAD**-0.5) @ k.mT
        if counts is not None:
            scores = scores + counts.log().clamp(min=-1e4).to(scores.dtype)[:, None, None]
        read: Tensor = self.out((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        return read
