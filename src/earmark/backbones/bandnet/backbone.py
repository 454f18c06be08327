"""Bandnet as the extraction loop sees it: waves in, waves out, whichever runtime does the arithmetic."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark.audio.spectrum import HOP, Array, Wave, istft, level, padded, unit
from earmark.backbones.bandnet.exchange import Tokens, estimate_of, planes_of, reading_of
from earmark.backbones.bandnet.shape import FRAMES, FRAMES_PER_SLICE, FRAMES_PER_TOKEN, SIZES, WINDOW
from earmark.backbones.bandnet.sliding import BandnetSlider
from earmark.backbones.devices import require_torch
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Embeddings, Entry, Estimate, Recall, Slider, direction

GRAPHS = tuple(Path(__file__).with_name(f"{name}.onnx") for name in ("listen", "trunk", "head"))  # of size "small"
SLIDING_GRAPHS = tuple(Path(__file__).with_name(f"{name}-recent.onnx") for name in ("listen", "separate"))


@dataclass
class BandnetBackbone:
    _listen: Callable[..., list[Array]]
    _separate: Callable[..., list[Array]]
    _trunk: Callable[..., list[Array]] | None = None  # if given, `_separate` is only the head
    slider: Callable[[], Slider] | None = None
    window: int = WINDOW

    def _hear(self, wave: Wave) -> tuple[Array, Array, Entry]:
        planes = planes_of(padded(unit(wave), WINDOW))
        usable = np.arange(FRAMES) * HOP <= len(wave)
        frames, tokens, speakers, emotions = self._listen(planes, usable[None])
        code = Tokens(*tokens[:, 0, usable[::FRAMES_PER_TOKEN]])
        embeddings = Embeddings(direction(speakers[:1]), direction(emotions[:1]))
        return planes, frames, Entry(wave, embeddings, speakers[1:][usable[::FRAMES_PER_SLICE]], code)

    def encode(self, wave: Wave) -> Entry:
        return self._hear(wave)[2]

    def prepare(self, mixture: Wave) -> Callable[[Recall], Estimate]:
        planes, frames, heard = self._hear(mixture)
        shared = self._trunk(planes, frames) if self._trunk else [frames]

        def separate(recall: Recall) -> Estimate:
            tokens, summary = reading_of(recall(heard.embeddings))
            (estimate,), (presence,) = self._separate(planes, *shared, tokens[None], summary[None])
            wave = istft(estimate[0] + 1j * estimate[1])[: len(mixture)] * level(mixture)
            return estimate_of(wave, presence, heard.track)

        return separate

    def separate(self, mixture: Wave, recall: Recall) -> Estimate:
        return self.prepare(mixture)(recall)


def with_openvino(weights: Mapping[str, np.ndarray], integers: bool = True) -> BandnetBackbone:
    from earmark.backbones.bandnet.graph import compiled

    def passes(graphs: tuple[Path, ...]) -> list[Callable[..., list[Array]]]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda graph: compiled(graph, weights, integers), graphs))

    @cache
    def slider() -> Slider:
        listen, separate = passes(SLIDING_GRAPHS)
        return BandnetSlider(listen, separate, SIZES["small"])

    listen, trunk, head = passes(GRAPHS)
    return BandnetBackbone(listen, head, trunk, slider)


def with_torch(size: str, weights: Mapping[str, np.ndarray], device: str) -> BandnetBackbone:
    require_torch(f"a {size} model on {device}", "cuda")
    from earmark.backbones.bandnet.passes import Head, Listen, ListenRecent, SeparateRecent, Trunk, network_from

    try:
        network = network_from(SIZES[size], weights).to(device)
    except RuntimeError as error:
        raise EarmarkError(f"cannot run the model on {device}: {' '.join(str(error).split())[:200]}") from error
    slider = BandnetSlider(ListenRecent(network).run, SeparateRecent(network).run, SIZES[size])
    return BandnetBackbone(Listen(network).run, Head(network).run, Trunk(network).run, lambda: slider)
