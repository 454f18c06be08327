"""Model files, and putting together the parts that a user names."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from earmark.assets import BUNDLED
from earmark.backbones.bandnet import shape as bandnet
from earmark.backbones.bandnet.backbone import with_openvino, with_torch
from earmark.backbones.devices import Device, pick_device, require_torch
from earmark.backbones.fitted import WithEncoders, WithSeparator
from earmark.backbones.gridnet import shape as gridnet
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Backbone, Encoder, Separator
from earmark.files import paths_of, replacing
from earmark.parts import Model, Parts
from earmark.plugins import code_in, plugin
from earmark.published import PUBLISHED, published
from earmark.stored import Tensors, pack, unpack

BACKBONE_OF = dict.fromkeys(bandnet.SIZES, "bandnet") | dict.fromkeys(gridnet.SIZES, "gridnet")
CHECKPOINTS = (".tar", ".pth", ".pt", ".ckpt")

_loading = Lock()


def write_model(path: Path, size: str, weights: Mapping[str, np.ndarray]) -> None:
    halved = {name: w.astype(np.float16) if w.dtype == np.float32 else w for name, w in weights.items()}
    with replacing(path) as file:
        file.write(pack("model", halved, {"backbone": BACKBONE_OF[size], "size": size}))


def read_model(path: Path) -> tuple[str, Tensors]:
    """The network's size and its weights, from a file of ours or a checkpoint of USEF-TFGridNet."""
    if path.suffix.lower() in CHECKPOINTS and not _is_safetensors(path):
        require_torch(f"reading {path}", "paper")
        from earmark.checkpoints import read_checkpoint

        return "gridnet", {name: weight.float().numpy() for name, weight in read_checkpoint(path).items()}
    weights, notes = unpack("model", path)
    if notes.get("backbone") != BACKBONE_OF.get(notes.get("size", ""), ""):
        raise EarmarkError(f"{path} holds a network that this Earmark does not know; upgrade to open it")
    return notes["size"], weights


def _is_safetensors(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(10)[8:] == b'{"'


def _backbone(path: Path, device: str, exact: bool, integers: bool) -> Backbone | Separator:
    size, weights = read_model(path)
    if size in bandnet.SIZES:
        is_exported = (size, device) == ("small", "cpu")
        return with_openvino(weights, integers) if is_exported else with_torch(size, weights, device)
    require_torch("TF-GridNet", "paper")
    from earmark.backbones.gridnet.separator import GridSeparator, network_from, quickened

    network = network_from(size, weights).to(device)
    return GridSeparator(quickened(network) if (size, device, exact) == ("gridnet", "cpu", False) else network)


def _speaker_encoder(path: Path, device: str) -> Encoder:
    require_torch("ECAPA-TDNN", "paper", "kaldi_native_fbank")
    from earmark.encoders.pretrained import ecapa

    return ecapa(path, device)


def _emotion_encoder(path: Path, device: str) -> Encoder:
    require_torch("emotion2vec", "emotion2vec", "funasr")
    from earmark.encoders.pretrained import emotion2vec

    return emotion2vec(path / "model.pt" if path.is_dir() else path, device)


@lru_cache(maxsize=5)  # the paper's three, the bundled model, and one more
def _shared(load: Callable[..., Any], path: Path, _modified: int, *how: object) -> Any:
    return load(path, *how)


def file_of(name: str | PathLike[str], download: bool = False) -> Path:
    is_published = isinstance(name, str) and name in PUBLISHED and not Path(name).is_file()
    return published(str(name), download) if is_published else Path(name).absolute()


def _found(part: Any, download: bool) -> Any:
    if code := code_in(part):
        return plugin(code)
    return file_of(part, download) if isinstance(part, str | PathLike) else part


def _loaded(part: Any, load: Callable[..., Any], *how: object) -> Any:
    if not isinstance(part, Path):
        return part
    return _shared(load, part, part.stat().st_mtime_ns if part.exists() else 0, *how)


def load_model(model: Model = None, device: Device = "auto", *, integers: bool = True) -> Backbone:
    """The bundled model, or the one named. Each file is compiled once and then shared."""
    parts, place = Parts.of(model), pick_device(device)
    backbone, speaker, emotion = (_found(part, parts.download) for part in parts.chosen)
    with _loading:
        speaker, emotion = _loaded(speaker, _speaker_encoder, place), _loaded(emotion, _emotion_encoder, place)
        backbone = _loaded(BUNDLED if backbone is None else backbone, _backbone, place, parts.exact, integers)
        if not hasattr(backbone, "separate"):
            if not (hasattr(backbone, "enroll") and hasattr(backbone, "extract")):
                raise EarmarkError("a backbone needs the methods `enroll` and `extract`")
            backbone = WithSeparator(_loaded(BUNDLED, _backbone, place, False, integers), backbone)
    if not all(encoder is None or callable(encoder) for encoder in (speaker, emotion)):
        raise EarmarkError("an encoder must be a function from a wave to a vector")
    fitted: Backbone = backbone if speaker is None and emotion is None else WithEncoders(backbone, speaker, emotion)
    return fitted


def files_of(model: Model) -> list[Path]:
    """Those of the user's that it is read from, which no output may replace."""
    return paths_of(*(code.file if (code := code_in(part)) else part for part in Parts.of(model).chosen))
