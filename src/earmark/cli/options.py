"""The options that several commands share."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from earmark.backbones.devices import DEVICES
from earmark.cli.voice_options import add_library
from earmark.extraction.settings import Settings
from earmark.parts import PRESETS, Parts

MEMORY_SETTINGS = {
    "k": "entries recalled by speaker, and by emotion",
    "tau": "the likeness that admits an estimate",
    "alpha": "the weight of emotion in eviction",
    "capacity": "the most entries kept",
}


class _SetPart(Action):
    """Gathers options into one `Parts`, in `options.model`, so that no command can overlook one of them."""

    def __call__(self, _parser: ArgumentParser, options: Namespace, value: Any, _option: str | None = None) -> None:
        change: dict[str, Any] = {self.const: True if self.nargs == 0 else value}
        options.model = replace(Parts.of(options.model), **change)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)


def add_device(add: Callable[..., object]) -> None:
    add("--device", choices=DEVICES, default="auto", help="auto uses CUDA if it can")


def add_model_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("networks", "Each NAME is a file, a published model, or your own file.py:NAME.")
    add = partial(group.add_argument, action=_SetPart, dest="model")
    add("--model", const="backbone", metavar="NAME", help="the backbone: from 'earmark train', or usef-tfgridnet")
    add("--speaker-encoder", const="speaker_encoder", metavar="NAME", help="for the memory, such as ecapa")
    add("--emotion-encoder", const="emotion_encoder", metavar="NAME", help="for the memory, such as emotion2vec")
    add("--preset", const="preset", choices=PRESETS, help="the EvoTSE paper's three networks and its settings")
    add("--download", const="download", nargs=0, help="fetch published models from Hugging Face if they are not here")
    add("--exact", const="exact", nargs=0, help="run TF-GridNet in float32 on the CPU, at half the speed")
    add_device(group.add_argument)


def add_memory_settings(add: Callable[..., object]) -> None:
    for name, meaning in MEMORY_SETTINGS.items():
        default = getattr(Settings, name)
        add(f"--{name}", type=type(default), help=f"{meaning} ({default})")


def settings_from(options: Namespace) -> Settings:
    given = {name: value for name in MEMORY_SETTINGS if (value := getattr(options, name)) is not None}
    return replace(Parts.of(options.model).settings, **given)


def add_extraction_arguments(parser: ArgumentParser, *, saves: bool = False) -> Callable[..., object]:
    """What `extraction_choices` reads. Returns the way to add to the memory's group."""
    add = parser.add_argument_group("memory", "What Earmark learns of a voice as it listens.").add_argument
    add("--static", action="store_true", help="learn nothing from the sound")
    if saves:
        add("--memory", metavar="FILE", help="start from a saved memory, with or instead of --voice")
        add("--save-memory", metavar="FILE", help="at the end, save the samples and what was learned")
    add_library(add)
    add_memory_settings(add)
    add_model_arguments(parser)
    return add


def extraction_choices(options: Namespace) -> dict[str, Any]:
    """The keywords that `extract`, `split`, `batch` and `Stream` have in common."""
    return {
        "evolve": not options.static,
        "library": options.library,
        "settings": settings_from(options),
        "model": options.model,
        "device": options.device,
    }
