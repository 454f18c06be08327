"""One person's voice out of any recording, from a few seconds of them."""

# Imported on first use, so that `earmark --help` does not wait for NumPy and FFmpeg.
__lazy_modules__ = ["earmark.api"]

from earmark.api import Extraction, extract
from earmark.errors import EarmarkError
from earmark.extraction.settings import Settings
from earmark.extraction.turns import Turn

__all__ = ["EarmarkError", "Extraction", "Settings", "Turn", "extract"]
