"""`earmark extract` and `earmark demo`, as they are typed."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from clips import RATE, READER, RUSSIAN, SAMPLE, TALK, TRUTH, at_rate, decibels, seconds, snr

import earmark

EXTRACT = ("extract", "talk.wav", "--voice", "sample.wav")


@pytest.fixture
def turn_taking(files):
    """The reader speaks from 0 to 7 s and from 15 to 21 s, and someone else between."""
    soundfile.write("talk.wav", np.r_[TRUTH, seconds(RUSSIAN, 0, 8), seconds(READER, 10, 16)], RATE)


def test_the_demo_prints_the_gain_that_its_files_show(files, command):
    status, out, _ = command("demo")
    truth = soundfile.read(earmark.assets.DEMO / "truth.flac")[0]
    before, after = (soundfile.read(f"earmark-demo/{name}.flac")[0] for name in ("recording", "voice"))
    printed = float(re.search(r"Gain +([\d.]+) dB", out)[1])
    assert status == 0
    assert printed > 8
    assert printed == pytest.approx(snr(after, truth) - snr(before, truth), abs=1)
    assert "earmark-demo-2" in command("demo")[1]
    assert command("demo", "-o", "earmark-demo")[0] == 1


@pytest.mark.parametrize("stretch", ["0:01-0:06", "1-6", "00:00:01.0 \N{EN DASH} 00:00:06,0"])
def test_a_stretch_of_the_recording_serves_as_the_sample(turn_taking, command, stretch):
    status, out, errors = command("extract", "talk.wav", "--voice", stretch, "-o", "out.wav")
    talk, voice = (soundfile.read(name)[0] for name in ("talk.wav", "out.wav"))
    assert (status, errors) == (0, "")
    assert re.fullmatch(r"The voice speaks for 1\d\.\d s of 21\.0 s, in \d turns\.\n", out)
    assert snr(seconds(voice, 15.5, 21), seconds(talk, 15.5, 21)) > 15
    assert decibels(seconds(voice, 7.5, 14.5)) < decibels(talk) - 30


def test_every_turn_format_says_the_same(turn_taking, command):
    Path("talk.wav").rename("the talk.wav")
    for name in ("turns.rttm", "turns.CSV", "turns.txt"):
        out = command("extract", "the talk.wav", "--voice", "sample.wav", "-o", "out.wav", "--turns", name, "--json")[1]
    turns = [(turn["start"], turn["end"]) for turn in json.loads(out)["turns"]]
    rttm = [line.split() for line in Path("turns.rttm").read_text().splitlines()]
    table = csv.DictReader(Path("turns.CSV").read_text().splitlines())
    assert {(len(fields), fields[0], fields[1]) for fields in rttm} == {(10, "SPEAKER", "the_talk")}
    np.testing.assert_allclose([(float(f[3]), float(f[3]) + float(f[4])) for f in rttm], turns, atol=2e-3)
    np.testing.assert_allclose([(float(row["start"]), float(row["end"])) for row in table], turns, atol=2e-3)
    np.testing.assert_allclose(np.loadtxt("turns.txt", delimiter="\t", usecols=(0, 1)), turns, atol=2e-3)
    speaking = {t: any(start <= t <= end for start, end in turns) for t in (2, 5, 9, 11, 13, 17, 19)}
    assert [t for t, speaks in speaking.items() if speaks] == [2, 5, 17, 19]


def test_an_absent_voice_is_said_to_be_so(files, command):
    soundfile.write("talk.wav", RUSSIAN, RATE)
    status, out, _ = command(*EXTRACT, "-o", "out.wav")
    assert (status, out) == (0, "The voice was not found in 24.0 s of sound, so the output is silent.\n")
    assert json.loads(command(*EXTRACT, "-o", "out.wav", "--json")[1])["found"] is False


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff", ".mp3", ".m4a", ".ogg", ".OPUS"])
def test_every_output_format_holds_the_voice(files, command, suffix):
    soundfile.write("talk.wav", np.outer(at_rate(TALK, 48_000), [1, 0.5]), 48_000, "PCM_24")
    assert command(*EXTRACT, "-o", f"out{suffix}")[0] == 0
    with av.open(f"out{suffix}") as container:
        floats = av.AudioResampler("fltp")
        voice = np.hstack([part.to_ndarray() for frame in container.decode() for part in floats.resample(frame)])
    truth = np.outer([1, 0.5], at_rate(TRUTH, 48_000))
    assert 0 <= voice.shape[1] - truth.shape[1] < 1024  # AAC pads its last frame
    assert snr(voice[:, : truth.shape[1]], truth) > 6


def test_a_saved_memory_finds_the_voice_with_no_sample(turn_taking, command):
    assert command(*EXTRACT, "-o", "out.wav", "--save-memory", "reader.memory")[0] == 0
    result = earmark.extract(TALK, sample_rate=RATE, memory="reader.memory", evolve=False)
    assert result.memory.entries
    assert snr(result.audio, TRUTH) > 6
    assert os.name == "nt" or Path("reader.memory").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.wav --voice sample.wav -o out.wav", "cannot read missing.wav"),
        ("empty.wav --voice sample.wav -o out.wav", "empty.wav is empty"),
        ("text.wav --voice sample.wav -o out.wav", "text.wav is damaged, or is not audio"),
        ("nan.wav --voice sample.wav -o out.wav", "not numbers"),
        (". --voice sample.wav -o out.wav", "cannot read ."),
        ("talk.wav -o out.wav", "give a sample of the voice"),
        ("talk.wav --voice 0:05-0:02 -o out.wav", "must end after it starts"),
        ("talk.wav --voice 1:05-1:12 -o out.wav", "starts after the recording ends"),
        ("talk.wav --voice sample.wav -o talk.wav", "it is also an input"),
        ("talk.wav --voice sample.wav -o ./link.wav", "it is also an input"),
        ("talk.wav --voice sample.wav -o out.wav --rest out.wav", "it is also another output"),
        ("talk.wav --voice sample.wav -o out.doc", "must end in one of .wav"),
        ("talk.wav --voice sample.wav -o out.wav --turns out.doc", "must end in one of .rttm"),
        ("talk.wav --voice sample.wav -o out.wav --tau 2", "tau must be a number from -1 to 1"),
        ("talk.wav --memory text.wav -o out.wav", "is not an Earmark memory"),
        ("talk.wav --voice sample.wav", "required: -o/--output"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(files, command, arguments, message):
    Path("empty.wav").touch()
    Path("text.wav").write_text("not sound\n" * 100)
    Path("out.wav").write_text("an earlier result")
    Path("link.wav").hardlink_to("sample.wav")
    soundfile.write("nan.wav", np.r_[TALK, np.nan], RATE, "FLOAT")
    before = {path: path.read_bytes() for path in files.iterdir()}
    status, out, errors = command("extract", *arguments.split())
    assert status != 0
    assert (out, errors.count("\n")) == ("", 1)
    assert message in errors
    assert {path: path.read_bytes() for path in files.iterdir()} == before


@pytest.mark.parametrize("suffix", ["flac", "mp3", "wav"])
def test_a_recording_that_was_cut_off_gives_what_it_holds(files, suffix):
    soundfile.write(path := Path(f"cut.{suffix}"), TALK, RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    voice = earmark.extract(path, "sample.wav").audio
    assert 0.65 < len(voice) / len(TALK) < 0.8
    assert snr(voice, TRUTH[: len(voice)]) > 6


def test_a_constant_offset_goes_to_the_rest():
    assert snr(earmark.extract(TALK + 0.2, SAMPLE + 0.2, RATE).audio, TRUTH) > 6


def test_a_full_disk_gets_one_line_and_leaves_no_file(files):
    resource = pytest.importorskip("resource")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100_000, 100_000))
    arguments = [sys.executable, "-m", "earmark", *EXTRACT, "-o", "out.wav"]
    run = subprocess.run(arguments, preexec_fn=limit, capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (1, "earmark: cannot write out.wav: File too large\n")
    assert sorted(path.name for path in files.iterdir()) == ["sample.wav", "talk.wav"]


def test_a_playlist_cannot_open_other_files(files, command):
    Path("list.ffconcat").write_text("ffconcat version 1.0\nfile talk.wav\n")
    assert command("extract", "list.ffconcat", "--voice", "sample.wav", "-o", "out.wav")[0] == 1


def test_a_recording_may_come_through_a_pipe(files):
    arguments = [sys.executable, "-m", "earmark", "extract", "/dev/stdin", "--voice", "sample.wav", "-o", "out.wav"]
    subprocess.run(arguments, input=Path("talk.wav").read_bytes(), check=True, timeout=120)
    assert snr(soundfile.read("out.wav")[0], TRUTH) > 6


def test_a_stopped_run_leaves_no_file(files):
    soundfile.write("talk.wav", np.resize(TALK, 600 * RATE), RATE)
    with subprocess.Popen([sys.executable, "-m", "earmark", *EXTRACT, "-o", "out.wav"], stderr=subprocess.PIPE) as run:
        while run.poll() is None and not list(files.glob(".earmark-*")):
            time.sleep(0.02)
        time.sleep(0.5)
        run.send_signal(signal.SIGTERM)
        assert run.communicate(timeout=60)[1] == b"earmark: stopped\n"
    assert sorted(path.name for path in files.iterdir()) == ["sample.wav", "talk.wav"]


def test_help_imports_no_heavy_library():
    run = subprocess.run([sys.executable, "-Ximporttime", "-m", "earmark", "--help"], capture_output=True, text=True)
    assert "extract" in run.stdout
    assert not re.search(r"\| +(numpy|av|torch|openvino|tqdm)$", run.stderr, re.MULTILINE)
