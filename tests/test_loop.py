"""The loop around a backbone that hands back whoever speaks, as a confused network does."""

import numpy as np
import pytest
from clips import RATE, SAMPLE, TALK, seconds
from fakes import Halving
from safetensors.numpy import save_file

import earmark
from earmark.audio.spectrum import HOP

CALM, RAISED, SHOUTING = (1, 0, 0, 0), (0.75, 0.66, 0, 0), (0.2, 0.98, 0, 0)
STRANGER, LOOKALIKE = (0.1, 0, 1, 0), (0.45, 0, 0, 0.89)
VOICES = [CALM, RAISED, SHOUTING, STRANGER, LOOKALIKE]


class Credulous(Halving):
    """Who speaks is written in the sound: in the share of its samples that have one and the same value."""

    def voice_of(self, wave):
        return VOICES[min(round(20 * np.unique_counts(wave).counts.max() / len(wave)), len(VOICES) - 1)]


def said(voice, duration):
    wave = np.resize(TALK, duration * RATE) + 1e-6
    return np.where(np.arange(len(wave)) % 20 < VOICES.index(voice), 0, wave).astype(np.float32)


def follow(*turns, **options):
    talk = np.concatenate([said(*turn) for turn in turns])
    return earmark.extract(talk, said(CALM, 3), RATE, model=Credulous(), **options)


def remembered(result):
    return {VOICES[np.argmax(np.dot(VOICES, entry.embeddings.speaker))] for entry in result.memory.entries}


def test_the_memory_follows_a_voice_that_changes():
    result = follow((CALM, 20), (RAISED, 20), (SHOUTING, 20))
    assert remembered(result) == {CALM, RAISED, SHOUTING}
    assert result.turns == [(0, 60)]


def test_minutes_of_a_stranger_leave_no_trace():
    result = follow((CALM, 12), (STRANGER, 600), (CALM, 12))
    assert STRANGER not in remembered(result)
    assert not seconds(result.audio, 16, 608).any()
    assert seconds(result.audio, 616, 624).any()


def test_a_lookalike_who_passed_the_gate_is_thrown_out_when_the_target_speaks():
    lax = earmark.Settings(tau=0.4)
    assert remembered(follow((LOOKALIKE, 30), settings=lax)) == {LOOKALIKE}
    result = follow((LOOKALIKE, 30), (CALM, 30), settings=lax)
    assert LOOKALIKE not in remembered(result)
    assert not seconds(result.audio, 0, 26).any()


def test_static_enrollment_learns_nothing():
    assert follow((CALM, 20), evolve=False).memory.entries == ()


def test_each_estimate_is_encoded_once_and_the_opening_is_done_again_with_the_memory():
    backbone = Halving()
    result = earmark.extract(np.tile(TALK, 40), SAMPLE[: 3 * RATE], RATE, model=backbone)
    assert len(result.memory.entries) == 64
    assert backbone.encoded == backbone.separated + 1
    assert backbone.enrollment.samples == result.memory.samples
    assert backbone.enrollment.memories


@pytest.mark.parametrize("quiet", [np.zeros(60 * RATE), np.random.default_rng(0).normal(0, 0.01, 60 * RATE)])
def test_silence_and_hiss_never_reach_the_network(quiet):
    backbone = Halving()
    assert not earmark.extract(quiet, SAMPLE, RATE, model=backbone).found
    assert backbone.separated == 0


def test_a_memory_of_format_one_opens(tmp_path):
    waves = {"sample.0000": SAMPLE[: 200 * HOP], "entry.0000": TALK[: 100 * HOP]}
    notes = {"format": "earmark-memory", "version": "1", "rate": "16000"}
    save_file({name: wave.astype(np.float16) for name, wave in waves.items()}, tmp_path / "old", notes)
    memory = earmark.extract(TALK, sample_rate=RATE, evolve=False, memory=tmp_path / "old", model=Halving()).memory
    for entry, wave in zip(memory.samples + memory.entries, waves.values(), strict=True):
        np.testing.assert_allclose(entry.wave, wave, atol=1e-3)
