"""From the file that `--model` names to a recogniser."""

import hashlib
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import NoReturn

import numpy as np

from earmark.assets import BUNDLED, DEMO
from earmark.audio.activity import find_speech
from earmark.audio.reading import open_recording, read
from earmark.audio.spectrum import RATE
from earmark.backbones.bandnet.backbone import GRAPHS, BandnetBackbone
from earmark.backbones.devices import require_torch
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Backbone
from earmark.models import load_model
from earmark.speakers.calibration import Calibration
from earmark.speakers.listener import Listener
from earmark.speakers.recogniser import Recogniser
from earmark.speakers.systems.table import NEEDED
from earmark.stored import holds, pack, unpack


def calibration_beside(model: Path) -> Path:
    return model.with_name(f"{model.name}.calibration")


def _deaf(*_: object) -> NoReturn:
    raise AssertionError("a listener does not separate")


def listener_of(model: Path) -> Listener:
    """An extractor's speaker encoder, not yet calibrated."""
    weights, notes = unpack("model", model)
    backbone: Backbone
    if (notes.get("backbone"), notes.get("size")) == ("bandnet", "small"):
        from earmark.backbones.bandnet.graph import compiled

        backbone = BandnetBackbone(compiled(GRAPHS[0], weights), _deaf)  # the larger graph is never compiled
    else:
        backbone = load_model(model, "cpu")
    with model.open("rb") as file:
        identity = hashlib.file_digest(file, "sha256").hexdigest()
    return Listener(identity, lambda piece: backbone.encode(piece[: backbone.window]).embeddings.speaker)


def _tells_the_demo_apart(listener: Listener) -> bool:
    both, sample, same = (read(open_recording(DEMO / f"{name}.flac"))[0] for name in ("recording", "sample", "truth"))
    known, *heard = (listener.embed(find_speech([wave])) for wave in (sample, same, both - same))
    for_same, for_other = listener.calibration.evidence(
        listener.scores(np.stack(heard), known), len(same) / RATE, len(sample) / RATE
    )
    return bool(for_same > 0 > for_other)


def pack_calibration(listener: Listener) -> bytes:
    return pack("calibration", {"calibration": listener.calibration.as_array()}, {"model": listener.identity})


def _stored_calibration(model: Path) -> tuple[str | None, Calibration]:
    tensors, notes = unpack("calibration", calibration_beside(model))
    return notes.get("model"), Calibration.from_array(tensors.get("calibration", np.zeros(0)))


def _calibrated_listener(model: Path) -> Listener:
    """A model with no calibration of its own borrows the bundled one's, which fits those tuned from it."""
    listener = listener_of(model)
    if calibration_beside(model).exists():
        made_for, calibration = _stored_calibration(model)
        if made_for == listener.identity:
            return replace(listener, calibration=calibration)
    if _tells_the_demo_apart(borrowing := replace(listener, calibration=_stored_calibration(BUNDLED)[1])):
        return borrowing
    raise EarmarkError(f"{model} cannot tell voices apart until it is calibrated; see 'earmark calibrate --help'")


@lru_cache(maxsize=2)
def _load(path: Path, _modified: tuple[int, ...]) -> Recogniser:
    if not (path.is_file() and holds("recogniser", path)):
        return _calibrated_listener(path)
    require_torch(str(path), "speakers", *NEEDED)
    from earmark.speakers.systems.model import read_system

    return read_system(path)


def load_recogniser(path: str | PathLike[str] | None = None) -> Recogniser:
    """The bundled extractor's listener, or the recogniser in a model file. It is loaded once and then shared."""
    path = Path(path or BUNDLED).absolute()
    return _load(path, tuple(file.stat().st_mtime_ns for file in (path, calibration_beside(path)) if file.exists()))
