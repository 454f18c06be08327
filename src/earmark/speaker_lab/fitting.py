"""How each kind of embedder learns from the front end's frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from earmark.backbones.precision import quickly
from earmark.progress import Progress
from earmark.speaker_lab.crops import Crops
from earmark.speaker_lab.descent import descend
from earmark.speaker_lab.heads import HEADS, Labels
from earmark.speaker_lab.shelf import Shelf
from earmark.speakers.systems.embedders import fingerprint
from earmark.speakers.systems.features import CEPSTRA
from earmark.speakers.systems.ivector import TotalVariability
from earmark.speakers.systems.mixture import Mixture, Statistics, posteriors
from earmark.speakers.systems.networks import FrameMean
from earmark.speakers.systems.table import Size, System

MIXTURE_ROUNDS = 20
FRAMES_A_COMPONENT = 2000
VARIABILITY_ROUNDS = 5
RATE = 1e-2
TUNING_RATE = 2e-4
TUNING_SHARE = 8  # epochs with a pretrained model frozen, for each in which it learns
# The lowest cepstra and their slopes tell more of the sound being made than of who makes it.
PHONETIC = [*range(13), *range(CEPSTRA, CEPSTRA + 13)]


@dataclass(frozen=True)
class Fitting:
    row: System
    size: Size
    epochs: int
    crops: Crops
    scratch: Path
    progress: Progress

    def run(self, module: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        """Embedding networks work in half precision where that is faster. EM and the losses cannot."""
        with quickly(batch.device, wanted=bool(self.row.heads)):
            return module(batch).float()

    @torch.no_grad()
    def through(self, module: nn.Module, shelf: Shelf, stage: str) -> Iterator[Tensor]:
        done = 0
        for batch in shelf.batches():
            self.progress(stage, done := done + len(batch), len(shelf))
            yield self.run(module, batch)

    def shelved(self, module: nn.Module, shelf: Shelf, stage: str) -> Shelf:
        """What a module that has stopped learning makes of a shelf. Systems that share both share the result."""
        name = fingerprint(module, f"{shelf.name} {self.row.front_end} {stage}")
        return Shelf.of(self.scratch, name, len(shelf), self.through(module, shelf, stage), shelf.device)

    def fit(self, embedder: nn.Module, frames: Shelf) -> tuple[nn.Module, Shelf]:
        """Gives the shortest way to the crops' embeddings: the embedder or its last part, and that part's input."""
        if not self.row.heads:
            statistics, last = embedder.children()
            self._statistics(cast(Statistics, statistics), frames)
            if not isinstance(last, TotalVariability):
                return embedder, frames
            sums = self.shelved(statistics, frames, "statistics")
            for done in range(VARIABILITY_ROUNDS):
                self.progress("total variability", done, VARIABILITY_ROUNDS)
                last.step(sums.batches())
            return last, sums
        heads = nn.ModuleList(HEADS[name](self.size.embedding, self.crops.classes) for name in self.row.heads)
        heads.to(frames.device)
        if self.row.front_end != "pretrained":
            self._network(embedder, heads, frames, self.epochs, RATE)
            return embedder, frames
        # The new layers learn first, or their random gradients would undo the pretrained ones.
        context, pooling = embedder.children()
        self._network(pooling, heads, hidden := self.shelved(context, frames, "transformer"), self.epochs, RATE)
        if not self.row.tuned:
            return pooling, hidden
        self._network(embedder, heads, frames, -(-self.epochs // TUNING_SHARE), TUNING_RATE)
        return embedder, frames

    def _mixture(self, mixture: Mixture, frames: Shelf, columns: list[int] | slice) -> None:
        wanted = FRAMES_A_COMPONENT * self.size.components
        # Every fourth frame, since neighbours are much alike. The crops are already shuffled.
        crops = torch.arange(min(len(frames), -(-4 * wanted // frames.rows.shape[1])))
        sample = torch.cat([frames[some][:, ::4, columns].flatten(0, 1) for some in crops.split(256)])
        mixture.start(sample)
        for done in range(MIXTURE_ROUNDS):
            self.progress("background mixture", done, MIXTURE_ROUNDS)
            mixture.step(sample)

    def _statistics(self, statistics: Statistics, frames: Shelf) -> None:
        if (aligner := statistics.aligner) is None:
            self._mixture(statistics.mixture, frames, slice(None))
            return
        units = Mixture(self.size.components, len(PHONETIC)).to(frames.device)
        self._mixture(units, frames, PHONETIC)

        def loss(places: Tensor, done: float) -> Tensor:
            batch = frames[places]
            return F.cross_entropy(aligner(batch).flatten(0, 1), posteriors(units(batch[..., PHONETIC])).flatten(0, 1))

        descend(aligner, nn.Identity(), loss, len(frames), 1, RATE, lambda done: self.progress("aligner", done, 1))
        statistics.mixture.assign(zip(frames.batches(), self.through(aligner, frames, "aligning"), strict=True))

    def _views(self, network: nn.Module, batch: Tensor) -> Tensor:
        if isinstance(network, FrameMean):
            return self.run(network.frames, batch)
        count = 2 if "information" in self.row.heads else 1
        return self.run(network, batch.unflatten(1, (count, -1)).flatten(0, 1)).reshape(len(batch), count, -1)

    def _network(self, network: nn.Module, heads: nn.ModuleList, frames: Shelf, epochs: int, rate: float) -> None:
        def loss(places: Tensor, done: float) -> Tensor:
            labels = Labels(*(column[places].to(frames.device) for column in self.crops.labels))
            views = self._views(network, frames[places])
            return torch.stack([head(views, labels, done) for head in heads]).sum()

        descend(network, heads, loss, len(frames), epochs, rate, lambda done: self.progress("training", done, 1))
