"""Write a track for each person in a recording, and who speaks when."""

import json
from argparse import ArgumentParser, Namespace

import earmark
from earmark.cli.options import add_extraction_arguments, extraction_choices
from earmark.cli.progress import progress_bar
from earmark.cli.wording import counted, duration, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: earmark split meeting.mp4 -o tracks"
    add = parser.add_argument
    add("recording", metavar="RECORDING", help="any audio or video file")
    add("-o", "--output", required=True, metavar="FOLDER", help="for the tracks and turns.rttm")
    add(
        "--voice",
        action="append",
        default=[],
        metavar="SAMPLE",
        help="once for each person: a file, a stretch such as 1:05-1:12, or an enrolled name (default: find them)",
    )
    add("--people", type=int, metavar="N", help="how many people to find, if you know")
    add("--format", default="wav", help="of the tracks: wav (the default), flac, aiff, mp3, m4a, ogg or opus")
    add("--turns", metavar="FILE", help="also write who speaks when: .txt for Audacity labels, .csv or .rttm")
    add("--json", action="store_true", help="print the result as JSON")

    add_extraction_arguments(parser)


def _line(name: str, track: earmark.Extraction) -> str:
    said = f"{duration(track.spoken)} in {counted(len(track.turns), 'turn')}" if track.found else "not found, so silent"
    return printable(f"{name}: {said} ({track.path and track.path.name})")


def _as_data(name: str, track: earmark.Extraction) -> dict[str, object]:
    return {
        "name": name,
        "label": track.path and track.path.stem,
        "output": str(track.path),
        "found": track.found,
        "spoken_seconds": round(track.spoken, 3),
        "turns": [turn._asdict() for turn in track.turns],
    }


def run(options: Namespace) -> None:
    with progress_bar() as progress:
        tracks = earmark.split(
            options.recording,
            options.voice,
            output=options.output,
            count=options.people,
            format=options.format,
            turns=options.turns,
            progress=progress,
            **extraction_choices(options),
        )
    if options.json:
        print(json.dumps({"people": [_as_data(*one) for one in tracks.items()]}))
    else:
        print("\n".join(_line(*one) for one in tracks.items()) or "Nobody speaks, so there are no tracks.")
