"""The options that several commands share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from earmark.backbones.devices import DEVICES
from earmark.extraction.settings import Settings


def add_device(add: Callable[..., object]) -> None:
    add("--device", choices=DEVICES, default="auto", help="auto uses CUDA if it can")


def add_model_arguments(parser: ArgumentParser) -> None:
    network = parser.add_argument_group("network")
    network.add_argument("--model", metavar="FILE", help="a model from 'earmark train' (default: the bundled one)")
    add_device(network.add_argument)


def add_memory_settings(add: Callable[..., object]) -> None:
    add("--k", type=int, default=Settings.k, help="entries recalled by speaker, and by emotion (%(default)s)")
    add("--tau", type=float, default=Settings.tau, help="the likeness that admits an estimate (%(default)s)")
    add("--alpha", type=float, default=Settings.alpha, help="the weight of emotion in eviction (%(default)s)")
    add("--capacity", type=int, default=Settings.capacity, help="the most entries kept (%(default)s)")


def settings_from(options: Namespace) -> Settings:
    return Settings(options.k, options.tau, options.alpha, options.capacity)
