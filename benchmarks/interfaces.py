"""Time each feature through each interface, in seconds on the clock, at several lengths and rates."""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import soundfile
from speed import EARMARK, SPEECH, cost_of, write_talk

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from serving import serving

import earmark

SAMPLE = SPEECH / "reader.flac"
POLL = 0.2  # seconds, as the page does


def timed(call, *arguments, **options) -> str:
    began = time.perf_counter()
    call(*arguments, **options)
    return f"{time.perf_counter() - began:.2f}"


def command(*arguments: str | Path) -> str:
    seconds, megabytes = cost_of(*EARMARK, *arguments)
    return f"{seconds:.2f} ({megabytes:.0f} MB)"


def streamed(talk: Path) -> None:
    rate = soundfile.info(talk).samplerate
    stream = earmark.Stream(SAMPLE, rate)
    for block in soundfile.blocks(talk, rate // 100, dtype="float32"):
        stream.push(block)
    stream.flush()


def served(server, talk: Path) -> None:
    """What the page does: upload, extract, download."""
    with talk.open("rb") as file:
        recording = server.finish(server.send_file(file), POLL)["id"]
    server.file(server.finish(server.extract(recording, {"name": "reader"}), POLL), "voice.wav")


def jobs_on(talk: Path, folder: Path, server) -> dict:
    out = folder / "out.wav"
    return {
        "earmark extract": partial(command, "extract", talk, "--voice", SAMPLE, "-o", out),
        "earmark.extract": partial(timed, earmark.extract, talk, SAMPLE, output=out),
        "earmark batch": partial(command, "batch", talk.parent, "--voice", SAMPLE, "-o", folder / "batch"),
        "page": partial(timed, served, server, talk),
        "earmark split": partial(command, "split", talk, "-o", folder / "tracks"),
        "earmark identify": partial(command, "identify", talk),
        "earmark.embed": partial(timed, earmark.embed, talk),
        "earmark.Stream": partial(timed, streamed, talk),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=["3@16000", "600@16000"], metavar="SECONDS@HERTZ")
    parser.add_argument("--without", nargs="+", default=[], metavar="WORD", help="skip the columns named with these")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (calls := (folder := Path(name)) / "calls").mkdir()
        os.environ["EARMARK_LIBRARY"] = str(folder / "voices.sqlite")
        earmark.enroll("reader", SAMPLE)
        streamed(talk := write_talk(calls / "talk.wav", 3))  # loading the model is timed in the commands only
        with serving(folder) as server:
            jobs = jobs_on(talk, folder, server)
            jobs = {column: job for column, job in jobs.items() if not any(word in column for word in options.without)}
            print("| Input |", " | ".join(jobs), "|")
            for size in options.inputs:
                write_talk(talk, *map(int, size.split("@")))
                print(f"| {size} |", " | ".join(job() for job in jobs.values()), "|", flush=True)


if __name__ == "__main__":
    main()
