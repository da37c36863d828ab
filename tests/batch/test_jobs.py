"""A batch's options, its error messages and notices, and user-defined pipelines."""

import dataclasses
import os
import re
import resource
from pathlib import Path

import joblib
import numpy as np
import pytest

import diarlib

CUE = "1\n00:00:01,000 --> 00:00:02,000\nHello\n"


def format_rttm_line(recording, duration=2):
    return f"SPEAKER {recording} 1 1 {duration} <NA> <NA> Ann <NA> <NA>\n"


@pytest.fixture(autouse=True)
def audio_file(working_directory, write_audio):
    write_audio("x.wav")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("audio", None),
        ("audio", b"x.wav"),
        ("audio", np.zeros((2, 8000))),
        ("folder", None),
        ("formats", None),
        ("formats", ["rttm", 1]),
        ("formats", []),
        ("jobs", "2"),
        ("jobs", 0),
        ("overwrite", "no"),
        ("speakers", "2"),
        ("method", ["nap"]),
        ("model", 1),
        ("channel", "1"),
        ("track", "1"),
        ("speech", [(0, 1)]),
        ("transcript", 1),
        ("reference", 1),
        ("uem", 1),
        ("collar", "1"),
        ("collar", -1),
        ("skip_overlap", "yes"),
        ("max_speakers", "2"),
        ("progress", True),
    ],
)
def test_invalid_argument_is_rejected_before_any_work(name, value):
    with pytest.raises(diarlib.DiarlibError, match=name.removesuffix("s")):
        diarlib.diarize_all(**{"audio": "x.wav", "folder": "out", name: value})
    assert not Path("out").exists()


def test_track_selects_audio_track(run_cli, run_ffmpeg, write_audio):
    write_audio("first.wav", "second.wav")
    run_ffmpeg(
        *["-i", "first.wav", "-i", "second.wav", "-map", 0, "-map", 1], "-c", "copy", "y.mka"
    )
    expected = diarlib.diarize("second.wav", recording="y")
    diarlib.diarize_all("y.mka", "out", track=2)
    assert diarlib.read("out/y.rttm") == expected
    assert run_cli("diarize", "y.mka", "--track", 2) == (0, expected.as_text(), [])


@pytest.fixture
def progress_values(monkeypatch):
    """The value of `progress` in each call to `diarize`."""
    diarize, values = diarlib.diarize, []

    def record_progress(*arguments, progress, **options):
        values.append(progress)
        return diarize(*arguments, **options)

    monkeypatch.setattr("diarlib.api.diarize", record_progress)
    return values


def test_cli_shows_progress_of_single_recording(run_cli, progress_values):
    run_cli("diarize", "x.wav")
    assert progress_values == [True]


def test_cli_hides_progress_within_each_of_several_recordings(
    run_cli, write_audio, progress_values
):
    write_audio("y.wav")
    run_cli("diarize", "x.wav", "y.wav")
    assert set(progress_values) == {False}


def test_diarize_all_hides_progress_of_single_recording(progress_values):
    diarlib.diarize_all("x.wav", "out")
    assert progress_values == [False]


def test_progress_is_not_part_of_provenance(run_cli):
    run_cli("diarize", "x.wav", "-o", "out")
    assert diarlib.diarize_all("x.wav", "out").skipped == ["x.wav"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("text/x.srt", "no cues", "--transcript text"),
        ("text/x.srt", "no cues", "--transcript text/x.srt"),
        ("text/x.rttm", "no turns", "--speech text"),
        ("text/x.rttm", "no turns", "--report --ref text/x.rttm"),
        ("text/y.rttm", format_rttm_line("y", duration=600), "--report --ref text/y.rttm"),
        ("text/model.npz", "no arrays", "--method ehmm --model text/model.npz"),
    ],
)
def test_error_names_invalid_input(run_cli, name, content, options):
    Path("text").mkdir()
    Path(name).write_text(content)
    status, _, messages = run_cli("diarize", "x.wav", "-o", "out", *options.split())
    assert status == 1
    assert name in messages[-1].split(": ")[0]


@pytest.mark.parametrize("option", ["speech", "reference", "transcript"])
def test_missing_id_error_starts_with_searched_path(option):
    Path("text").mkdir()
    Path("text/y.rttm").write_text(format_rttm_line("y"))
    batch = diarlib.diarize_all("x.wav", "out", formats=["srt", "html"], **{option: "text"})
    assert re.match(r"text: .*x\.wav", batch.failed["x.wav"])


@pytest.mark.parametrize("create", [os.mkdir, os.mkfifo])
@pytest.mark.parametrize("name", ["out/x.rttm", "out/.diarlib-ledger"])
def test_error_names_output_that_is_not_regular_file(run_cli, name, create):
    Path("out").mkdir()
    create(name)
    status, _, [message] = run_cli("diarize", "x.wav", "-o", "out", "--overwrite")
    assert status == 1
    assert message.startswith(f"{name}: ")


@pytest.mark.parametrize(("limit", "name"), [(10, ".diarlib-ledger"), (2000, "x.html")])
def test_error_names_output_that_exceeds_file_size_limit(run_subprocess, limit, name):
    process = run_subprocess(
        *["diarize", "x.wav", "-o", "out", "--format", "html"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert process.stderr == f"diarlib: out/{name}: File too large\n"


def test_memory_error_fails_one_recording(monkeypatch):
    monkeypatch.setattr("diarlib.api.diarize", lambda *_, **__: np.empty(2**60, np.uint8))
    assert diarlib.diarize_all("x.wav", "out").failed == {"x.wav": "x.wav: out of memory"}


@pytest.mark.parametrize(
    "options",
    [
        "--speech other.rttm",
        "--transcript other.srt",
        "--report --ref other.rttm",
        "--report --ref x.rttm --uem other.uem",
    ],
)
def test_input_with_other_id_logs_both_ids(run_cli, options):
    for recording in "x", "other":
        Path(f"{recording}.rttm").write_text(format_rttm_line(recording))
    Path("other.srt").write_text(CUE)
    Path("other.uem").write_text("other 1 0 9\n")
    status, _, [message] = run_cli("diarize", "x.wav", "-o", "out", *options.split())
    assert status == 0
    assert {"x", "other"} <= set(re.findall(r"\w+", message))


@pytest.mark.parametrize("name", ["x.srt", "x.wav.srt", "x.en.srt"])
def test_transcript_named_after_audio_logs_no_notice(run_cli, name):
    Path(name).write_text(CUE)
    assert run_cli("diarize", "x.wav", "-o", "out", "--transcript", name) == (0, "", [])


def test_transcript_without_speech_logs_notice(run_cli):
    Path("x.srt").write_text(CUE.replace("00:00:", "01:00:"))
    _, _, messages = run_cli("diarize", "x.wav", "--transcript", "x.srt")
    assert messages == ["x.wav: speech was found in 0 of the 1 lines of x.srt"]


@pytest.mark.parametrize(
    ("audio", "transcript", "backend", "jobs"),
    [("x.wav", "x.srt", "loky", 1), (".", ".", "loky", 2), (".", ".", "threading", 2)],
)
def test_reader_notice_is_logged_once(write_audio, capfd, caplog, audio, transcript, backend, jobs):
    write_audio("x.wav", "y.wav")
    Path("x.srt").write_text(f"{CUE}\n2\n00:00:05,000 --> 00:00:04,000\nReversed\n")
    Path("y.srt").write_text(CUE)
    with joblib.parallel_config(backend):
        batch = diarlib.diarize_all(audio, "out", formats="srt", transcript=transcript, jobs=jobs)
    [message] = caplog.messages
    assert batch.failed == {}
    assert "x.srt" in message
    assert capfd.readouterr().err == ""


def create_custom_pipeline():
    """Return "nap" with a local function as its `cluster` stage, as a notebook would define it."""

    def split_at_fraction(embeddings, alpha: float = 0.5):
        row_count = len(embeddings.vectors)
        return (np.arange(row_count) >= alpha * row_count).astype(int)

    return dataclasses.replace(diarlib.get_pipeline("nap"), cluster=split_at_fraction)


@pytest.mark.parametrize("by_name", [False, True])
def test_custom_pipeline_and_its_setting_reach_workers(write_audio, monkeypatch, by_name):
    write_audio("x.wav", "y.wav", seconds=30)
    pipeline = create_custom_pipeline()
    monkeypatch.setitem(diarlib.METHODS, "custom", pipeline)
    diarlib.diarize_all(".", "out", method="custom" if by_name else pipeline, alpha=0.1, jobs=2)
    expected = diarlib.diarize("y.wav", method=pipeline, alpha=0.1)
    assert expected != diarlib.diarize("y.wav", method=pipeline)
    assert diarlib.read("out/y.rttm") == expected


def test_custom_pipeline_is_never_skipped():
    diarlib.diarize_all("x.wav", "out", method=create_custom_pipeline())
    assert diarlib.diarize_all("x.wav", "out", method=create_custom_pipeline()).done == ["x.wav"]


def test_custom_pipeline_requires_overwrite_for_different_output(write_audio):
    write_audio("x.wav", seconds=30)
    diarlib.diarize_all("x.wav", "out", method=create_custom_pipeline())
    batch = diarlib.diarize_all("x.wav", "out", method=create_custom_pipeline(), alpha=0.1)
    assert "--overwrite" in batch.failed["x.wav"]


def test_custom_output_is_not_taken_for_builtin_output():
    diarlib.diarize_all("x.wav", "out", method=create_custom_pipeline())
    assert diarlib.diarize_all("x.wav", "out", method="nap").skipped == []


def test_builtin_pipeline_object_equals_its_name():
    diarlib.diarize_all("x.wav", "out", method="nap")
    assert diarlib.diarize_all("x.wav", "out", method=diarlib.get_pipeline("nap")).skipped
