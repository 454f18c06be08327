"""Finding out who says what in a folder of speech."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.training.store import Cut
from earmark.training.voices import EMOTIONS, Utterance

SOUND = {".wav", ".flac", ".opus", ".ogg", ".mp3", ".m4a", ".aac", ".aif", ".aiff", ".wma", ".webm", ".sph", ".wv1"}
# The folders of LibriSpeech and WSJ0 that stand above their speakers' folders.
SUBSET = re.compile(r"(?i)librispeech|(train|dev|test)-(clean|other)(-\d+)?|wsj0|\d\d-\d+\.\d|s[id]_[tde][rt]_\w+")
EMOTION_NAMES = {"surprise": "surprised", "anger": "angry", "fear": "fearful", "disgust": "disgusted"}


def sounds_in(folder: Path) -> list[Path]:
    files = (place / name for place, _, names in folder.walk(follow_symlinks=True) for name in names)
    found = sorted(path for path in files if path.suffix.lower() in SOUND and not path.name.startswith("."))
    if not found:
        raise EarmarkError(f"{folder} is not a folder with sound files in it")
    return found


def _emotion(name: str) -> str:
    return EMOTION_NAMES.get(name.lower(), name.lower())


def _from_index(index: Path) -> Iterator[Utterance]:
    with index.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [[cell.strip() for cell in row] for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    lowered = ([cell.lower() for cell in row] for row in rows)
    first, header = next(((i, row) for i, row in enumerate(lowered, 1) if {"file", "speaker"} <= set(row)), (0, []))
    if not header:
        raise EarmarkError(f"{index} must be UTF-8 text with tabs between its columns, which include file and speaker")
    for line, cells in enumerate(rows[first:], first + 1):
        if not (row := {name: cell for name, cell in zip(header, cells, strict=False) if cell}):
            continue
        if "speaker" not in row or not (path := index.parent / row.get("file", "")).is_file():
            raise EarmarkError(f"{index}, line {line}: it must name a speaker, and a file that exists")
        if not all(row.get(edge, "0").isdecimal() for edge in ("start", "end")):
            raise EarmarkError(f"{index}, line {line}: start and end are whole numbers of samples at 16 kHz")
        cut = Cut(path, int(row.get("start", 0)), int(row["end"]) if "end" in row else None)
        corpus, sex = row.get("corpus", str(index.parent.resolve())), row.get("sex", "").lower()[:1]
        yield Utterance(cut, row["speaker"], corpus, sex, _emotion(row.get("emotion", "")))


def _from_folders(root: Path) -> Iterator[Utterance]:
    corpus = str(root.resolve())
    for path in sounds_in(root):
        speaker, *below = (part for part in path.relative_to(root).parts if not SUBSET.fullmatch(part))
        emotion = next((name for name in map(_emotion, below) if name in EMOTIONS), "")
        yield Utterance(Cut(path), speaker, corpus, emotion=emotion)


def utterances_in(folder: Path) -> list[Utterance]:
    """By its `index.tsv` if it has one. Otherwise each folder or file in it is a speaker."""
    index = folder / "index.tsv"
    return list(_from_index(index) if index.is_file() else _from_folders(folder))
