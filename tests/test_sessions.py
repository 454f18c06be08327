"""The paper's sessions: their layouts, modes and sweeps."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from actors import VOICES, write_actors
from clips import RATE, at_rate, decibels, seconds
from fakes import Halving

from earmark import EarmarkError, Settings
from earmark.evaluation.layouts import find_tests
from earmark.evaluation.results import Results, spread
from earmark.evaluation.running import run_trials
from earmark.evaluation.scoring import Row
from earmark.evaluation.sessions import Reader
from earmark.evaluation.sexes import sexes_from
from earmark.evaluation.systems import systems_of
from earmark.evaluation.trials import Trial, takes_of, trials_of
from earmark.tables import table_text


@pytest.fixture
def esd(files):
    return write_actors(Path("ESD"), 6)


@pytest.fixture
def listed(esd, command):
    assert command("mix", "sessions", esd, "-o", "sessions")[0] == 0
    return Path("sessions")


def system(mode, **settings):
    return systems_of([mode], Settings(**settings), [])[0]


class Recording(Halving):
    def __init__(self):
        super().__init__()
        self.enrollments = []

    def separate(self, mixture, recall):
        estimate = super().separate(mixture, recall)
        self.enrollments.append(self.enrollment)
        return estimate


def premix(folder, mixtures, name):
    """Two speakers, each of whose three utterances is mixed twice, at 8 kHz."""
    for i, j in [(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (2, 0)]:
        s1, s2 = (at_rate(seconds(VOICES[who], n, n + 1), 8000) / 2 for who, n in (("0011", i), ("0015", j)))
        for part, wave in {mixtures: s1 + s2, "s1": s1, "s2": s2}.items():
            (folder / part).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / part / name.format(i, j), wave, 8000)


def test_wsj0_2mix_gives_its_test_set_with_both_speakers_as_targets(files):
    for subset, name in {
        "tt": "050a050{}_1.7783_22go030{}_-1.7783.wav",
        "tr": "011a010{}_0.1_01vo030{}_-0.1.wav",
    }.items():
        premix(Path("2speakers/wav8k/min", subset), "mix", name)
    Path("speakers.txt").write_text("; ID Sex\n050  F\n22G  M  comment\n")
    sessions = {session.name: session for session in find_tests(Path("2speakers"), Path("speakers.txt"))}
    assert sorted(sessions) == ["050", "22g"]
    for name, source, sexes in [("050", "s1", ("f", "m")), ("22g", "s2", ("m", "f"))]:
        assert len(sessions[name].segments) == 4  # both mixtures of the enrolled utterance are left out
        assert {(s.target.cut.path.parent.name, s.sexes) for s in sessions[name].segments} == {(source, sexes)}


def test_libri2mix_is_scored_on_its_first_source(files, command):
    for subset in ("Libri2Mix/wav8k/max/test", "Libri2Mix/wav16k/max/test"):
        premix(Path(subset), "mix_clean", "1089-134686-000{}_121-127105-000{}.wav")
    assert "holds 2 sets of mixtures; name one" in command("evaluate", "Libri2Mix")[2]
    assert [session.name for session in find_tests(Path("Libri2Mix/wav8k"))] == ["1089"]
    figures = json.loads(command("evaluate", "Libri2Mix/wav8k", "--mode", "oracle", "--segments", 2, "--json")[1])
    assert figures["oracle"]["si_sdri"]["mean"] > 3
    next(Path("Libri2Mix/wav8k/max/test/s1").iterdir()).unlink()
    assert "has no source" in command("evaluate", "Libri2Mix/wav8k")[2]


def test_esd_is_mixed_as_it_is_read_just_as_mix_writes_it(esd, listed):
    direct, written, reader = find_tests(esd), find_tests(listed), Reader()
    assert [session.starts[0].emotion for session in written] == ["happy", "sad", "happy", "sad"]
    for ours, theirs in zip(direct, written, strict=True):
        assert len(ours.segments) == 4
        for a, b in zip(ours.segments, theirs.segments, strict=True):
            assert a.sexes == b.sexes
            assert a.sexes[0] == ("f" if ours.name == "0015" else "m")
            assert a.other.path.parts[-3] != ours.name
            np.testing.assert_allclose(reader.segment(a), reader.segment(b), atol=1e-6)
            assert abs(decibels(reader.levelled(a.other, a.decibels)) - decibels(reader.levelled(a.target.cut))) <= 5


def test_each_mode_enrolls_what_the_paper_says(esd, monkeypatch):
    monkeypatch.setattr("earmark.evaluation.trials.without_pauses", lambda wave: wave)
    session = next(session for session in find_tests(esd) if session.name == "0020")  # a window for each utterance
    waves = {clip: Reader().cut(clip.cut) for clip in session.clips}
    targets = [segment.target for segment in session.segments]

    def enrolled(mode):
        list(takes_of(Trial(session, system(mode)), backbone := Recording()))
        samples = [
            {clip for clip, wave in waves.items() for e in own if np.allclose(wave - wave.mean(), e.wave)}
            for own, _ in backbone.enrollments
        ]
        return samples, [len(memories) for _, memories in backbone.enrollments]

    start = [{session.starts[0]}] * 4
    assert enrolled("static") == (start, [0, 0, 0, 0])
    assert enrolled("evotse") == (start, [0, 1, 2, 3])
    assert enrolled("momuse") == (start, [0, 1, 1, 1])
    assert enrolled("oracle")[0] == [{target} for target in targets]
    assert enrolled("multi")[0] == [set(waves) - {target} for target in targets]
    standard = enrolled("standard")[0]
    assert all(len(own) == 1 and target not in own for own, target in zip(standard, targets, strict=True))
    assert len(set().union(*standard)) > 1


def test_a_long_segment_is_joined_again_and_does_not_hear_itself(files):
    session = next(session for session in find_tests(write_actors(Path("ESD"), 3)) if session.name == "0011")
    session = session._replace(segments=[session.segments[0]._replace(other=session.starts[0].cut)])
    (take,) = takes_of(Trial(session, system("memo", capacity=1)), backbone := Recording())
    assert len(take.mixture) > 7 * RATE
    np.testing.assert_allclose(take.estimate, (take.mixture - take.mixture.mean()) / 2, atol=1e-6)
    assert not any(memories for _, memories in backbone.enrollments)
    assert [(kind, heard) for _, kind, _, heard, _ in take.events[:3]] == [
        ("admitted", 0),
        ("admitted", 3.008),
        ("evicted", 0),
    ]


def test_the_command_on_two_processes_gives_the_same_as_on_one(listed, command):
    job = "evaluate", listed, "--count", 2, "--segments", 2, "--mode", "static", "--mode", "EvoTSE", "--sweep", "tau=1"
    figures = json.loads(command(*job, "--jobs", 2, "--json", "--by", "time")[1])
    assert figures["evotse tau=1.0"]["si_sdri"] == figures["static"]["si_sdri"]
    assert figures["evotse"]["by"]["time"]["1"]["si_sdri_over_static"]["mean"] == 0
    rows = list(csv.DictReader(command(*job, "--jobs", 1, "--csv")[1].splitlines()))
    assert {row["system"] for row in rows} == set(figures)
    for row in rows:
        assert float(row["mean"]) == pytest.approx(figures[row["system"]][row["figure"]]["mean"], abs=0.02)


def test_a_stopped_run_does_only_what_is_left(listed, files):
    def run(backbone, tests=None):
        trials = trials_of(tests or find_tests(listed), [system("static")], each_start=True)
        return run_trials(trials, lambda **_: backbone, 1, files, lambda *_: None).figures, backbone.separated

    (figures, whole), journal = run(Halving()), Path("journal.jsonl")
    assert run(Halving()) == (figures, 1)  # the one is to recognise the model
    journal.write_bytes(journal.read_bytes()[:-20])
    again, count = run(Halving())
    assert again == figures
    assert 1 < count < whole / 4
    Path("sessions/00000/0000-target.wav").touch()
    assert 1 < run(Halving())[1] < whole / 2
    other = Halving()
    other.voice_of = lambda _: (0, 1, 0)
    with pytest.raises(EarmarkError, match="another model"):
        run(other)


def test_breakdowns_and_differences_are_paired_by_segment_and_start():
    def rows(start, *gains):
        return [Row(i, {"si_sdri": gain}, start) for i, gain in enumerate(gains, 1)]

    static, evotse, oracle = map(system, ("static", "evotse", "oracle"))
    outcomes = [(static, rows("sad", 0, 2)), (static, rows("angry", 4, 10)), (oracle, rows("", 12, 12))]
    outcomes += [(evotse, rows("sad", 0, 8)), (evotse, rows("angry", 4, 12))]
    results = Results(("ana", *outcome) for outcome in outcomes)
    assert results.figures[oracle]["si_sdri_over_static"].mean == 8
    by_start = results.by("start")
    assert {start: own["si_sdri_over_static"].mean for start, own in by_start[evotse].items()} == {"angry": 1, "sad": 3}
    assert {own.mode: spread(groups) for own, groups in by_start.items()} == {"static": 6, "evotse": 4}
    assert {stage: own["si_sdri"].mean for stage, own in results.by("time")[evotse].items()} == {"1": 2, "2 to 3": 10}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sweep", "beta"], "cannot sweep beta"),
        (["--sweep", "k=1;2"], "write it as k=1,3"),
        (["--sweep", "tau=0,5"], "tau must be"),
        (["--sweep", "retrieval=mood"], "retrieval must be"),
        (["--sweep", "k", "--mode", "static"], "needs a mode with a memory"),
        (["--segments", "0"], "a whole number from 1"),
        (["--report", "talk.wav"], "must end in one of .html"),
        (["--speakers", "talk.wav"], "no line with the speaker"),
    ],
)
def test_bad_options_get_one_line(esd, command, options, message):
    status, _, error = command("evaluate", esd, *options)
    assert status
    assert message in error
    assert error.count("\n") == 1


def test_a_listing_from_a_later_version_is_refused(listed):
    table = listed / "sessions.tsv"
    table.write_text(table.read_text().replace("earmark-sessions 1", "earmark-sessions 2"))
    with pytest.raises(EarmarkError, match="newer Earmark"):
        find_tests(listed)


@pytest.mark.parametrize(
    "text",
    [";ID |SEX| SUBSET\n14   | F | train-clean-360\n", 'speaker;sex\r\n"14";"Female"\r\n', "sex\tspeaker\nf\t14"],
)
def test_sexes_are_read_from_lists_as_they_come(tmp_path, text):
    (tmp_path / "list").write_text(text, "utf-8-sig")
    assert sexes_from(tmp_path / "list")("14") == "f"


def test_a_name_cannot_become_a_formula_or_a_new_row():
    assert table_text([("=1+1", -1.5, "a\nb, c")]) == '\'=1+1,-1.5,"a b, c"\n'
