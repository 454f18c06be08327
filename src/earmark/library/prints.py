"""Each voice's embedding by each model: made from its sound when first needed, and kept until that changes."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.audio.spectrum import RATE, Wave
from earmark.errors import EarmarkError
from earmark.library import records
from earmark.library.database import transaction
from earmark.progress import Progress
from earmark.speakers.recogniser import Matrix, Recogniser, Vector

MOST_CLIPS = 32  # of a voice in its embedding: about two minutes, past which nothing is gained
AT_ONCE = 32  # voices embedded between two commits
FLOAT = np.dtype("<f4")


class Print(NamedTuple):
    vector: Vector
    seconds: float  # of speech


class Prints(NamedTuple):
    """A row for each voice."""

    voices: tuple[int, ...]
    seconds: tuple[float, ...]
    vectors: Matrix


def print_of(speech: Iterable[Wave], recogniser: Recogniser) -> Print:
    length = 0

    def counted() -> Iterator[Wave]:
        nonlocal length
        for piece in speech:
            length += len(piece)
            yield piece

    return Print(np.asarray(recogniser.embed(counted()), np.float32), length / RATE)


def _model(recogniser: Recogniser) -> bytes:
    return hashlib.sha256(recogniser.identity.encode()).digest()[:16]


def make_prints(path: Path, voices: Iterable[int], recogniser: Recogniser) -> list[tuple[int, float, bytes]]:
    """No lock is held while a model runs, so a print is stored only if its voice has not changed meanwhile."""
    made = []
    for voice in voices:
        with transaction(path) as db:
            revision = db.execute("SELECT revision FROM voices WHERE id = ?", (voice,)).fetchone()
            speech = records.waves_of(db, voice, learned=False, most=MOST_CLIPS)
        if revision and speech:
            vector, seconds = print_of(speech, recogniser)
            made.append((voice, seconds, vector.astype(FLOAT).tobytes(), revision[0]))
    with transaction(path, write=True) as db:
        db.executemany(
            "INSERT OR REPLACE INTO prints SELECT id, ?, ?, ? FROM voices WHERE id = ? AND revision = ?",
            ((_model(recogniser), seconds, vector, voice, revision) for voice, seconds, vector, revision in made),
        )
    return [row[:3] for row in made]


def damaged(path: Path) -> EarmarkError:
    return EarmarkError(f"{path} has a damaged embedding; export its voices, and import them into a new library")


def all_prints(path: Path, recogniser: Recogniser, progress: Progress) -> Prints:
    with transaction(path) as db:
        rows = db.execute("SELECT voice, seconds, vector FROM prints WHERE model = ?", (_model(recogniser),)).fetchall()
        missing = []
        if len(rows) < db.execute("SELECT count(*) FROM voices").fetchone()[0]:
            missing = sorted({voice for (voice,) in db.execute("SELECT id FROM voices")} - {row[0] for row in rows})
    for done, some in enumerate(batched(missing, AT_ONCE)):
        progress("embedding the library", done * AT_ONCE, len(missing))
        rows += make_prints(path, some, recogniser)
    if not rows:
        return Prints((), (), np.zeros((0, 0), np.float32))
    voices, seconds, vectors = zip(*rows, strict=True)
    with suppress(TypeError, ValueError):
        matrix = np.frombuffer(b"".join(vectors), FLOAT).reshape(len(rows), -1)
        if len(set(map(len, vectors))) == 1 and np.isfinite(matrix).all() and min(seconds) > 0:
            return Prints(voices, seconds, matrix)
    raise damaged(path)
