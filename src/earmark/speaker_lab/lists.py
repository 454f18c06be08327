"""Trial lists: VoxCeleb's `1 a.wav b.wav`, and Kaldi's `a b target` with its data folder."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from earmark.audio.spectrum import RATE
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import Cut, sounds_in
from earmark.speaker_lab.trials import Trials
from earmark.tables import text_of

type Speech = tuple[Cut, ...]  # all one person's

VOXCELEB = {"1": True, "0": False, "1.0": True, "0.0": False}
KALDI = {"target": True, "nontarget": False}


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not empty, after the words that say where it is."""
    lines = text_of(path).splitlines()
    return ((f"{path}, line {number}", line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _cells(line: str) -> list[str]:
    """By whichever separator gives three, so that a name may hold the others."""
    cells: list[str] = []
    for separator in "\t;, ":
        split = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
        if len(cells := [cell.strip() for cell in split if cell.strip()]) == 3:
            return cells
    return line.replace(",", " ").replace(";", " ").replace('"', " ").split()


def _rows(path: Path) -> Iterator[tuple[str, str, str, bool]]:
    begun = False
    for place, line in _lines(path):
        if line.startswith("#") or not (cells := _cells(line)):
            continue
        first, last = VOXCELEB.get(cells[0]), KALDI.get(cells[-1].lower())
        if first is None and last is None and not begun:
            continue  # a title or a header
        if len(cells) == 3 and last is not None:
            yield place, cells[0], cells[1], last
        elif len(cells) == 3 and first is not None:
            yield place, cells[1], cells[2], first
        else:
            raise EarmarkError(f"{place}: a trial reads '1 A B', '0 A B', 'A B target' or 'A B nontarget'")
        begun = True


def _kaldi_table(path: Path) -> Iterator[tuple[str, str, str]]:
    for place, line in _lines(path) if path.is_file() else ():
        name, *rest = line.split(None, 1)
        yield place, name, "".join(rest)


def _kaldi_folder(folder: Path) -> dict[str, Speech]:
    """Recordings, their segments and speakers, by name."""
    named: dict[str, Speech] = {}
    for place, name, file in _kaldi_table(folder / "wav.scp"):
        if file.endswith("|"):
            raise EarmarkError(f"{place}: Earmark runs no commands from a list; name the sound file itself")
        named[name] = (Cut(folder / file if (folder / file).is_file() else Path(file)),)
    recordings = dict(named)
    for place, name, segment in _kaldi_table(folder / "segments"):
        try:
            recording, *times = segment.split()
            start, end = (round(float(time) * RATE) for time in times)
            named[name] = (Cut(recordings[recording][0].path, max(start, 0), None if end < 0 else end),)
        except (KeyError, ValueError, OverflowError) as error:
            raise EarmarkError(f"{place}: a segment is a name, a recording from wav.scp, a start and an end") from error
    for place, name, utterances in _kaldi_table(folder / "spk2utt"):
        if missing := [utterance for utterance in utterances.split() if utterance not in named]:
            raise EarmarkError(f"{place}: {missing[0]} is in neither wav.scp nor segments")
        named.setdefault(name, tuple(cut for utterance in utterances.split() for cut in named[utterance]))
    return named


def _finder(folder: Path) -> Callable[[str], list[Speech]]:
    """Everything that a name may mean."""
    if (folder / "wav.scp").is_file():
        named = _kaldi_folder(folder)
        return lambda name: [named[name]] if named.get(name) else []

    @cache
    def by_id() -> dict[str, list[Speech]]:
        """Kaldi's recipes call a file by its stem, or by its path with dashes."""
        files: dict[str, list[Speech]] = defaultdict(list)
        for path in sounds_in(folder):
            parts = path.relative_to(folder).with_suffix("").parts
            for name in {path.stem, "-".join(parts), "/".join(parts)}:
                files[name].append((Cut(path),))
        return files

    return lambda name: [(Cut(path),)] if (path := folder / name.replace("\\", "/")).is_file() else by_id()[name]


def read_trials(path: Path, folder: Path) -> tuple[list[Speech], Trials]:
    find, rows = _finder(folder), []
    speech: list[Speech] = []
    places: dict[str, int] = {}
    for place, known, heard, same in _rows(path):
        for name in (known, heard):
            if name not in places:
                if len(found := find(name)) != 1:
                    raise EarmarkError(f"{place}: {folder} has {len(found) or 'no'} recordings called {name}")
                places[name] = len(speech)
                speech += found
        rows.append((places[known], places[heard], same))
    columns = np.array(rows, np.intp).reshape(-1, 3).T
    if not (trials := Trials(columns[0], columns[1], columns[2] > 0)).has_both_kinds:
        raise EarmarkError(f"{path} needs trials of both kinds, like '1 A B' and '0 A C', or 'A B target'")
    return speech, trials
