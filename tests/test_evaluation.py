"""`earmark mix` and `earmark evaluate`."""

import json
from pathlib import Path

import fast_bss_eval
import numpy as np
import pystoi
import pytest
import soundfile
from actors import write_actors
from clips import ITALIAN, RATE, READER, RUSSIAN, SAMPLE, TALK, TRUTH, decibels, seconds, snr

from earmark import EarmarkError
from earmark.evaluation.intelligibility import stoi
from earmark.evaluation.journal import Journal
from earmark.evaluation.scenes import Scene, Span, read_scene, scenes_in, write_scene
from earmark.evaluation.scoring import overlap_scores, scene_scores, summary
from earmark.models import load_model


@pytest.fixture
def mixed(files, command):
    write_actors(Path("speech"))

    def mix(recipe, *options, out="scenes"):
        assert command("mix", recipe, "speech", "-o", out, "--count", 3, *options)[0] == 0
        return [read_scene(folder) for folder in scenes_in(Path(out))]

    return mix


@pytest.mark.parametrize("recipe", ["pairs", "moods", "meetings", "absent"])
def test_the_spans_say_who_is_in_the_sound(mixed, recipe):
    for scene in mixed(recipe):
        assert scene.spans
        assert scene.target.any() == (recipe != "absent")
        for start, end, kind in scene.spans:
            mine, theirs = (wave[start + 2 : end - 2].any() for wave in (scene.target, scene.mixture - scene.target))
            assert (mine, theirs) == (kind != "others", kind != "solo")


def test_a_seed_repeats_its_scenes_and_nothing_is_overwritten(mixed, command):
    first, again, other = (mixed("pairs", "--seed", seed, out=out)[0] for seed, out in ((1, "a"), (1, "b"), (2, "c")))
    assert np.array_equal(first.mixture, again.mixture)
    assert not np.array_equal(first.mixture, other.mixture)
    assert "not empty" in command("mix", "pairs", "speech", "-o", "a")[2]


def test_noise_is_added_below_the_voices(mixed):
    for folder, wave in {"noise": np.random.default_rng(0).normal(0, 0.1, RATE), "rooms": [1, 0, 0, 0.5]}.items():
        Path(folder).mkdir()
        soundfile.write(f"{folder}/1.wav", wave, RATE, "FLOAT")
    for scene in mixed("meetings", "--noise", "noise", "--rooms", "rooms"):
        start, end, _ = next(span for span in scene.spans if span.kind == "solo")
        assert -65 < decibels((scene.mixture - scene.target)[start:end]) < -48


def test_scores_of_known_estimates():
    half = len(TRUTH) // 2
    scene = Scene(TALK, SAMPLE, TRUTH, [Span(0, half, "overlap"), Span(half, len(TRUTH), "overlap")])
    estimate = TRUTH + (TALK - TRUTH) * np.where(np.arange(len(TALK)) < half, 0.1, 2)
    figures = summary([scene_scores(scene, estimate)])
    assert figures["nsr"].mean == 50
    assert figures["si_sdric"].mean == pytest.approx(20, abs=0.3)
    assert figures["si_sdri"].mean == pytest.approx((20 - 6) / 2, abs=0.3)
    absent = Scene(TALK, SAMPLE, 0 * TRUTH, [Span(0, len(TALK), "others")])
    figures = summary(scene_scores(absent, TALK * share) for share in (0.1, 0))
    assert (figures["silent"].mean, figures["others_down"].mean) == (50, 40)


def test_the_papers_three_figures_agree_with_fast_bss_eval():
    def theirs(estimate, truth):
        return fast_bss_eval.si_sdr(truth[None].astype(float), estimate[None].astype(float), zero_mean=True)[0]

    rng, scores, gains = np.random.default_rng(0), [], []
    for _ in range(30):
        target, rival = (seconds(wave, at := rng.integers(6), at + 2) for wave in (READER, ITALIAN))
        estimate = rng.uniform(0.1, 3) * np.convolve(target + rng.uniform(0, 2) * rival, [1, 0.1], "same") + 0.01
        gains.append(theirs(estimate, target) - theirs(target + rival, target))
        scores.append([overlap_scores(estimate, target + rival, target)])
    figures, gains = summary(scores), np.array(gains)
    assert 20 < figures["nsr"].mean < 80
    expected = gains.mean(), 100 * (gains < 0).mean(), gains[gains >= 0].mean()
    assert [figures[name].mean for name in ("si_sdri", "nsr", "si_sdric")] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(("share", "length"), [(0, 7), (0.3, 1.234), (1, 7), (4, 3.1)])
def test_stoi_agrees_with_pystoi(share, length):
    truth = np.pad(seconds(READER, 0, length), (0, RATE))
    estimate = truth + share * RUSSIAN[: len(truth)]
    assert stoi(estimate, truth) == pytest.approx(pystoi.stoi(truth, estimate, RATE), abs=0.002)


def test_stoi_of_silence_is_zero_and_of_a_syllable_is_unknown():
    assert stoi(0 * TRUTH, TRUTH) == 0
    assert stoi(TALK[:4000], TRUTH[:4000]) is None


def test_the_interval_is_the_textbooks_for_many_scenes():
    values = np.random.default_rng(0).normal(5, 10, 400)
    _, low, high = summary([{"si_sdri": value}] for value in values)["si_sdri"]
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.1)


def test_evaluate_scores_what_extract_writes(files, command):
    write_scene(Path("scenes", "one"), Scene(TALK, SAMPLE, TRUTH, [Span(0, len(TALK), "overlap")]))
    command("extract", "talk.wav", "--voice", "sample.wav", "-o", "out.wav", "--static")
    figures = json.loads(command("evaluate", "scenes", "--json", "--jobs", 1)[1])
    assert list(figures) == ["static", "evolving"]
    gain = snr(soundfile.read("out.wav")[0], TRUTH) - snr(TALK, TRUTH)
    assert figures["static"]["si_sdri"]["mean"] == pytest.approx(gain, abs=1)
    assert "SI-SDRi (dB)" in command("evaluate", "scenes", "--mode", "static")[1]


@pytest.mark.parametrize(
    "text",
    [
        "start\tend\tkind\n0.5\t2\tsolo\n",
        'Scene 1\r\n\r\n"Kind";"Start";"End"\r\nSolo;0,5;2\r\n;;\r\n',
        "end, start,kind\n2, .5,solo",
    ],
)
def test_spans_are_read_as_people_save_them(tmp_path, text):
    write_scene(folder := tmp_path / "scene", Scene(TALK, SAMPLE, TRUTH, []))
    (folder / "spans.tsv").write_text(text, "utf-8-sig", newline="")
    assert read_scene(folder).spans == [(8000, 32_000, "solo")]
    (folder / "spans.tsv").write_text(text.replace("2", "two"))
    with pytest.raises(EarmarkError, match=r"spans\.tsv, line \d: give seconds"):
        read_scene(folder)


def test_an_evaluation_begun_without_integers_goes_on_with_them(files, command):
    write_scene(Path("scenes/0"), Scene(TALK[: 2 * RATE], SAMPLE, TRUTH[: 2 * RATE], [Span(0, 2 * RATE, "overlap")]))
    Path("out").mkdir()
    Journal(Path("out/journal.jsonl"), load_model(integers=False))
    assert command("evaluate", "scenes", "-o", "out", "--jobs", 1)[::2] == (0, "")
