"""`earmark.embed`, `enroll`, `verify` and `identify`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from earmark.audio.activity import find_speech
from earmark.audio.narrowing import narrow_blocks
from earmark.audio.reading import PathLike, Source, open_recording
from earmark.audio.spectrum import RATE, Wave
from earmark.errors import EarmarkError
from earmark.extraction.samples import SHORTEST
from earmark.library import records
from earmark.library.database import transaction
from earmark.library.prints import MOST_CLIPS, Print, all_prints, damaged, make_prints, print_of
from earmark.library.recall import several, voice_named
from earmark.library.records import Clip, Voice
from earmark.library.shelf import Library
from earmark.progress import Progress, unwatched
from earmark.speakers.calibration import probability
from earmark.speakers.loading import load_recogniser
from earmark.speakers.recogniser import Recogniser, Vector

type Model = PathLike | Recogniser | None

SHORTEST_HEARD = 0.25  # seconds of speech
CANDIDATES = 5


@dataclass(frozen=True)
class Verification:
    probability: float  # that they are one person, if that was an even bet before listening
    evidence: float  # the natural logarithm of the likelihood ratio
    seconds: tuple[float, float]  # of speech in each

    @property
    def same(self) -> bool:
        return self.probability > 0.5

    def __bool__(self) -> bool:
        return self.same


class Candidate(NamedTuple):
    name: str
    probability: float


@dataclass(frozen=True)
class Identification:
    candidates: list[Candidate]  # the likeliest first
    stranger: float  # the probability that it is nobody in the library
    seconds: float  # of speech

    @property
    def name(self) -> str | None:
        """None, for unknown, unless one voice is likelier than all else together."""
        return next((name for name, chance in self.candidates if chance > 0.5), None)

    def __bool__(self) -> bool:
        return self.name is not None


def _recogniser(model: Model) -> Recogniser:
    return load_recogniser(model) if isinstance(model, str | os.PathLike | None) else model


def _speech(audio: Source, sample_rate: int | None, progress: Progress) -> Iterator[Wave]:
    recording = open_recording(audio, sample_rate, "the audio")

    def blocks() -> Iterator[Wave]:
        length = 0
        for block in narrow_blocks(recording.blocks(), recording.format.rate):
            progress("listening", (length := length + len(block)) / RATE, recording.seconds)
            yield block

    pieces = find_speech(blocks())
    if len(first := next(pieces, np.zeros(0, np.float32))) < SHORTEST_HEARD * RATE:
        raise EarmarkError(
            f"{recording.name} needs at least {SHORTEST_HEARD} s of speech, and a few seconds are better"
        )
    return chain([first], pieces)


def _thinned(pieces: Iterable[Wave], most: int) -> list[Wave]:
    """Spread evenly over a stream whose length is not known."""
    kept, step = [], 1
    for number, piece in enumerate(pieces):
        if number % step == 0:
            kept.append(piece)
        if len(kept) > 2 * most:
            kept, step = kept[::2], 2 * step
    return records.spread(kept, most)


def embed(
    audio: Source, sample_rate: int | None = None, *, model: Model = None, progress: Progress = unwatched
) -> Vector:
    """A vector for the voice of the one person who speaks in `audio`.

    Args:
        audio: A path, a binary file object, an array, or an `(array, rate)` pair.
        sample_rate: The rate of any bare array.
        model: A file from `earmark train` or `earmark speakers train`, or a recogniser, instead of the bundled model.
        progress: Called with the stage's name, how much of it is done, and how much there is if that is known.

    Raises:
        EarmarkError: For bad input, which includes sound with no speech in it.
    """
    return print_of(_speech(audio, sample_rate, progress), _recogniser(model)).vector


def enroll(
    name: str,
    audio: Source | Sequence[Source],
    sample_rate: int | None = None,
    *,
    library: PathLike | None = None,
    model: Model = None,
    progress: Progress = unwatched,
) -> Voice:
    """Keep one or a list of recordings of a person under `name`, beside any kept before. The rest is as for `embed`."""
    records.check_name(name)
    path, recogniser = Library(library).path, _recogniser(model)
    speech = _thinned(chain.from_iterable(_speech(one, sample_rate, progress) for one in several(audio)), MOST_CLIPS)
    if sum(map(len, speech)) < SHORTEST * RATE:
        raise EarmarkError(f"enrolling needs at least {SHORTEST} s of speech, and ten seconds are better")
    with transaction(path, write=True) as db:
        voice = records.find(db, name) or records.create(db, name)
        records.add(db, voice, (Clip(False, records.sound_of(piece)) for piece in speech))
        [enrolled] = records.describe(db, voice)
    make_prints(path, [voice], recogniser)
    return enrolled


def verify(
    a: Source,
    b: Source,
    sample_rate: int | None = None,
    *,
    library: PathLike | None = None,
    model: Model = None,
    progress: Progress = unwatched,
) -> Verification:
    """Whether two recordings are of one person. Either may be a name in the library. The rest is as for `embed`."""

    def speech(source: Source) -> Iterable[Wave]:
        if voice_named(source, shelf := Library(library)) is None:
            return _speech(source, sample_rate, progress)
        with transaction(shelf.path) as db:
            return records.waves_of(db, records.require(db, str(source)), learned=False, most=MOST_CLIPS)

    recogniser = _recogniser(model)
    known, heard = (print_of(speech(source), recogniser) for source in (a, b))
    score = recogniser.scores(known.vector[None], heard.vector)[0]
    evidence = float(recogniser.calibration.evidence(score, known.seconds, heard.seconds))
    return Verification(float(probability(evidence)), evidence, (known.seconds, heard.seconds))


def search(heard: Print, library: Library, recogniser: Recogniser, progress: Progress = unwatched) -> Identification:
    """Before listening, a stranger is as likely as all the voices together, so a larger library asks for more proof."""
    known = all_prints(library.path, recogniser, progress)
    if not known.voices:
        return Identification([], 1.0, heard.seconds)
    if known.vectors.shape[1] != len(heard.vector):
        raise damaged(library.path)
    scores = recogniser.scores(known.vectors, heard.vector)
    odds = recogniser.calibration.evidence(scores, known.seconds, heard.seconds) - np.log(len(scores))
    total = np.logaddexp(0, np.logaddexp.reduce(odds))
    with transaction(library.path) as db:
        candidates = [
            Candidate(voice.name, float(np.exp(odds[row] - total)))
            for row in np.argsort(-odds)[:CANDIDATES]
            for voice in records.describe(db, known.voices[row])
        ]
    return Identification(candidates, float(np.exp(-total)), heard.seconds)


def identify(
    audio: Source,
    sample_rate: int | None = None,
    *,
    library: PathLike | None = None,
    model: Model = None,
    progress: Progress = unwatched,
) -> Identification:
    """Which of the library's voices speaks in `audio`, if any. The arguments are as for `embed`."""
    speech, recogniser = _speech(audio, sample_rate, progress), _recogniser(model)
    return search(print_of(speech, recogniser), Library(library), recogniser, progress)
