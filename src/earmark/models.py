"""Model files, and the choice of where each one runs."""

from collections.abc import Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from threading import Lock

import numpy as np

from earmark.assets import BUNDLED
from earmark.backbones.bandnet.backbone import with_openvino, with_torch
from earmark.backbones.bandnet.shape import SIZES
from earmark.backbones.devices import Device, pick_device
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Backbone
from earmark.files import replacing
from earmark.stored import Tensors, pack, unpack

_loading = Lock()


def write_model(path: Path, size: str, weights: Mapping[str, np.ndarray]) -> None:
    halved = {name: w.astype(np.float16) if w.dtype == np.float32 else w for name, w in weights.items()}
    with replacing(path) as file:
        file.write(pack("model", halved, {"backbone": "bandnet", "size": size}))


def read_model(path: Path) -> tuple[str, Tensors]:
    """The network's size and its weights."""
    weights, notes = unpack("model", path)
    if notes.get("backbone") != "bandnet" or notes.get("size") not in SIZES:
        raise EarmarkError(f"{path} holds a network that this Earmark does not know; upgrade to open it")
    return notes["size"], weights


@lru_cache(maxsize=2)
def _load(path: Path, _modified: int, device: Device) -> Backbone:
    (size, weights), place = read_model(path), pick_device(device)
    return with_openvino(weights) if (size, place) == ("small", "cpu") else with_torch(size, weights, place)


def load_model(path: str | PathLike[str] | None = None, device: Device = "auto") -> Backbone:
    """The bundled model, or one that `earmark train` wrote. It is compiled once and then shared."""
    path = Path(path or BUNDLED).absolute()
    with _loading:
        return _load(path, path.stat().st_mtime_ns if path.exists() else 0, device)
