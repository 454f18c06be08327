"""Make test scenes, with their right answers, from a folder of speech."""

__lazy_modules__ = ["earmark.evaluation.corpora", "earmark.evaluation.recipes", "earmark.evaluation.scenes"]

from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.cli.progress import progress_bar
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import sounds_in, utterances_in
from earmark.evaluation.recipes import Studio
from earmark.evaluation.scenes import write_scene

COUNTS = {"pairs": 300, "moods": 44, "meetings": 24, "absent": 24}
MOST_SCENES = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", choices=COUNTS, help="two at once; changing emotions; taking turns; a target who is not there")
    add("speech", type=Path, metavar="SPEECH", help="a folder with a folder of utterances for each speaker")
    add("-o", "--out", required=True, type=Path, metavar="FOLDER", help="a new or empty folder")
    add("--count", type=int, help=f"how many scenes ({', '.join(map(str, COUNTS.values()))} by recipe)")
    add("--noise", type=Path, metavar="FOLDER", help="background sounds, for meetings and absent")
    add("--rooms", type=Path, metavar="FOLDER", help="room impulse responses, for meetings and absent")
    add("--seed", type=int, default=0, help="(%(default)s)")


def run(options: Namespace) -> None:
    count = COUNTS[options.recipe] if options.count is None else options.count
    if not 1 <= count <= MOST_SCENES or options.seed < 0:
        raise EarmarkError(f"the count must be from 1 to {MOST_SCENES}, and the seed zero or more")
    if options.out.exists() and any(options.out.iterdir()):
        raise EarmarkError(f"{options.out} is not empty; choose another folder")
    rooms, noises = (sounds_in(folder) if folder else [] for folder in (options.rooms, options.noise))
    draw = getattr(Studio(utterances_in(options.speech), rooms, noises, options.seed), options.recipe)
    with progress_bar() as progress:
        for i in range(count):
            write_scene(options.out / f"{i:05}", draw())
            progress("mixing", i + 1, count)
    print(f"Wrote {count} scene{'s' * (count > 1)} to {options.out}. Score them with 'earmark evaluate'.")
