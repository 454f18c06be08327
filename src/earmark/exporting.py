"""Bandnet as two ONNX files that take and give plain sound, for programs that cannot run Earmark.

They are spliced from the graphs that Earmark itself runs, so making them needs no PyTorch.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper, parser, shape_inference

from earmark.assets import BUNDLED
from earmark.audio.spectrum import HOP, RATE, istft, stft
from earmark.backbones.bandnet.backbone import GRAPHS
from earmark.backbones.bandnet.exchange import weight_for
from earmark.backbones.bandnet.shape import EMOTION, FRAMES, FRAMES_PER_TOKEN, SIZES, SPEAKER, WINDOW
from earmark.errors import EarmarkError
from earmark.files import keep_apart, replacing
from earmark.models import read_model
from earmark.stored import Tensors

LABEL = {"format": "earmark-onnx", "version": "1", "sample_rate": str(RATE), "window": str(WINDOW)}
TOKEN = SIZES["small"].frame

# In ONNX's own text syntax, these follow `BandnetBackbone` step by step.
HEAR = f"""
    length = Shape(wave)
    square = Mul(wave, wave)
    power = ReduceMean(square)
    root = Sqrt(power)
    level = Add(root, tiny)
    levelled = Div(wave, level)
    missing = Sub(window, length)
    silence = ConstantOfShape(missing)  # which fails on a wave that is too long, where Pad would cut it
    padded = Concat<axis = 0>(levelled, silence)
    signal = Unsqueeze(padded, first_two)
    bins = Conv<strides = [{HOP}], pads = [{HOP}, {HOP}]>(signal, analysis)
    planes = Reshape(bins, as_planes)
    spectrum = Transpose<perm = [0, 1, 3, 2]>(planes)
    usable = LessOrEqual(frame_starts, length)
    frames, all_tokens, speakers, emotions = earmark.listen(spectrum, usable)
"""
TEXTS = {
    "encode": f"""(float[samples] wave) => (
        float[tokens, {TOKEN}] sample_tokens, float[tokens, {TOKEN}] memory_tokens,
        float[{SPEAKER}] speaker, float[{EMOTION}] emotion
    ) {{ {HEAR}
        filled = LessOrEqual(token_starts, length)
        kept = Compress<axis = 2>(all_tokens, filled)
        as_sample, as_memory = Split<num_outputs = 2>(kept)
        sample_tokens = Squeeze(as_sample, first_two)
        memory_tokens = Squeeze(as_memory, first_two)
        speaker = Gather(speakers, zero)
        emotion = Gather(emotions, zero)
    }}""",
    "separate": f"""(
        float[samples] wave, float[tokens, {TOKEN}] tokens, float[{SPEAKER}] speaker, float[{SPEAKER}] learned
    ) => (float[samples] voice, float[frames, 3] presence) {{ {HEAR}
        both = Concat<axis = 0>(speaker, learned)
        summary = Unsqueeze(both, first)
        enrolled = Unsqueeze(tokens, first)
        bands, shared = earmark.trunk(spectrum, frames)
        estimate, all_presence = earmark.head(spectrum, bands, shared, enrolled, summary)
        estimate_planes = Transpose<perm = [0, 1, 3, 2]>(estimate)
        estimate_bins = Reshape(estimate_planes, as_bins)
        whole = ConvTranspose<strides = [{HOP}], pads = [{HOP}, {HOP}]>(estimate_bins, synthesis)
        flat = Squeeze(whole, first_two)
        cut = Slice(flat, first, length)
        voice = Mul(cut, level)
        by_frame = Squeeze(all_presence, first)
        filled = Squeeze(usable, first)
        presence = Compress<axis = 0>(by_frame, filled)
    }}""",
}


def _constants() -> dict[str, np.ndarray]:
    """The transforms become convolutions, which every runtime has. Their kernels are our own impulse responses."""
    impulses, spectra = np.eye(2 * HOP, dtype=np.float32), np.zeros((2 * HOP, 3, HOP), np.complex64)
    spectra[:, 1] = impulses[:, :HOP] + 1j * impulses[:, HOP:]
    responses, starts = stft(impulses)[:, 1].T, np.arange(FRAMES) * HOP
    return {
        "analysis": np.concatenate([responses.real, responses.imag])[:, None].astype(np.float32),
        "synthesis": istft(spectra)[:, None].astype(np.float32),
        "tiny": np.array(1e-12, np.float32),
        "window": np.array([WINDOW]),
        "zero": np.array(0),
        "first": np.array([0]),
        "first_two": np.array([0, 1]),
        "as_planes": np.array([1, 2, HOP, FRAMES]),
        "as_bins": np.array([1, 2 * HOP, FRAMES]),
        "frame_starts": starts[None],
        "token_starts": starts[::FRAMES_PER_TOKEN],
    }


def _as_function(name: str, part: onnx.ModelProto) -> onnx.FunctionProto:
    graph = part.graph
    constants = [helper.make_node("Constant", [], [tensor.name], value=tensor) for tensor in graph.initializer]
    inputs, outputs = ([value.name for value in values] for values in (graph.input, graph.output))
    return helper.make_function("earmark", name, inputs, outputs, [*constants, *graph.node], part.opset_import)


def _fitting(weights: Tensors, place: onnx.ValueInfoProto) -> np.ndarray:
    kind = place.type.tensor_type
    weight: np.ndarray = weight_for(place.name, (axis.dim_value for axis in kind.shape.dim), weights)
    return weight.astype(helper.tensor_dtype_to_np_dtype(kind.elem_type))


def _name_the_casts(model: onnx.ModelProto) -> None:
    """ONNX Runtime prints a warning for each CastLike that it tries to fold."""
    graph = shape_inference.infer_shapes(model).graph
    kinds = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    for node in model.graph.node:
        if node.op_type == "CastLike":
            node.op_type = "Cast"
            node.attribute.append(helper.make_attribute("to", kinds[node.output[0]]))
            del node.input[1]


def _spliced(name: str, parts: Mapping[str, onnx.ModelProto], weights: Tensors) -> onnx.ModelProto:
    graph, values = parser.parse_graph(f"{name} {TEXTS[name]}"), _constants()
    for call in (node for node in graph.node if node.domain == "earmark"):
        for place in parts[call.op_type].graph.input[len(call.input) :]:
            call.input.append(place.name)
            values[place.name] = _fitting(weights, place)
    like = parts["listen"]
    model = helper.make_model(
        graph,
        functions=[_as_function(*part) for part in parts.items()],
        opset_imports=[*like.opset_import, helper.make_opsetid("earmark", 1)],
        ir_version=like.ir_version,
        producer_name="earmark",
    )
    model = inliner.inline_local_functions(model)
    del model.functions[:], model.opset_import[len(like.opset_import) :]
    used = {value for node in model.graph.node for value in node.input}
    model.graph.initializer.extend(numpy_helper.from_array(v, key) for key, v in values.items() if key in used)
    _name_the_casts(model)
    helper.set_model_props(model, LABEL)
    return model


def export_onnx(folder: Path, model: Path = BUNDLED) -> list[Path]:
    """Write encode.onnx and separate.onnx. See docs/other-tools.md."""
    size, weights = read_model(model)
    if size != "small":
        raise EarmarkError(f"{model} is a {size} model; only the bundled size, small, can be exported")
    paths = [folder / f"{name}.onnx" for name in TEXTS]
    keep_apart(paths, [model])
    parts = {graph.stem: onnx.load(graph) for graph in GRAPHS}
    made = [_spliced(path.stem, parts, weights) for path in paths]
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as both:  # neither replaces an older one unless both can be written
        for path, spliced in zip(paths, made, strict=True):
            with replacing(path, together=both) as file:
                file.write(spliced.SerializeToString())
    return paths
