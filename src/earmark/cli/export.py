"""Write the network as ONNX files, for other runtimes and languages."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.assets import BUNDLED
from earmark.backbones.devices import require
from earmark.cli.wording import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: earmark export -o onnx/"
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="for encode.onnx and separate.onnx")
    add("--model", type=Path, default=BUNDLED, metavar="FILE", help="from 'earmark train' (the bundled one)")


def run(options: Namespace) -> None:
    require("exporting", "onnx", "onnx")
    from earmark.exporting import export_onnx

    print(printable(f"Wrote {' and '.join(map(str, export_onnx(options.output, options.model)))}."))
