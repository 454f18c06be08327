"""The bundled network, on each runtime."""

import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from clips import CARDS, ITALIAN, READER, RUSSIAN, SAMPLE, TALK, TRUTH, snr
from safetensors.numpy import save_file

from earmark import EarmarkError
from earmark.assets import BUNDLED
from earmark.backbones import compiled
from earmark.backbones.bandnet import graph
from earmark.backbones.bandnet.backbone import BandnetBackbone, with_openvino, with_torch
from earmark.backbones.bandnet.passes import Listen, Separate, network_from
from earmark.backbones.bandnet.shape import SIZES, WINDOW
from earmark.extraction.backbone import Enrollment
from earmark.models import load_model, read_model, write_model
from earmark.training.bandnet import BandnetObjective


def separated(backbone):
    enrollment = Enrollment((backbone.encode(SAMPLE[:WINDOW]),), (backbone.encode(READER[2 * WINDOW :][:25_600]),))
    return backbone.separate(TALK[:WINDOW], lambda _: enrollment)


def test_the_stored_graphs_are_the_network_and_lose_under_a_tenth_of_a_decibel():
    """If this fails after a change to the network, run `python -m earmark.backbones.bandnet.export`."""
    fast, plain = separated(load_model(device="cpu")), separated(with_torch(*read_model(BUNDLED), "cpu"))
    assert snr(fast.wave, plain.wave) > 30
    assert snr(fast.wave, TRUTH[:WINDOW]) > snr(plain.wave, TRUTH[:WINDOW]) - 0.1
    np.testing.assert_allclose(fast[1:4], plain[1:4], atol=0.1)


def test_the_trunk_and_then_the_head_are_the_network_that_is_trained():
    size, weights = read_model(BUNDLED)
    network = network_from(SIZES[size], weights)
    whole = separated(BandnetBackbone(Listen(network).run, Separate(network).run))
    for ours, theirs in zip(separated(with_torch(size, weights, "cpu")), whole, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_an_embedding_in_use_is_the_one_in_a_padded_training_batch():
    wave = SAMPLE[:25_600] / SAMPLE[:25_600].std()
    batch = torch.tensor(np.stack([np.pad(wave, (0, WINDOW - len(wave))), 20 * RUSSIAN[:WINDOW]]))
    size, weights = read_model(BUNDLED)
    objective = BandnetObjective(network_from(SIZES[size], weights), 0, torch.float32)
    pooled = objective.hear(batch, torch.tensor([len(wave), WINDOW]))[3]
    in_training = objective.network.listener.embeddings(pooled)[0][0].numpy()
    assert in_training @ with_torch(size, weights, "cpu").encode(wave).embeddings.speaker > 0.9999


def test_each_voice_is_nearest_to_itself():
    first, second = (
        np.stack([load_model().encode(clip[start : start + WINDOW]).embeddings.speaker for clip in clips])
        for clips in [(READER, ITALIAN, RUSSIAN, CARDS)]
        for start in (0, WINDOW)
    )
    assert (first @ second.T).argmax(1).tolist() == [0, 1, 2, 3]


def test_extraction_loads_neither_pytorch_nor_anything_that_reports_home(files):
    script = (
        "import sys, earmark; earmark.extract('talk.wav', 'sample.wav', device='cpu');"
        "print([m for m in sys.modules if m.startswith(('torch', 'earmark.training')) or 'telemetry' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).strip() == "[]"


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.write_bytes(BUNDLED.read_bytes()[:100_000]), "damaged"),
        (lambda path: torch.save({"a": torch.ones(1)}, path), "damaged, or is not an Earmark model"),
        (lambda path: save_file({"a": np.ones(1)}, path), "not an Earmark model"),
        (lambda path: save_file({}, path, {"format": "earmark-model", "version": "99"}), "newer Earmark"),
        (lambda path: write_model(path, "small", {"origin": np.ones(3)}), "do not fit"),
        (lambda path: write_model(path, "small", {"origin": np.full(3, np.nan)}), "not numbers"),
    ],
)
def test_a_bad_model_is_named(tmp_path, write, message):
    write(tmp_path / "model.safetensors")
    with pytest.raises(EarmarkError, match=message):
        load_model(tmp_path / "model.safetensors", "cpu")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 runs in integers")
def test_a_cpu_without_bfloat16_multiplies_bytes_and_gives_nearly_the_same(monkeypatch):
    for module in (graph, compiled):
        monkeypatch.setattr(module, "has_bf16", lambda: False)
    size, weights = read_model(BUNDLED)
    backbone = with_openvino(weights)
    assert snr(separated(backbone).wave, separated(with_torch(size, weights, "cpu")).wave) > 40
    with backbone._separate._request() as request:
        layers = [op.get_rt_info() for op in request.get_compiled_model().get_runtime_model().get_ops()]
    kinds = [layer["runtimePrecision"].astype(str) for layer in layers if layer["layerType"] == "Convolution"]
    assert sum(kind in ("i8", "u8") for kind in kinds) == 4 * len(SIZES[size].head)
