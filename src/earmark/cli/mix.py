"""Make test scenes or sessions, with their right answers, from a folder of speech."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from earmark.cli.options import positive
from earmark.cli.progress import progress_bar
from earmark.cli.wording import counted
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import sounds_in
from earmark.evaluation.listing import write_sessions
from earmark.evaluation.recipes import Studio
from earmark.evaluation.scenes import write_scene
from earmark.evaluation.sessions import draw_sessions
from earmark.evaluation.sexes import labelled_speech

COUNTS = {"pairs": 300, "moods": 44, "meetings": 24, "absent": 24}
MOST_SCENES = 100_000


def add_session_arguments(add: Callable[..., object]) -> None:
    add("--segments", type=positive, metavar="N", help="at most this many segments of each session")
    add("--speakers", type=Path, metavar="FILE", help="their sexes: a line for each, with the name and then F or M")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recipe",
        choices=[*COUNTS, "sessions"],
        help="two at once; changing emotions; taking turns; a target who is not there; the paper's sessions",
    )
    add("speech", type=Path, metavar="SPEECH", help="a folder with a folder of utterances for each speaker")
    add("-o", "--out", required=True, type=Path, metavar="FOLDER", help="a new or empty folder")
    add("--count", type=int, help=f"how many ({', '.join(map(str, COUNTS.values()))}, or a session for each speaker)")
    add("--noise", type=Path, metavar="FOLDER", help="background sounds, for meetings and absent")
    add("--rooms", type=Path, metavar="FOLDER", help="room impulse responses, for meetings and absent")
    add("--seed", type=int, default=0, help="(%(default)s)")
    add_session_arguments(parser.add_argument_group("sessions").add_argument)


def run(options: Namespace) -> None:
    count = COUNTS.get(options.recipe, MOST_SCENES) if options.count is None else options.count
    if not 1 <= count <= MOST_SCENES or options.seed < 0:
        raise EarmarkError(f"the count must be from 1 to {MOST_SCENES}, and the seed zero or more")
    if options.out.exists() and any(options.out.iterdir()):
        raise EarmarkError(f"{options.out} is not empty; choose another folder")
    speech = labelled_speech(options.speech, options.speakers)
    with progress_bar() as progress:
        if options.recipe == "sessions":
            sessions = [session.first(options.segments) for session in draw_sessions(speech, options.seed)[:count]]
            count, kind = len(sessions), "session"
            write_sessions(options.out, sessions, lambda done: progress("mixing", done, count))
        else:
            rooms, noises = (sounds_in(folder) if folder else [] for folder in (options.rooms, options.noise))
            draw, kind = getattr(Studio(speech, rooms, noises, options.seed), options.recipe), "scene"
            for i in range(count):
                write_scene(options.out / f"{i:05}", draw())
                progress("mixing", i + 1, count)
    print(f"Wrote {counted(count, kind)} to {options.out}. Score them with 'earmark evaluate'.")
