"""Windows, spectra and rates."""

import numpy as np
import pytest
import torch
from clips import RATE, TALK, TRUTH, at_rate, snr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfiltfilt

from earmark.audio.narrowing import narrow, narrow_blocks, widen
from earmark.audio.spectrum import HOP, hop_at, istft, padded, stft
from earmark.audio.windows import cut, join
from earmark.evaluation.metrics import si_sdr


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 90), max_size=12), st.integers(1, 4), st.integers(1, 12), st.data())
def test_windows_join_into_the_stream_whatever_its_blocks(lengths, grid, size, data):
    size, step = size * grid, data.draw(st.integers(1, size)) * grid
    stream = np.arange(1, sum(lengths) + 1, dtype=np.float32)
    windows = list(cut(np.split(stream, np.cumsum(lengths)), size, step, grid))
    at_once = list(cut([stream], size, step, grid))
    assert [(w.start, w.samples.tolist()) for w in windows] == [(w.start, w.samples.tolist()) for w in at_once]
    assert all(w.start % grid == 0 for w in windows)
    np.testing.assert_allclose(np.concatenate([[], *join(windows)]), padded(stream, grid), rtol=1e-5)


def test_the_transform_is_pytorchs_and_can_be_undone():
    wave = padded(TALK, HOP)
    window = torch.hann_window(2 * HOP).sqrt()
    options = {"window": window, "pad_mode": "constant", "normalized": True, "return_complex": True}
    expected = torch.stft(torch.tensor(wave), 2 * HOP, HOP, **options)[:-1].T
    np.testing.assert_allclose(stft(wave), expected, atol=1e-5)
    np.testing.assert_allclose(stft(torch.tensor(wave), xp=torch), expected, atol=1e-5)
    assert snr(istft(stft(wave)), wave) > 50


@pytest.mark.parametrize("rate", [8000, 24_000, 48_000, 96_000])
def test_narrowing_agrees_with_a_polyphase_resampler(rate):
    wave = np.tile(TRUTH, 4)
    narrowed = np.concatenate(list(narrow_blocks([at_rate(wave, rate)[None]], rate)))
    expected = wave if rate > RATE else at_rate(at_rate(wave, rate), RATE * RATE // rate)
    assert snr(narrowed[: len(wave)], expected) > 30


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 44_100])
@pytest.mark.parametrize("gains", [[1], [1, 0.3], [1, -1], [0.2, 1, 0, 0.5]])
def test_widening_the_true_voice_finds_it_in_every_channel(rate, gains):
    hop = hop_at(rate)
    mine, theirs = (padded(at_rate(part, rate), hop) for part in (TRUTH, TALK - TRUTH))
    mine, theirs = np.outer(gains, mine).astype(np.float32), np.outer(gains[::-1], theirs).astype(np.float32)
    audible = butter(4, 50, "high", fs=rate, output="sos")  # an offset has no phase to turn, so it can cancel
    assert snr(*sosfiltfilt(audible, [widen(narrow(mine, hop), mine + theirs, hop), mine])) > 25


def test_si_sdr_ignores_scale_and_reads_a_known_ratio():
    time = np.arange(RATE, dtype=np.float32) / RATE
    tone, other = np.sin(2 * np.pi * 100 * time), np.sin(2 * np.pi * 300 * time)
    assert si_sdr(5 * (tone + 0.1 * other), tone) == pytest.approx(20, abs=1e-3)
    assert si_sdr(0 * tone, tone) == -30
