"""What an embedding keeps that is not the speaker: how each nuisance moves the EER, and how well it can be read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeClassifierCV  # type: ignore[import-untyped]
from sklearn.model_selection import GroupKFold, cross_val_predict  # type: ignore[import-untyped]
from sklearn.pipeline import make_pipeline  # type: ignore[import-untyped]
from sklearn.preprocessing import StandardScaler  # type: ignore[import-untyped]

from earmark.audio.spectrum import RATE, Wave
from earmark.evaluation.corpora import Utterance
from earmark.progress import Progress
from earmark.speaker_lab.conditions import Conditions, through_codec
from earmark.speaker_lab.metrics import errors_of
from earmark.speaker_lab.scoring import Heard, hear, scores_of
from earmark.speaker_lab.trials import Trials, all_pairs, fair_pairs
from earmark.speakers.recogniser import Matrix, Recogniser

NOISE_BELOW = 5  # dB
FOLDS = 4
FEWEST_TRIALS = 20  # of one speaker, for an EER to mean anything


class Effect(NamedTuple):
    """All are shares from 0 to 1."""

    eer_without: float
    eer_with: float
    probe: float | None  # balanced accuracy on unseen speakers
    chance: float | None


def probe(vectors: Matrix, labels: np.ndarray, speakers: np.ndarray) -> tuple[float, float] | tuple[None, None]:
    """How well a linear classifier reads the labels that several speakers have, and how well guessing does."""
    shared = [label for label in np.unique(labels) if len(set(speakers[labels == label])) >= FOLDS]
    if len(shared) < 2:
        return None, None
    vectors, labels, speakers = (column[np.isin(labels, shared)] for column in (vectors, labels, speakers))
    reader = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(0, 5, 6), class_weight="balanced"))
    read = cross_val_predict(reader, vectors.astype(np.float64), labels, groups=speakers, cv=GroupKFold(FOLDS))
    return float(np.mean([(read[labels == label] == label).mean() for label in shared])), 1 / len(shared)


def _eer(recogniser: Recogniser, known: Heard, heard: Heard, trials: Trials) -> float:
    return errors_of(scores_of(recogniser, known.vectors, heard.vectors, trials), trials.same).equal_rate


def _labelled(recogniser: Recogniser, clean: Heard, clips: Sequence[Utterance]) -> Iterator[tuple[str, Effect]]:
    """Emotion and words cannot be added, so pairs that agree in them are set against pairs that differ."""
    emotions, texts, corpora, speakers = np.array([(c.emotion, c.text, c.corpus, c.speaker) for c in clips]).T
    kinds = ("emotion", emotions, texts, all_pairs(clips)), ("words", texts, emotions, fair_pairs(clips))
    for name, labels, others, pairs in kinds:
        # Only strangers tend to agree in both, so the other label's effect would pass for this one's.
        named, mixed = labels != "", pairs.agree(others.tolist()) & (others[pairs.known] != "")
        pairs = pairs.where(named[pairs.known] & named[pairs.heard] & ~mixed)
        sets = pairs.where(alike := pairs.agree(labels.tolist())), pairs.where(~alike)
        if all(trials.has_both_kinds and trials.same.sum() >= FEWEST_TRIALS for trials in sets):
            # In one corpus only, or the probe could read a sentence from its language or its studio.
            own = named & (corpora == Counter(corpora[named]).most_common(1)[0][0])
            without, with_it = (_eer(recogniser, clean, clean, trials) for trials in sets)
            yield name, Effect(without, with_it, *probe(clean.vectors[own], labels[own], speakers[own]))


def nuisance_report(
    recognisers: Sequence[Recogniser],
    clips: Sequence[Utterance],
    waves: Sequence[Wave],
    conditions: Conditions,
    wanted: Sequence[str],
    progress: Progress,
) -> list[dict[str, Effect]]:
    """The enrolled side of each trial stays clean."""

    def heard(stage: str, change: Callable[[Wave], Wave]) -> list[Heard]:
        return hear(recognisers, map(change, waves), lambda done: progress(stage, done, len(waves)))

    changes: dict[str, Callable[[Wave], Wave]] = {
        "noise": partial(conditions.noise, below=(NOISE_BELOW, NOISE_BELOW)),
        "room": conditions.room,
        "telephone": conditions.telephone,
        "codec": through_codec,
        "duration": lambda wave: wave[max(len(wave) - RATE, 0) // 2 :][:RATE],
    }
    trials, speakers = fair_pairs(clips), np.array([f"{clip.corpus} {clip.speaker}" for clip in clips] * 2)
    cleans = heard("clean", lambda wave: wave)
    baselines = [_eer(recogniser, clean, clean, trials) for recogniser, clean in zip(recognisers, cleans, strict=True)]
    reports: list[dict[str, Effect]] = [{} for _ in recognisers]
    for name in filter(wanted.__contains__, changes):
        rows = zip(recognisers, cleans, heard(name, changes[name]), baselines, reports, strict=True)
        for recogniser, clean, changed, baseline, report in rows:
            read = probe(np.concatenate([clean.vectors, changed.vectors]), np.repeat([0, 1], len(clips)), speakers)
            report[name] = Effect(baseline, _eer(recogniser, clean, changed, trials), *read)
    for recogniser, clean, report in zip(recognisers, cleans, reports, strict=True):
        report.update((name, effect) for name, effect in _labelled(recogniser, clean, clips) if name in wanted)
    return reports
