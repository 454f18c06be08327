"""Score extraction on test scenes, with evolving and with static enrollment."""

__lazy_modules__ = ["earmark.audio.spectrum", "earmark.evaluation.scenes", "earmark.evaluation.scoring"]

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import earmark
from earmark.audio.spectrum import RATE
from earmark.cli.options import add_memory_settings, add_model_arguments, settings_from
from earmark.cli.progress import progress_bar
from earmark.errors import EarmarkError
from earmark.evaluation.scenes import read_scene, scenes_in
from earmark.evaluation.scoring import LABELS, scores_of, summary

MODES = ("static", "evolving")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scenes", type=Path, metavar="SCENES", help="a folder from 'earmark mix'")
    parser.add_argument("--mode", choices=MODES, action="append", help="score only this one")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_memory_settings(parser.add_argument_group("memory").add_argument)
    add_model_arguments(parser)


def _table(figures: Mapping[str, Mapping[str, tuple[float, float, float]]], count: int) -> str:
    rows = [[f"{count} scene{'s' * (count > 1)}; mean (95% interval)", *figures]]
    for name, label in LABELS.items():
        cells = ["{:.1f} ({:.1f} to {:.1f})".format(*mode[name]) if name in mode else "" for mode in figures.values()]
        rows += [[label, *cells]] * any(cells)
    return "\n".join(f"{label:<34}" + "".join(f"{cell:>26}" for cell in cells) for label, *cells in rows)


def run(options: Namespace) -> None:
    folders, scores = scenes_in(options.scenes), defaultdict(list)
    how = {"settings": settings_from(options), "model": options.model, "device": options.device}
    with progress_bar() as progress:
        for done, folder in enumerate(folders):
            progress("scoring", done, len(folders))
            scene = read_scene(folder)
            for mode in dict.fromkeys(options.mode or MODES):
                try:
                    result = earmark.extract(scene.mixture, scene.voice, RATE, mode == "evolving", **how)
                except EarmarkError as error:
                    raise EarmarkError(f"{folder}: {error}") from error
                scores[mode].append(scores_of(scene, result.audio))
    figures = {mode: summary(own) for mode, own in scores.items()}
    named = {mode: {name: figure._asdict() for name, figure in own.items()} for mode, own in figures.items()}
    print(json.dumps(named) if options.json else _table(figures, len(folders)))
