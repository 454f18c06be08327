"""From a spectrum to band features, and from band features to a filtered spectrum.

Complex numbers are spelled out as real and imaginary planes, which every graph compiler can fuse.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from earmark.backbones.bandnet.layers import norm
from earmark.backbones.bandnet.shape import BAND_COUNT, BANDS, Size

FEATURES = 6  # read from each bin
TAPS = 11  # predicted for each bin: a gate and five complex weights


def neighbours(plane: Tensor) -> list[Tensor]:
    """Each bin's value, then its value one frame before and after, and one bin below and above."""
    padded = F.pad(plane, (1, 1, 1, 1))
    return [plane, padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]]


def per_band(count: int, inputs: int, outputs: int, gain: float = 1) -> nn.Parameter:
    return nn.Parameter(torch.randn(count, inputs, outputs) * gain * inputs**-0.5)


def each_band(x: Tensor, weights: Tensor) -> Tensor:
    """(b, t, k, inputs) times a matrix of its own for each band."""
    return torch.unflatten((x.flatten(0, 1).transpose(0, 1) @ weights).transpose(0, 1), 0, x.shape[:2])


class BandSplit(nn.Module):
    """Loudness and phase differences, which unlike raw phase mean the same in every frame."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.weights = nn.ParameterList(per_band(count, FEATURES * bins, size.band) for count, bins in BANDS)
        self.place = nn.Parameter(0.2 * torch.randn(BAND_COUNT, size.band))

    def forward(self, spectrum: Tensor) -> Tensor:
        real, imaginary = spectrum.unbind(1)
        power = real.square() + imaginary.square() + 1e-7
        loudness = power.log()
        features = [loudness / 4 + 1, (loudness / 4).exp()]
        for p, q in list(zip(neighbours(real), neighbours(imaginary), strict=True))[1::2]:  # before, below
            cos, sin = real * p + imaginary * q, imaginary * p - real * q
            scale = (0.075 * loudness).exp() / (cos.square() + sin.square()).sqrt().clamp(min=1e-7)
            features += [cos * scale, sin * scale]
        groups = torch.stack(features, 2).split([count * bins for count, bins in BANDS], 3)
        groups = [g.unflatten(3, shape).transpose(2, 3).flatten(3) for g, shape in zip(groups, BANDS, strict=True)]
        bands = torch.cat([each_band(g, w) for g, w in zip(groups, self.weights, strict=True)], 2)
        return bands + self.place.to(bands.dtype)


class Filter(nn.Module):
    """Each output bin is a gate times a complex mix of that bin and its neighbours, so no word can be invented."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.weights = nn.ParameterList(per_band(count, size.band, TAPS * bins, 0.02) for count, bins in BANDS)

    def forward(self, bands: Tensor, spectrum: Tensor) -> Tensor:
        groups = norm(bands).split([count for count, _ in BANDS], 2)
        parts = [each_band(g, w).unflatten(3, (TAPS, -1)) for g, w in zip(groups, self.weights, strict=True)]
        gate, *taps = torch.cat([part.transpose(2, 3).flatten(3) for part in parts], 3).float().unbind(2)
        real, imaginary = spectrum.unbind(1)
        for a, b, p, q in zip(taps[::2], taps[1::2], neighbours(real), neighbours(imaginary), strict=True):
            real, imaginary = real + 0.5 * (a * p - b * q), imaginary + 0.5 * (a * q + b * p)
        gate = torch.sigmoid(2 * gate)
        return torch.stack([gate * real, gate * imaginary], 1)
