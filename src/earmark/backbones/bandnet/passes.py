"""Bandnet's passes as modules with flat inputs and outputs: what PyTorch runs and what is exported."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from earmark.audio.spectrum import Array
from earmark.backbones.bandnet.layers import norm
from earmark.backbones.bandnet.listener import Listener
from earmark.backbones.bandnet.network import Bandnet, Block, Enrollment
from earmark.backbones.bandnet.shape import FRAMES, FRAMES_PER_SLICE, RECENT, Size
from earmark.checkpoints import filled


class Pass(nn.Module):
    def __init__(self, network: Bandnet) -> None:
        super().__init__()
        self.network = network

    @torch.inference_mode()
    def run(self, *inputs: Array) -> list[Array]:
        device = self.network.origin.device
        return [y.cpu().numpy() for y in self(*(torch.as_tensor(x, device=device) for x in inputs))]


def _embeddings(listener: Listener, frames: Tensor, usable: Tensor) -> tuple[Tensor, Tensor]:
    """For one clip: of all of it, then of the five slices around each slice."""
    slices = torch.arange(FRAMES, device=frames.device) // FRAMES_PER_SLICE
    around = (slices - slices[::FRAMES_PER_SLICE, None]).abs() <= 2
    return listener.embeddings(listener.pool(frames, usable, F.pad(around.float(), (0, 0, 1, 0), value=1))[0])


class Listen(Pass):
    def forward(self, spectrum: Tensor, usable: Tensor) -> tuple[Tensor, ...]:
        frames = self.network.listener.frames(spectrum, usable)
        return frames, self.network.tokens(frames), *_embeddings(self.network.listener, frames, usable)


class ListenRecent(Pass):
    """`Listen` for a window whose `earlier` frames are known."""

    def forward(self, spectrum: Tensor, usable: Tensor, earlier: Tensor) -> tuple[Tensor, ...]:
        listener = self.network.listener
        recent = listener.convolve(listener.features(spectrum, usable)[:, -RECENT:])
        return recent, *_embeddings(listener, torch.cat([earlier, recent[:, earlier.shape[1] - FRAMES :]], 1), usable)


class Separate(Pass):
    def forward(self, spectrum: Tensor, frames: Tensor, tokens: Tensor, summary: Tensor) -> tuple[Tensor, ...]:
        estimate, presence = self.network(spectrum, frames, Enrollment(tokens, summary))
        return estimate, presence.sigmoid()


class Trunk(Pass):
    """The part of `Separate` that needs no enrollment, and so serves everyone in the mixture."""

    def forward(self, spectrum: Tensor, frames: Tensor) -> tuple[Tensor, ...]:
        bands = self.network.split(spectrum)
        for block in self.network.trunk:
            bands, frames = block(bands, frames)
        return bands, frames


class Head(Pass):
    """The rest of `Separate`."""

    def forward(
        self, spectrum: Tensor, bands: Tensor, frames: Tensor, tokens: Tensor, summary: Tensor
    ) -> tuple[Tensor, ...]:
        for block in self.network.head:
            bands, frames = block(bands, frames, Enrollment(tokens, summary))
        return self.network.filter(bands, spectrum), self.network.presence(norm(frames)).sigmoid()


class SeparateRecent(Pass):
    """`Separate` for the end of a window. `past` (b, t, blocks, frame) is the third output of the steps before."""

    def forward(
        self, spectrum: Tensor, frames: Tensor, past: Tensor, counts: Tensor, tokens: Tensor, summary: Tensor
    ) -> tuple[Tensor, ...]:
        network, attended = self.network, []
        bands = network.split(spectrum)
        for i, block in enumerate(cast(list[Block], [*network.trunk, *network.head])):
            step, enrollment = block.across_frames, None if i < len(network.trunk) else Enrollment(tokens, summary)
            link, frames = step.gathered(bands, frames, enrollment)
            attended.append(frames)
            frames = frames + step.in_time(frames, counts=counts, past=past[:, :, i])
            bands = block.along_time(block.along_bands(step.scattered(bands, link, frames)))
        return network.filter(bands, spectrum), network.presence(norm(frames)).sigmoid(), torch.stack(attended, 2)


def network_from(size: Size, weights: Mapping[str, np.ndarray]) -> Bandnet:
    return filled(lambda: Bandnet(size), weights, "Bandnet").to(memory_format=torch.channels_last)
