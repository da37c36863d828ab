"""The experiments' commands, on a directory of the user's own recordings."""

import shutil

import pytest
import soundfile

import diarlib
from data_scripts.experiments import calls, meetings
from data_scripts.experiments.results import write_results
from diarlib.pipelines.aronowitz import AS_PUBLISHED


@pytest.fixture(scope="module")
def call_rows(tmp_path_factory, run_script, read_rows):
    directory = tmp_path_factory.mktemp("calls")
    for suffix in "wav", "rttm":
        shutil.copy(diarlib.example(f"lopsided.{suffix}"), directory)
    rows = read_rows(run_script("experiments", directory) / "calls.csv")
    return {row["system"]: row for row in rows}


@pytest.fixture(scope="module")
def meeting_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("meetings")
    samples, sample_rate = soundfile.read(diarlib.example("meeting.ogg"), frames=16000 * 30)
    soundfile.write(directory / "meeting.wav", samples, sample_rate)
    turns = [turn for turn in diarlib.read(diarlib.example("meeting.rttm")) if turn.end < 30]
    diarlib.Diarization(turns).write(directory / "meeting.rttm")
    return directory


@pytest.fixture(scope="module")
def meeting_rows(meeting_directory, run_script, read_rows):
    results_directory = run_script("meeting_experiments", meeting_directory, "--jobs", "1")
    rows = read_rows(results_directory / "meetings.csv")
    return {row["system"]: row for row in rows}


def compute_confusion(path, **options):
    hypothesis = diarlib.diarize(path, **options)
    score = diarlib.score(path.with_suffix(".rttm"), hypothesis, collar=0.25, skip_overlap=True)
    return score.confusion


def test_call_experiments_run_every_system(call_rows):
    assert list(call_rows) == list(calls.SYSTEMS)


def test_call_row_matches_api_result(call_rows):
    options = {"method": "nap", **AS_PUBLISHED, "nap_order": 5}
    expected = compute_confusion(diarlib.example("lopsided.wav"), **options)
    assert float(call_rows["NAP order 5"]["confusion"]) == pytest.approx(expected, abs=0.05)


def test_oracle_speech_has_no_miss(call_rows):
    assert float(call_rows["reference speech"]["miss"]) == 0


def test_meeting_experiments_run_every_table_system(meeting_rows):
    assert meeting_rows.keys() >= meetings.TABLE_SYSTEMS.keys()


@pytest.mark.parametrize("name", ["ehmm", "speaker, discard", "ehmm-fa, seed 1"])
def test_meeting_row_matches_api_result(meeting_rows, meeting_directory, name):
    expected = compute_confusion(meeting_directory / "meeting.wav", **meetings.SYSTEMS[name])
    assert float(meeting_rows[name]["confusion"]) == pytest.approx(expected, abs=0.05)


def test_write_results_escapes_csv_formulas(tmp_path, read_rows):
    write_results(tmp_path / "table", [{"name": "=1+1", "score": -2.5}], {})
    assert read_rows(tmp_path / "table.csv") == [{"name": "'=1+1", "score": "-2.5"}]
