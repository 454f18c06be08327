"""The files that ship with the package."""

from pathlib import Path

BUNDLED = Path(__file__).with_name("bandnet-small.safetensors")
DEMO = Path(__file__).with_name("demo")
