"""What Bandnet is asked to learn from a batch of scenes."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from earmark.audio.spectrum import HOP, istft, stft
from earmark.backbones.bandnet.listener import Heard
from earmark.backbones.bandnet.network import Bandnet, Enrollment
from earmark.backbones.bandnet.shape import EMOTION, FRAMES, FRAMES_PER_TOKEN, SPEAKER, WINDOW
from earmark.training.mixer import Clip, Scene
from earmark.training.voices import EMOTIONS

type Losses = dict[str, Tensor]

# The SNR's gradient is some five times the classifier's, and would otherwise drown it in the listener.
VOICE_WEIGHT = 1.2


def spectrum_of(wave: Tensor) -> Tensor:
    return torch.view_as_real(stft(wave, xp=torch)).movedim(-1, 1).contiguous()


def decibels(wave: Tensor, floor: Tensor | float = 1e-9) -> Tensor:
    return 10 * (wave.square().mean(-1) + floor).log10()


def in_rows(clips: tuple[Clip, ...]) -> Clip:
    """One row for each target, with the targets of a scene next to each other."""
    return Clip(*(torch.stack(field, 1).flatten(0, 1) for field in zip(*clips, strict=True)))


def separation_losses(estimate: Tensor, speaking: Tensor, target: Tensor) -> Losses:
    """SNR rather than SI-SDR, because the output must keep the target's own level."""
    power = target.square().mean(-1)
    present = power > 1e-3
    error = decibels(estimate - target, 1e-3 * power + 1e-4) - decibels(target, 1e-3) * present
    ours, truth = (spectrum_of(wave).square().sum(1) for wave in (estimate, target))
    loudness = truth.mean(-1)
    loud = loudness > 1e-3 * loudness.amax(-1, keepdim=True) + 1e-5
    return {
        "snr": (error * torch.where(present, 1, 0.15)).mean(),  # silence is the easy way out, so it counts for little
        "spectrum": 15 * ((0.2 * (ours + 1e-7).log()).exp() - (0.2 * (truth + 1e-7).log()).exp()).abs().mean(),
        "speaking": F.binary_cross_entropy_with_logits(speaking, F.max_pool1d(loud.float(), 9, 1, 4)),
    }


class Objective(nn.Module):
    """The network, with the class centres that only training needs."""

    def __init__(self, network: Bandnet, voice_count: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype = network, dtype
        self.voices = nn.Parameter(F.normalize(torch.randn(voice_count, SPEAKER), dim=-1))
        self.emotions = nn.Parameter(0.1 * torch.randn(len(EMOTIONS), EMOTION))

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.voices.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def listen(self, waves: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Heard]:
        """Each wave's spectrum, which of its frames are not padding, and what the listener makes of it."""
        spectra = spectrum_of(waves)
        usable = torch.arange(FRAMES, device=waves.device) * HOP <= lengths[:, None]
        with self._mixed_precision():
            return spectra, usable, self.network.listener(spectra, usable)

    def separate(self, spectra: Tensor, frames: Tensor, enrollment: Enrollment) -> tuple[Tensor, Tensor]:
        with self._mixed_precision():
            spectrum, speaking = self.network(spectra, frames, enrollment)
        return istft(torch.complex(*spectrum.unbind(1)), torch), speaking

    def extract(self, scenes: Scene) -> tuple[Tensor, Tensor, Heard]:
        """Every target's estimate and speaking logits, and what was heard in samples, memories and mixtures."""
        samples, memories = in_rows(scenes.samples), in_rows(scenes.memories)
        n, remembers = len(samples.wave), scenes.remembers.flatten()[:, None]
        waves = torch.cat([samples.wave, memories.wave, scenes.mixture])
        spectra, usable, heard = self.listen(waves, F.pad(samples.length, (0, len(waves) - n), value=WINDOW))
        as_sample, as_memory = self.network.tokens(heard.frames)
        usable = usable[:, ::FRAMES_PER_TOKEN]
        enrollment = Enrollment(
            torch.cat([as_sample[:n], as_memory[n : 2 * n]], 1),
            torch.cat([heard.speaker[:n], heard.speaker[n : 2 * n] * remembers], 1),
            torch.cat([usable[:n], usable[n : 2 * n] & remembers], 1),
        )
        return *self.separate(spectra[2 * n :], heard.frames[2 * n :], enrollment), heard

    def identity_losses(self, heard: Heard, clips: Clip, margin: float) -> Losses:
        speaker, emotion = heard.speaker[: len(clips.voice)], heard.emotion[: len(clips.voice)]
        cosines = speaker @ F.normalize(self.voices, dim=-1).T - margin * F.one_hot(clips.voice, len(self.voices))
        moods = 10 * emotion @ F.normalize(self.emotions, dim=-1).T
        labelled = (clips.emotion >= 0).sum().clamp(min=1)
        return {
            "voice": VOICE_WEIGHT * F.cross_entropy(30 * cosines, clips.voice),
            "emotion": 0.3 * F.cross_entropy(moods, clips.emotion, ignore_index=-1, reduction="sum") / labelled,
        }

    def forward(self, scenes: Scene, margin: float) -> Losses:
        """Stage 1: the enrollment is fixed before the network runs."""
        estimate, speaking, heard = self.extract(scenes)
        samples, memories = in_rows(scenes.samples), in_rows(scenes.memories)
        clips = Clip(*map(torch.cat, zip(samples, memories, strict=True)))
        # Each sample must also find its own memory in the batch, which teaches long before the classes settle.
        sample, memory, _ = heard.speaker.split(len(estimate))
        pairing = F.cross_entropy(10 * sample @ memory.T, (samples.voice[:, None] == memories.voice).float())
        separation = separation_losses(estimate, speaking, scenes.targets.flatten(0, 1))
        return separation | self.identity_losses(heard, clips, margin) | {"pairing": pairing}
