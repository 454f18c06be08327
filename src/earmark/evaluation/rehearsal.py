"""Trials like real use, to calibrate on: speech of many lengths, as it is and through rooms, noise and telephones."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from earmark.audio.activity import find_speech
from earmark.audio.spectrum import HOP, RATE, Wave, gain, unit
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import Utterance, by_speaker, read_speech
from earmark.progress import Progress
from earmark.speakers.calibration import Numbers
from earmark.speakers.recogniser import Matrix, Recogniser

FEWEST_SPEAKERS = 10
MOST_SPEAKERS = 100
LENGTHS = (0.4, 0.7, 1.2, 2, 2, 3, 3, 4, 6, 8, 12, 20)  # seconds
CONDITIONS = 12  # few, so that strangers often share a room and a line, as they do in a meeting


class Takes(NamedTuple):
    """A row for each take."""

    vectors: Matrix
    seconds: Numbers
    speakers: np.ndarray
    halves: np.ndarray  # which half of the speaker's utterances it is made of
    kinds: np.ndarray  # corpus and sex


class Trials(NamedTuple):
    scores: Numbers
    same: np.ndarray
    known_seconds: Numbers
    heard_seconds: Numbers


def _through(wave: Wave, condition: int, rng: np.random.Generator) -> Wave:
    """A condition always means the same microphone, room, level of noise and line."""
    fixed, size = np.random.default_rng(condition), 1 << (len(wave) + RATE // 2).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    spectrum = np.fft.rfft(wave, size) * np.exp(np.interp(np.log1p(hertz / 200) * 2, range(8), fixed.normal(0, 0.3, 8)))
    if condition % 2:
        echo = fixed.standard_normal(RATE // 2) * np.exp(-6.9 * np.arange(RATE // 2) / RATE / fixed.uniform(0.2, 0.6))
        spectrum *= 1 + np.fft.rfft(echo / np.linalg.norm(echo) * gain(fixed.uniform(-12, 0)), size)
    noise = np.fft.rfft(rng.standard_normal(size)) * (hertz + 30) ** -fixed.uniform(0, 1)
    level = np.linalg.norm(spectrum) * (size / len(wave)) ** 0.5 * gain(-fixed.uniform(10, 30))
    spectrum += noise * level / np.linalg.norm(noise)
    if condition % 3 == 0:
        spectrum[(hertz < 200) | (hertz > 3600)] = 0
    return np.fft.irfft(spectrum)[: len(wave)].astype(np.float32)


def _takes_of(own: Sequence[Utterance], rng: np.random.Generator) -> Iterator[tuple[int, list[Wave]]]:
    """The halves share no utterance and, in a corpus's usual order, few sessions or emotions."""
    own, read = sorted(own, key=lambda utterance: utterance.emotion), lru_cache(16)(read_speech)
    for half, lines in enumerate((own[: len(own) // 2], own[len(own) // 2 :])):
        for seconds in LENGTHS:
            length, said = round(seconds * RATE / HOP) * HOP, []
            for line in rng.permutation(len(lines)):
                path, start, end = lines[line].cut
                said.append(unit(read(path)[start:end]))
                if sum(map(len, said)) > length + RATE:
                    break
            wave = np.concatenate(said)
            wave = wave[rng.integers(max(len(wave) - length, 1)) :][:length]
            if rng.random() < 0.5:
                wave = _through(wave, int(rng.integers(CONDITIONS)), rng)
            if sum(map(len, speech := list(find_speech([wave])))) >= 0.25 * RATE:
                yield half, speech


def takes_from(utterances: Sequence[Utterance], recogniser: Recogniser, progress: Progress) -> Takes:
    people, rng = [own for own in by_speaker(utterances).values() if len(own) > 1], np.random.default_rng(0)
    if len(people) < FEWEST_SPEAKERS:
        raise EarmarkError(
            f"calibration needs {FEWEST_SPEAKERS} speakers with two or more utterances, not {len(people)}"
        )
    chosen, rows = sorted(rng.permutation(len(people))[:MOST_SPEAKERS]), []
    for done, who in enumerate(chosen):
        progress("calibrating", done, len(chosen))
        kind = people[who][0].corpus + people[who][0].sex
        for half, speech in _takes_of(people[who], rng):
            rows.append((recogniser.embed(speech), sum(map(len, speech)) / RATE, who, half, kind))
    if not rows:
        raise EarmarkError("calibration needs speech, and these files hold none")
    return Takes(*map(np.array, zip(*rows, strict=True)))


def trials_among(takes: Takes, recogniser: Recogniser) -> Trials:
    """Strangers are of one corpus and sex, because those are the ones who get mistaken for each other."""
    scores = recogniser.scores(takes.vectors, takes.vectors.T)
    heard, known = np.nonzero((takes.kinds[:, None] == takes.kinds) & (takes.halves[:, None] != takes.halves))
    same = takes.speakers[known] == takes.speakers[heard]
    return Trials(scores[known, heard].astype(np.float64), same, takes.seconds[known], takes.seconds[heard])
