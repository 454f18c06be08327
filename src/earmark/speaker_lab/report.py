"""A comparison of recognisers, from what was asked to a table."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from earmark.audio.spectrum import RATE
from earmark.backbones.bandnet.shape import WINDOW
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import Utterance
from earmark.files import by_suffix, keep_apart, replacing
from earmark.progress import Progress
from earmark.speaker_lab.clips import clips_in, spread
from earmark.speaker_lab.conditions import Conditions
from earmark.speaker_lab.det import FORMATS, draw_det
from earmark.speaker_lab.lists import Speech, read_trials
from earmark.speaker_lab.nuisance import nuisance_report
from earmark.speaker_lab.recipe import NUISANCES
from earmark.speaker_lab.scoring import figures_of, hear, waves_of
from earmark.speaker_lab.trials import Trials, fair_pairs
from earmark.speakers.loading import load_recogniser
from earmark.speakers.recogniser import Recogniser
from earmark.speakers.systems.model import Model

CLIP_SECONDS = 3.0
FIGURES = {  # name: heading, format
    "eer": ("EER", ".2%"),
    "min_dcf": ("minDCF", ".3f"),
    "cllr": ("Cllr", ".3f"),
    "top1": ("top-1", ".1%"),
    "real_time_factor": ("real-time factor", ".4f"),
}
EFFECTS = {
    "nuisance": ("nuisance", ""),
    "eer_without": ("EER without", ".1%"),
    "eer_with": ("EER with", ".1%"),
    "probe": ("probe", ".0%"),
    "chance": ("chance", ".0%"),
}


class Report(NamedTuple):
    figures: list[dict[str, Any]]
    table: str


def _report(title: str, columns: Mapping[str, tuple[str, str]], rows: list[dict[str, Any]]) -> Report:
    lines = [[title, *(heading for heading, _ in columns.values())]]
    for row in rows:
        cells = ("-" if row[name] is None else format(row[name], spec) for name, (_, spec) in columns.items())
        lines.append([row["system"], *cells])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    aligned = ("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in lines)
    return Report(rows, "\n".join(aligned))


@dataclass(frozen=True)
class Study:
    models: Mapping[str, Path | None]  # by the name to print. None is the bundled one.
    speech: Path
    trials: Path | None = None
    clips: int = 12
    seconds: float | None = None
    back_end: Sequence[str] | None = None
    det: Path | None = None
    noise: Path | None = None
    rooms: Path | None = None
    only: Sequence[str] | None = None  # of the nuisances

    def __post_init__(self) -> None:
        if self.clips < 2:
            raise EarmarkError(f"trials need two or more clips of a speaker, not {self.clips}")
        if self.seconds is not None and not 0.25 <= self.seconds < 1e6:
            raise EarmarkError(f"seconds must be from 0.25 to a million, not {self.seconds}")

    def _clips(self) -> list[Utterance]:
        return spread(clips_in(self.speech), self.clips)

    def _trials(self) -> tuple[list[Speech], Trials]:
        if self.trials:
            return read_trials(self.trials, self.speech)
        clips = self._clips()
        return [(clip.cut,) for clip in clips], fair_pairs(clips)

    def _variants(self, name: str, recogniser: Recogniser) -> dict[str, Recogniser]:
        if not self.back_end or ("all" in self.back_end and not isinstance(recogniser, Model)):
            return {name: recogniser}
        if not isinstance(recogniser, Model):
            raise EarmarkError(f"{name} is an extractor's listener, which has no other back end")
        back_ends = recogniser.back_ends if "all" in self.back_end else self.back_end
        return {f"{name}, {back_end}": recogniser.scored_by(back_end) for back_end in back_ends}

    def figures(self, progress: Progress) -> Report:
        if self.noise or self.rooms or self.only:
            raise EarmarkError("--only, --noise and --rooms go with --nuisance")
        speech, trials = self._trials()
        recognisers = [load_recogniser(path) for path in self.models.values()]
        variants = list(map(self._variants, self.models, recognisers))
        waves, rows, curves = waves_of(speech, self.seconds or (None if self.trials else CLIP_SECONDS)), [], {}
        with ExitStack() as stack:
            if self.det:
                keep_apart([self.det], filter(None, [self.trials, *self.models.values()]))
                kind, plot = by_suffix(self.det, FORMATS), stack.enter_context(replacing(self.det))
            heards = hear(recognisers, waves, lambda done: progress("embedding", done, len(speech)))
            for heard, own in zip(heards, variants, strict=True):
                for name, recogniser in own.items():
                    curves[name], cllr, top_one = figures_of(recogniser, heard, trials)
                    figures = curves[name].equal_rate, curves[name].least_cost, cllr, top_one, heard.real_time_factor
                    rows.append({"system": name, **dict(zip(FIGURES, figures, strict=True))})
            if self.det:
                draw_det(plot, kind, curves)
        return _report(f"{len(trials.same):,} trials, {trials.same.sum():,} of one speaker", FIGURES, rows)

    def nuisances(self, progress: Progress) -> Report:
        if self.trials or self.det or self.back_end:
            raise EarmarkError("--nuisance does not go with --trials, --det or --back-end")
        if (seconds := self.seconds or CLIP_SECONDS) * RATE > WINDOW:
            raise EarmarkError(f"--nuisance takes clips of at most {WINDOW / RATE:g} seconds")
        fair_pairs(clips := self._clips())
        recognisers = [load_recogniser(path) for path in self.models.values()]
        waves = list(waves_of([(clip.cut,) for clip in clips], seconds))
        with TemporaryDirectory() as scratch:
            conditions = Conditions(self.noise, self.rooms, Path(scratch), 0)
            reports = nuisance_report(recognisers, clips, waves, conditions, self.only or NUISANCES, progress)
        if missing := [name for name in self.only or () if name not in reports[0]]:
            raise EarmarkError(f"{self.speech} has too few pairs of clips labelled with their {missing[0]}")
        rows = [
            {"system": name, "nuisance": nuisance, **effect._asdict()}
            for name, report in zip(self.models, reports, strict=True)
            for nuisance, effect in report.items()
        ]
        return _report(f"{len(clips)} clips", EFFECTS, rows)
