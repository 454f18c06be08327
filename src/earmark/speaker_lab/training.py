"""From folders of speech to a calibrated model: crops, front end, embedder, back ends, calibration."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from earmark.backbones.devices import require_torch
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import Utterance, by_speaker
from earmark.evaluation.rehearsal import FEWEST_SPEAKERS, takes_from, trials_among
from earmark.progress import Progress
from earmark.speaker_lab.clips import clips_in
from earmark.speaker_lab.crops import Crops, draw_crops
from earmark.speaker_lab.fitting import Fitting
from earmark.speaker_lab.recipe import Recipe, stamp
from earmark.speakers.calibration import fit_calibration
from earmark.speakers.systems.backends import Fitted, fit_back_ends
from earmark.speakers.systems.embedders import Design, Pipeline
from earmark.speakers.systems.model import Model, write_system
from earmark.speakers.systems.table import SIZES, model_in
from earmark.stored import unpack
from earmark.training.machine import prepare

MOST_SET_ASIDE = 40
MOST_FOR_BACK_ENDS = 200_000  # crops


def _split(recipe: Recipe) -> tuple[list[Utterance], list[Utterance]]:
    """Speech to learn from, and other people's to calibrate on."""
    people = by_speaker(clip for folder in recipe.speech for clip in clips_in(folder))
    others = by_speaker(clips_in(recipe.valid)) if recipe.valid else people
    spare = [who for who, own in others.items() if len(own) > 1]
    if not recipe.valid:
        count = min(max(len(spare) // 20, FEWEST_SPEAKERS), MOST_SET_ASIDE, len(spare))
        spare = [spare[place * len(spare) // count] for place in range(count)]
    rest = [who for who in people if who not in spare]
    if len(spare) < FEWEST_SPEAKERS or len(rest) < 2:
        need = f"{FEWEST_SPEAKERS} speakers with two or more utterances to calibrate on, and two others to learn from"
        raise EarmarkError(f"training needs {need}; these folders give {len(spare)} and {len(rest)}")
    return [clip for who in rest for clip in people[who]], [clip for who in spare for clip in others[who]]


class Workshop:
    """Trains systems by one recipe. They share crops and features, which stay in `scratch`."""

    def __init__(self, recipe: Recipe, scratch: Path, device: str, progress: Progress) -> None:
        self.recipe, self.scratch, self.device, self.progress = recipe, scratch, torch.device(device), progress
        self.clips, self.aside = _split(recipe)
        prepare(self.device)

    @cached_property
    def crops(self) -> Crops:
        return draw_crops(self.clips, self.recipe, self.scratch, self.device, self.progress)

    def check(self, names: Sequence[str]) -> None:
        """Raises now what would stop one of these systems later."""
        for name in names:
            row = self.recipe.row(name)
            if "words" in row.heads and not any(clip.text for clip in self.clips):
                raise EarmarkError(f"{name} needs transcripts: a text column in index.tsv, or LibriSpeech's .trans.txt")
            if row.front_end == "pretrained":
                self._untrained(name)

    def _untrained(self, name: str) -> tuple[Design, Pipeline]:
        row = self.recipe.row(name)
        design, pretrained = Design(name, self.recipe.size, row.front_end, row.back_end, {}), None
        if row.front_end == "pretrained":
            require_torch("a pretrained front end", "pretrained", "transformers")
            from earmark.speakers.systems.pretrained import fetch

            layout, pretrained = fetch(self.recipe.pretrained, SIZES[design.size].layers)
            design = design._replace(layout=layout)
        torch.manual_seed(self.recipe.seed)
        return design, Pipeline(design, pretrained).to(self.device)

    def _calibrated(self, model: Model) -> Model:
        takes = takes_from(self.aside, model, self.progress)
        fits = {name: fit_calibration(*trials_among(takes, model.scored_by(name))) for name in model.back_ends}
        return replace(model, calibrations=fits)

    def train(self, name: str) -> tuple[Model, float]:
        """With the processor seconds in which its embedder learned."""
        row, (design, pipeline), crops = self.recipe.row(name), self._untrained(name), self.crops
        fitting = Fitting(row, SIZES[design.size], self.recipe.epochs, crops, self.scratch, self.progress)
        frames = fitting.shelved(pipeline.front_end, crops.waves, "features")
        start = time.process_time()
        last, inputs = fitting.fit(pipeline.embedder, frames)
        seconds = time.process_time() - start
        fitted: Fitted = {}
        if row.back_end != "map":
            some = inputs.only(slice(MOST_FOR_BACK_ENDS))
            vectors = torch.cat(list(fitting.through(last, some, "back ends"))).numpy(force=True)
            fitted = fit_back_ends(vectors.astype(np.float64), crops.labels.speakers[: len(some)].numpy())
        return self._calibrated(Model(design, pipeline, fitted, {})), seconds


def train_into(
    folder: Path, names: Sequence[str], recipe: Recipe, cache: Path | None, device: str, progress: Progress
) -> Iterator[Path]:
    """Each model's file, as it is done. One that this recipe has already made is kept, and no other is replaced."""
    paths = {name: model_in(folder, name) for name in names}
    for path in filter(Path.exists, paths.values()):
        if unpack("recogniser", path)[1].get("recipe") != stamp(recipe):
            raise EarmarkError(f"{path} was trained with other settings; remove it, or choose another folder with -o")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".earmark-", dir=folder) as scratch:
        workshop = Workshop(recipe, cache or Path(scratch), device, progress)
        workshop.check(names)
        for name, path in paths.items():
            if not path.exists():
                model, seconds = workshop.train(name)
                write_system(path, model, {"recipe": stamp(recipe), "seconds": f"{seconds:.1f}"})
            yield path
