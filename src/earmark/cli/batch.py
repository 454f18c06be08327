"""Take a voice out of each recording in a folder or a table."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

import earmark
from earmark.cli.options import add_extraction_arguments, extraction_choices, positive
from earmark.cli.progress import progress_bar
from earmark.cli.wording import counted, duration, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: earmark batch calls/ --voice ana.wav -o ana/"
    add = parser.add_argument
    add("recordings", metavar="RECORDINGS", help="a folder, or a CSV file with the columns recording and voice")
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="for the voices; the same command resumes")
    add(
        "--voice",
        action="append",
        default=[],
        metavar="SAMPLE",
        help="for recordings with no voice of their own: a file, a stretch or an enrolled name (repeatable)",
    )
    add("--format", default="wav", help="wav (the default), flac, aiff, mp3, m4a, ogg or opus")
    add("--rest", action="store_true", help="also write everything but that person")
    add("--turns", metavar="FORMAT", help="also write when they speak: rttm, csv, or txt for Audacity labels")
    add("--jobs", type=positive, metavar="N", help="recordings at a time (one for each core, or one with CUDA)")
    add("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT, or auto")

    add_extraction_arguments(parser)


def run(options: Namespace) -> None:
    from earmark.batches.outcomes import TABLE

    with progress_bar() as progress:
        outcomes = earmark.batch(
            options.recordings,
            options.output,
            options.voice,
            format=options.format,
            rest=options.rest,
            turns=options.turns,
            jobs=options.jobs,
            ray=options.ray,
            progress=progress,
            **extraction_choices(options),
        )
    count = Counter(outcome.status for outcome in outcomes)
    done = counted(count["found"] + count["not found"], "recording")
    length = duration(sum(outcome.seconds or 0 for outcome in outcomes))
    skipped = sum(outcome.skipped for outcome in outcomes)
    earlier = f", {skipped} of them earlier" if skipped else ""
    table = printable(str(options.output / TABLE))
    print(f"Finished {done} ({length}){earlier}; the voice is in {count['found']}. See {table}.")
    if first := next((outcome for outcome in outcomes if outcome.status == "failed"), None):
        raise earmark.EarmarkError(f"{count['failed']} failed, starting with {first.recording}: {first.error}")
