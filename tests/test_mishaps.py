"""Damaged files, full disks and kills."""

import errno
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from clips import RATE, READER, SAMPLE, TRUTH, snr

import earmark
from earmark.assets import BUNDLED
from earmark.audio.reading import Format, open_recording, read
from earmark.audio.writing import writing
from earmark.evaluation.listing import read_sessions
from earmark.evaluation.sexes import sexes_from
from earmark.files import replacing
from earmark.models import read_model, write_model

EXTRACT = ("extract", "sample.wav", "--voice", "sample.wav")
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals and limits")


def heard_in(path):
    return read(open_recording(path))[0]


def film(path, starts):
    """A picture from time zero, and a tenth of a second of TRUTH at each of the sample positions."""
    with av.open(path, "w") as container:
        picture = container.add_stream("ffv1", 1, width=16, height=16)
        sound = container.add_stream("pcm_f32le", RATE, layout="mono")
        container.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        for start, piece in zip(starts, TRUTH.reshape(-1, 1, RATE // 10), strict=True):
            frame = av.AudioFrame.from_ndarray(piece, "flt", "mono")
            frame.rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), int(start)
            container.mux(sound.encode(frame))


STEADY = np.arange(0, len(TRUTH), RATE // 10)


def test_sound_that_starts_late_or_drops_out_stays_in_step_with_the_picture(files):
    film("call.mkv", STEADY + 800 + 3 * RATE * (STEADY >= 2 * RATE))
    expected = np.r_[np.zeros(800), TRUTH[: 2 * RATE], np.zeros(3 * RATE), TRUTH[2 * RATE :]]
    np.testing.assert_array_equal(heard_in("call.mkv"), expected)


def test_unsteady_timestamps_leave_no_holes(files):
    film("call.mkv", STEADY + np.r_[0, np.random.default_rng(0).integers(-600, 600, len(STEADY) - 1)])
    np.testing.assert_array_equal(heard_in("call.mkv"), TRUTH)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "PCM_16"), ("a.ogg", "OPUS"), ("a.ogg", "VORBIS")])
def test_damage_in_the_middle_does_not_move_what_follows(files, name, codec):
    soundfile.write(name, READER, RATE, codec)
    whole, data = heard_in(name), bytearray(Path(name).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    Path(name).write_bytes(data)
    assert len(damaged := heard_in(name)) == pytest.approx(len(whole), abs=0.02 * len(whole) / len(READER) * RATE)
    assert snr(damaged[-len(whole) // 5 :], whole[-len(whole) // 5 :]) > 30


def test_a_wav_file_is_read_past_a_header_that_was_not_kept_up(files):
    soundfile.write("early.wav", TRUTH[:RATE], RATE)
    soundfile.write("whole.wav", TRUTH, RATE)
    whole = Path("whole.wav").read_bytes()
    Path("crashed.wav").write_bytes(Path("early.wav").read_bytes()[:44] + whole[44:])
    Path("tagged.wav").write_bytes(whole + b"ID3\x04" + bytes(50_000))
    for name in ("crashed.wav", "tagged.wav"):
        np.testing.assert_array_equal(heard_in(name), heard_in("whole.wav"))


def test_mp3_files_joined_end_to_end_are_one_recording(files):
    with writing(part := Path("part.mp3"), Format(RATE, 1, "mono", is_16_bit=True)) as write:
        write(TRUTH[None])
    Path("both.mp3").write_bytes(part.read_bytes() * 2)
    assert len(heard_in("both.mp3")) == pytest.approx(2 * len(TRUTH), abs=0.2 * RATE)


def test_a_name_in_a_table_is_the_same_however_its_accents_are_encoded(files):
    table = "session,speaker,sex,target,mixture\nZo\u00eb,Zo\u00eb,F,sample.wav,\nZoe\u0308,Bo,M,talk.wav,talk.wav\n"
    (path := Path("table.csv")).write_text(table, "utf-8")
    assert len(read_sessions(path)) == 1
    assert sexes_from(path)("Zoe\u0308") == "f"


@pytest.mark.parametrize(
    ("outputs", "role"),
    [
        (("-o", "link.wav"), "an input"),
        (("-o", "nowhere/../sample.wav"), "an input"),
        (("-o", "a.wav", "--rest", "A.wav"), "another output"),
    ],
)
def test_another_name_for_a_file_is_the_same_file(files, command, outputs, role):
    Path("link.wav").hardlink_to("sample.wav")
    assert command(*EXTRACT, *outputs) == (1, "", f"earmark: cannot write {files / outputs[-1]}: it is also {role}\n")


def test_a_model_whose_end_is_zeros_is_refused(files, command):
    write_model(path := Path("model"), *read_model(BUNDLED))
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))
    status, _, error = command(*EXTRACT, "-o", "out.wav", "--model", path)
    assert status == 1
    assert "is damaged" in error


@pytest.mark.parametrize(
    ("damage", "arguments"),
    [
        ("prints SET vector = zeroblob(8)", ("identify", "sample.wav")),
        (f"prints SET vector = x'{'ff' * 768}'", ("identify", "sample.wav")),
        ("prints SET seconds = -1", ("identify", "sample.wav")),
        ("clips SET sound = zeroblob(length(sound))", ("extract", "talk.wav", "--voice", "Ana", "-o", "out.wav")),
    ],
    ids=["short", "nan", "negative", "blank"],
)
def test_damage_that_sqlite_cannot_see_is_named(files, command, damage, arguments):
    earmark.enroll("Ana", SAMPLE[: 2 * RATE], RATE, library="voices")
    earmark.identify(SAMPLE[:RATE], RATE, library="voices")
    with closing(sqlite3.connect("voices", autocommit=True)) as db:
        db.execute(f"UPDATE {damage}")
    status, _, error = command(*arguments, "--library", "voices")
    assert status == 1
    assert "damaged" in error


@pytest.mark.parametrize(
    "harm",
    [lambda data: data[:-65536] + bytes(32768) + data[-32768:], lambda data: data.replace(b"TEXT", b"TE\x8fT")],
    ids=["sound", "schema"],
)
def test_exporting_a_damaged_library_gets_one_line(files, command, harm):
    earmark.enroll("Ana", SAMPLE, RATE, library="voices")
    Path("voices").write_bytes(harm(Path("voices").read_bytes()))
    status, _, error = command("voices", "export", "out.zip", "--library", "voices")
    assert (status, error.count("\n"), Path("out.zip").exists()) == (1, 1, False)


@pytest.mark.parametrize("failing", range(3))
def test_if_one_output_cannot_be_finished_none_is_replaced(files, command, monkeypatch, failing):
    def fsync(_):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    calls, names = iter(range(3)), ["out.csv", "rest.wav", "out.wav"]
    for name in names:
        Path(name).write_text("old")
    monkeypatch.setattr(os, "fsync", fsync)
    status, _, error = command(*EXTRACT, "-o", "out.wav", "--rest", "rest.wav", "--turns", "out.csv")
    assert (status, error) == (1, f"earmark: cannot write {names[failing]}: No space left on device\n")
    assert [Path(name).read_bytes() for name in names] == [b"old"] * 3


@posix_only
@pytest.mark.parametrize("arguments", [(*EXTRACT, "-o", "out.m4a"), ("voices", "export", "out.zip")], ids=str)
def test_a_full_disk_is_blamed_for_the_file_that_it_stopped(files, monkeypatch, arguments):
    monkeypatch.setenv("EARMARK_LIBRARY", "voices")
    earmark.enroll("Ana", SAMPLE[:RATE], RATE)
    script = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8)); import earmark.__main__"
    run = subprocess.run([sys.executable, "-Bc", script, *arguments], capture_output=True, text=True, timeout=120)
    assert run.stderr == f"earmark: cannot write {arguments[-1]}: File too large\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce this limit")
def test_a_low_cap_on_memory_gets_one_line(files):
    script = "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)); import earmark.__main__"
    arguments = [sys.executable, "-c", script, *EXTRACT, "-o", "out.wav", "--device", "cpu"]
    run = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "not enough memory" in run.stderr


@posix_only
@pytest.mark.parametrize(("stop", "left"), [("SIGHUP", 0), ("SIGKILL", 1)])
def test_a_killed_runs_draft_is_gone_by_the_next_write(files, stop, left):
    soundfile.write("talk.wav", np.resize(TRUTH, 600 * RATE), RATE)
    arguments = [sys.executable, "-m", "earmark", "extract", "talk.wav", "--voice", "sample.wav", "-o", "out.wav"]
    with subprocess.Popen(arguments, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as run:
        while run.poll() is None and not list(files.glob(".earmark-*")):
            time.sleep(0.02)
        with replacing(Path("out.wav")):
            assert len(list(files.glob(".earmark-*"))) == 2  # that of a run which is alive is left alone
        time.sleep(0.1)
        run.send_signal(signal.Signals[stop])
    assert len(list(files.glob(".earmark-*"))) == left
    with replacing(Path("out.wav")):
        pass
    assert not list(files.glob(".earmark-*"))
