"""USEF-TFGridNet, the backbone of the EvoTSE paper, in plain PyTorch: the baseline for Earmark's speed.

Its weights are not ours to ship, and its speed does not depend on them. Layers are named as in the published
checkpoints. Axes: b batch, c channels, t frames, f bins.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

RATE, FFT, HOP, BINS, HEADS = 8_000, 128, 64, 65, 4


class HeadNorm(nn.Module):
    """A PReLU, then a norm over channels and bins together, for each head and frame."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(1, HEADS, channels // HEADS, 1, BINS))
        self.beta = nn.Parameter(torch.zeros(1, HEADS, channels // HEADS, 1, BINS))
        self.act = nn.PReLU(HEADS)

    def forward(self, x: Tensor) -> Tensor:
        """(b, c, t, f) to (b, heads, t, c / heads * f)."""
        x = self.act(x.unflatten(1, (HEADS, -1))).transpose(2, 3)
        return (F.layer_norm(x, x.shape[3:]) * self.gamma.transpose(2, 3) + self.beta.transpose(2, 3)).flatten(3)


class FrameNorm(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(1, channels, 1, BINS))
        self.beta = nn.Parameter(torch.zeros(1, channels, 1, BINS))

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x.transpose(1, 2), (x.shape[1], BINS)).transpose(1, 2) * self.gamma + self.beta


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attn_conv_Q, self.attn_conv_K, self.attn_conv_V = (nn.Conv2d(width, c, 1) for c in (32, 32, width))
        self.attn_norm_Q, self.attn_norm_K, self.attn_norm_V = (HeadNorm(c) for c in (32, 32, width))
        self.attn_concat_proj = nn.Sequential(nn.Conv2d(width, width, 1), nn.PReLU(), FrameNorm(width))

    def attend(self, x: Tensor, source: Tensor) -> Tensor:
        q = self.attn_norm_Q(self.attn_conv_Q(x))
        k, v = self.attn_norm_K(self.attn_conv_K(source)), self.attn_norm_V(self.attn_conv_V(source))
        read = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v
        return self.attn_concat_proj(read.unflatten(3, (-1, BINS)).transpose(2, 3).flatten(1, 2))


class GridBlock(Attention):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.intra_norm, self.inter_norm = (nn.LayerNorm(width) for _ in range(2))
        self.intra_rnn, self.inter_rnn = (nn.LSTM(width, 256, batch_first=True, bidirectional=True) for _ in range(2))
        self.intra_linear, self.inter_linear = (nn.Linear(512, width) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        y = x.permute(0, 2, 3, 1)
        y = (y + self.intra_linear(self.intra_rnn(self.intra_norm(y).flatten(0, 1))[0]).view_as(y)).transpose(1, 2)
        y = y + self.inter_linear(self.inter_rnn(self.inter_norm(y).flatten(0, 1))[0]).view_as(y)
        x = y.permute(0, 3, 2, 1)
        return x + self.attend(x, x)


class UsefTfGridNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Sequential(nn.Conv2d(2, 128, 3, padding=1), nn.GroupNorm(1, 128))
        self.att = Attention(128)
        self.dual_mdl = nn.Sequential(*(GridBlock(256) for _ in range(6)))
        self.deconv = nn.ConvTranspose2d(256, 2, 3, padding=1)

    def encode(self, wave: Tensor) -> Tensor:
        spectrum = torch.stft(wave / wave.std(), FFT, HOP, window=torch.hann_window(FFT), return_complex=True)
        return self.conv(torch.view_as_real(spectrum).permute(2, 1, 0)[None])

    def forward(self, mixture: Tensor, enrollment: Tensor) -> Tensor:
        """One channel at 8 kHz."""
        x = self.encode(mixture)
        planes = self.deconv(self.dual_mdl(torch.cat([x, self.att.attend(x, self.encode(enrollment))], 1)))[0]
        spectrum = torch.complex(*planes).T
        return torch.istft(spectrum, FFT, HOP, window=torch.hann_window(FFT), length=len(mixture)) * mixture.std()
