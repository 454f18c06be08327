"""`earmark mix` and `earmark evaluate`."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from clips import CARDS, ITALIAN, RATE, READER, RUSSIAN, SAMPLE, TALK, TRUTH, decibels, snr

from earmark import EarmarkError
from earmark.evaluation.scenes import Scene, Span, read_scene, scenes_in, write_scene
from earmark.evaluation.scoring import scores_of, summary


@pytest.fixture
def mixed(files, command):
    """Mixes from four speakers, each with two utterances in each of two folders named as emotions."""
    for name, wave in {"reader": READER, "italian": ITALIAN, "russian": RUSSIAN, "cards": CARDS}.items():
        for i, part in enumerate(np.array_split(wave, 4)):
            (folder := Path("speech", name, ("Sad", "Happy")[i % 2])).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{i}.flac", part, RATE)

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
    figures = summary([scores_of(scene, estimate)])
    assert figures["nsr"].mean == 50
    assert figures["si_sdric"].mean == pytest.approx(20, abs=0.3)
    assert figures["si_sdri"].mean == pytest.approx((20 - 6) / 2, abs=0.3)
    absent = Scene(TALK, SAMPLE, 0 * TRUTH, [Span(0, len(TALK), "others")])
    figures = summary(scores_of(absent, TALK * share) for share in (0.1, 0))
    assert (figures["silent"].mean, figures["others_down"].mean) == (50, 40)


def test_the_interval_is_the_textbooks_for_many_scenes():
    values = np.random.default_rng(0).normal(5, 10, 400)
    _, low, high = summary({"si_sdri": [value]} for value in values)["si_sdri"]
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.1)


def test_evaluate_scores_what_extract_writes(files, command):
    write_scene(Path("scenes", "one"), Scene(TALK, SAMPLE, TRUTH, [Span(0, len(TALK), "overlap")]))
    command("extract", "talk.wav", "--voice", "sample.wav", "-o", "out.wav", "--static")
    figures = json.loads(command("evaluate", "scenes", "--json")[1])
    assert list(figures) == ["static", "evolving"]
    gain = snr(soundfile.read("out.wav")[0], TRUTH) - snr(TALK, TRUTH)
    assert figures["static"]["si_sdri"]["mean"] == pytest.approx(gain, abs=1)
    assert "SI-SDRi where talked over" in command("evaluate", "scenes", "--mode", "static")[1]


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
