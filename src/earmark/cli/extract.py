"""Take one person's voice out of a recording."""

import json
from argparse import ArgumentParser, Namespace

import earmark
from earmark.cli.options import add_extraction_arguments, extraction_choices
from earmark.cli.progress import progress_bar
from earmark.cli.wording import counted, duration


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: earmark extract meeting.mp4 --voice 1:05-1:12 -o ana.wav"
    add = parser.add_argument
    add("recording", metavar="RECORDING", help="any audio or video file")
    add(
        "--voice",
        action="append",
        default=[],
        metavar="SAMPLE",
        help="the person alone: a file, a stretch of the recording such as 1:05-1:12, or an enrolled name (repeatable)",
    )
    add("-o", "--output", required=True, metavar="OUT", help="the voice: .wav, .flac, .aiff, .mp3, .m4a, .ogg or .opus")
    add("--rest", metavar="FILE", help="also write everything but that person")
    add("--turns", metavar="FILE", help="also write when they speak: .rttm, .csv, or .txt for Audacity labels")
    add("--report", metavar="FILE.html", help="also write a page to look at and listen to")
    add("--json", action="store_true", help="print the result as JSON")

    add_to_memory = add_extraction_arguments(parser, saves=True)
    add_to_memory("--learn", action="store_true", help="keep what was learned with the enrolled voice, for next time")


def _closing_line(result: earmark.Extraction) -> str:
    if not result.found:
        return f"The voice was not found in {duration(result.seconds)} of sound, so the output is silent."
    turns = counted(len(result.turns), "turn")
    return f"The voice speaks for {duration(result.spoken)} of {duration(result.seconds)}, in {turns}."


def _as_json(result: earmark.Extraction, output: str) -> str:
    return json.dumps(
        {
            "found": result.found,
            "spoken_seconds": round(result.spoken, 3),
            "seconds": round(result.seconds, 3),
            "sample_rate": result.sample_rate,
            "output": output,
            "turns": [turn._asdict() for turn in result.turns],
        }
    )


def run(options: Namespace) -> None:
    with progress_bar() as progress:
        result = earmark.extract(
            options.recording,
            options.voice,
            output=options.output,
            rest=options.rest,
            turns=options.turns,
            report=options.report,
            memory=options.memory,
            save_memory=options.save_memory,
            learn=options.learn,
            progress=progress,
            **extraction_choices(options),
        )
    print(_as_json(result, options.output) if options.json else _closing_line(result))
