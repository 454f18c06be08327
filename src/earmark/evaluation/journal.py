"""Finished trials, written down as they come, so that a stopped evaluation can go on."""

import json
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np

from earmark.assets import DEMO
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import read_speech
from earmark.evaluation.layouts import Test
from earmark.evaluation.scoring import Row
from earmark.extraction.backbone import Backbone, Enrollment
from earmark.files import replacing

FORMAT = "earmark-journal 1"


def digest(test: Test) -> str:
    """It changes if the test does, or any of its files, or Earmark."""
    if isinstance(test, Path):
        files = set(test.iterdir())
    else:
        files = {clip.cut.path for clip in test.clips} | {segment.other.path for segment in test.segments}
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(files)]
    return sha256(ascii((version("earmark"), test, stamps)).encode()).hexdigest()[:24]


def _signature(backbone: Backbone) -> list[float]:
    """A few of its answers, which tell a model from another whatever files and code it is made of."""
    sample, mixture = (read_speech(DEMO / f"{name}.flac")[: backbone.window] for name in ("sample", "recording"))
    entry = backbone.encode(sample)
    wave = backbone.separate(mixture, lambda _: Enrollment((entry,), (entry,))).wave
    parts = (wave[:: len(wave) // 64], *entry.embeddings)
    return [float(value) for part in parts for value in part[:64] / (np.linalg.norm(part[:64]) + 1e-12)]


class Journal:
    """A line of JSON for each trial, below one that says which model made them.

    That model is known by its answers in floating point, since rounding moves them as far as a little training does.
    """

    def __init__(self, path: Path, backbone: Backbone) -> None:
        self._path, signature = path, _signature(backbone)
        self.done: dict[str, list[Row]] = {}
        if not path.exists():
            with replacing(path) as file:
                file.write(json.dumps({"format": FORMAT, "model": signature}).encode())
        first, *lines = path.read_bytes().split(b"\n")
        try:
            head = json.loads(first)
            kind, model = head["format"], np.array(head["model"], float)
        except (ValueError, KeyError, TypeError) as error:
            raise EarmarkError(f"{path} is damaged, or is not Earmark's; choose another folder") from error
        if kind != FORMAT:
            raise EarmarkError(f"{path} is from a newer Earmark; upgrade to open it")
        if model.shape != (len(signature),) or not np.allclose(model, signature, rtol=0, atol=1e-3):
            raise EarmarkError(f"{path.parent} holds the scores of another model; choose another folder")
        for line in lines:
            with suppress(ValueError, TypeError):  # a line that was cut off by a kill is done again
                key, rows = json.loads(line)
                self.done[key] = [Row(*row) for row in rows]

    def add(self, key: str, rows: Sequence[Row]) -> None:
        with self._path.open("a") as file:
            file.write("\n" + json.dumps([key, rows]))
