"""The training set: two-second crops, drawn once, with an equal share for each speaker."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from earmark.audio.activity import find_speech
from earmark.audio.spectrum import HOP, RATE, Wave, padded
from earmark.errors import EarmarkError
from earmark.evaluation.corpora import Cut, Utterance, by_speaker
from earmark.progress import Progress
from earmark.speaker_lab.conditions import CHANCES, Conditions
from earmark.speaker_lab.heads import Classes, Labels
from earmark.speaker_lab.recipe import Recipe, stamp
from earmark.speaker_lab.shelf import Shelf
from earmark.speakers.systems.embedders import levelled
from earmark.training.store import Store

CROP = 2 * RATE
STRETCH = 176 * HOP  # 2.8 s are read for a crop, since pauses are cut out
FEWEST_CROPS = 8  # of a speaker. A short budget takes fewer speakers instead.
VOCABULARY = 500
MOST_WORDS = 12  # in a crop


class Crops(NamedTuple):
    waves: Shelf
    labels: Labels
    classes: Classes


def _words(said: Sequence[Sequence[str]]) -> tuple[torch.Tensor, int]:
    common = Counter(word for words in said for word in words).most_common(VOCABULARY)
    codes = {word: code for code, (word, _) in enumerate(common, 1)}
    rows = [([codes.get(word, 0) for word in words] + [0] * MOST_WORDS)[:MOST_WORDS] for words in said]
    return torch.tensor(rows), len(codes)


class Stretch(NamedTuple):
    """What is read for a crop."""

    take: int  # of the store
    start: int
    length: int
    words: list[str]


def _stretch(clip: Utterance, take: int, store: Store, rng: np.random.Generator) -> Stretch:
    _, start, end = clip.cut
    length = len(range(int(store.lengths[take]))[start:end])
    offset, words = int(rng.integers(max(length - STRETCH, 1))), clip.text.split()
    # As if all the words were spoken at one pace.
    first, last = (len(words) * edge / max(length, 1) for edge in (offset, offset + STRETCH))
    return Stretch(take, start + offset, min(length, STRETCH), words[math.floor(first) : math.ceil(last)])


def _crop(stretch: Stretch, store: Store) -> Wave:
    """All zeros if the stretch holds too little speech."""
    if stretch.length > CROP / 4:
        sound = store.read(torch.tensor([stretch.take]), torch.tensor([stretch.start]), stretch.length)[0].numpy()
        if len(speech := next(find_speech([padded(sound, HOP)]), sound[:0])) > CROP / 4:
            return levelled(np.resize(speech, CROP))
    return np.zeros(CROP, np.float32)


def _drawn(clips: Sequence[Utterance], hours: float, rng: np.random.Generator) -> tuple[np.ndarray, list[Utterance]]:
    """For each crop, in random order, a speaker's number and one of their clips."""
    people, count = list(by_speaker(clips).values()), max(round(hours * 3600 * RATE / CROP), 2 * FEWEST_CROPS)
    speakers = rng.permutation(np.resize(rng.permutation(len(people))[: count // FEWEST_CROPS], count))
    return speakers, [people[who][rng.integers(len(people[who]))] for who in speakers]


def draw_crops(
    clips: Sequence[Utterance], recipe: Recipe, scratch: Path, device: torch.device, progress: Progress
) -> Crops:
    def shelf(stage: str, name: str, count: int, wave_at: Callable[[int], Wave]) -> Shelf:
        def rows() -> Iterator[torch.Tensor]:
            for place in range(count):
                progress(stage, place, count)
                yield torch.from_numpy(wave_at(place))[None]

        return Shelf.of(scratch, name, count, rows(), device)

    rng = np.random.default_rng(recipe.seed)
    speakers, drawn = _drawn(clips, recipe.hours, rng)
    takes = {path: take for take, path in enumerate(sorted({clip.cut.path for clip in drawn}))}
    progress("decoding", 0, 1)
    store = Store([[Cut(path)] for path in takes], STRETCH, scratch, torch.device("cpu"))
    stretches = [_stretch(clip, takes[clip.cut.path], store, rng) for clip in drawn]
    clean = shelf("cropping", stamp(store.name, stretches), len(drawn), lambda place: _crop(stretches[place], store))
    kept = np.flatnonzero(clean.rows[:, :HOP].any(1))
    _, numbers, counts = np.unique(speakers[kept], return_inverse=True, return_counts=True)
    if (counts > 1).sum() < 2:
        raise EarmarkError("training needs speech from two or more speakers, and found too little in these files")
    waves, applied = clean.only(kept), (rng.random((len(kept), len(CHANCES))) < list(CHANCES.values())) & recipe.augment
    if recipe.augment:
        conditions = Conditions(recipe.noise, recipe.rooms, scratch, recipe.seed)

        def augmented(place: int) -> Wave:
            return levelled(conditions.some(clean.rows[kept[place]].astype(np.float32), applied[place]))

        waves = shelf("augmenting", stamp(clean.name, conditions.name), len(kept), augmented)
    words, vocabulary = _words([stretches[place].words for place in kept])
    labels = Labels(torch.from_numpy(numbers), words, torch.from_numpy(applied).float())
    return Crops(waves, labels, Classes(len(counts), vocabulary, len(CHANCES)))
