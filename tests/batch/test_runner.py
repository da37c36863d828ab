"""What a batch writes, what it never replaces, and what a rerun recomputes."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
import soundfile

import diarlib

RTTM_LINE = "SPEAKER x 1 1 2 <NA> <NA> Ann <NA> <NA>\n"


@pytest.fixture
def finished_batch(write_audio):
    write_audio("in/a.wav", "in/b.wav")
    diarlib.diarize_all("in", "out")


def test_rerun_computes_only_missing_outputs(finished_batch):
    Path("out/a.rttm").unlink()
    assert diarlib.diarize_all("in", "out") == diarlib.Batch(["in/a.wav"], ["in/b.wav"])


def test_rerun_adds_format_without_rewriting_others(finished_batch, list_outputs):
    before = list_outputs()
    assert len(diarlib.diarize_all("in", "out", formats=["rttm", "srt"]).done) == 2
    assert before.items() < list_outputs().items()


def test_changed_audio_requires_overwrite(finished_batch, write_audio):
    write_audio("in/b.wav", seconds=20)
    assert "--overwrite" in diarlib.diarize_all("in", "out").failed["in/b.wav"]
    diarlib.diarize_all("in", "out", overwrite=True)
    assert diarlib.read("out/b.rttm") == diarlib.diarize("in/b.wav")


@pytest.mark.parametrize(
    "options",
    [{"method": "nap"}, {"speakers": 1}, {"max_speakers": 3}, {"channel": 1}, {"track": 1}],
)
def test_changed_option_invalidates_outputs(finished_batch, options):
    assert diarlib.diarize_all("in", "out", **options).skipped == []


@pytest.mark.parametrize("line", [RTTM_LINE, "NOSCORE x 1 1 1 <NA> <NA> <NA> <NA> <NA>\n"])
def test_changed_reference_invalidates_report(write_audio, line):
    write_audio("x.wav")
    options = {"formats": "html", "reference": "reference.rttm"}
    Path("reference.rttm").write_text(RTTM_LINE)
    diarlib.diarize_all("x.wav", "out", **options)
    assert diarlib.diarize_all("x.wav", "out", **options).skipped == ["x.wav"]
    Path("reference.rttm").write_text(RTTM_LINE + line)
    assert diarlib.diarize_all("x.wav", "out", **options).skipped == []


def test_overwrite_recomputes_after_code_change(finished_batch, run_cli, monkeypatch):
    diarize = diarlib.diarize
    monkeypatch.setattr(
        "diarlib.api.diarize", lambda *a, **k: diarize(*a, **k).rename({"speaker_1": "changed"})
    )
    assert run_cli("diarize", "in", "-o", "out", "--overwrite") == (0, "", [])
    assert diarlib.read("out/a.rttm").speakers[0] == "changed"


@pytest.mark.parametrize("output", ["out", "out/x.html"])
def test_overwrite_keeps_permissions(run_cli, write_audio, output):
    write_audio("x.wav")
    Path("out").mkdir()
    Path("out/x.html").touch(0o600)
    run_cli("diarize", "x.wav", "-o", output, "--format", "html", "--overwrite")
    assert Path("out/x.html").read_text()
    assert stat.S_IMODE(Path("out/x.html").stat().st_mode) == 0o600


def test_single_file_holds_all_valid_recordings(run_cli, write_audio):
    write_audio("b.wav", "a.wav")
    assert run_cli("diarize", "b.wav", "absent.wav", "a.wav", "-o", "all.json")[0] == 1
    assert list(diarlib.read("all.json").by_recording()) == ["a", "b"]


def test_stdout_csv_has_one_header(run_cli, write_audio):
    write_audio("b.wav", "a.wav")
    rows = run_cli("diarize", ".", "--format", "csv")[1].splitlines()
    turns = json.loads(run_cli("diarize", ".", "--format", "json")[1])["turns"]
    assert len(rows) == 1 + len(turns)


def test_partial_result_does_not_replace_single_file(run_cli, write_audio):
    write_audio("a.wav", "b.wav")
    run_cli("diarize", ".", "-o", "all.rttm")
    Path("b.wav").write_text("corrupt")
    assert run_cli("diarize", ".", "-o", "all.rttm", "--overwrite")[0] == 1
    assert list(diarlib.read("all.rttm").by_recording()) == ["a", "b"]


def test_single_file_rejects_named_pipe_beside_audio(run_cli, write_audio):
    write_audio("a.wav", "b.wav")
    os.mkfifo("a.rttm")
    assert run_cli("diarize", ".", "-o", "a.rttm") == (1, "", ["a.rttm: is not a regular file"])


def test_single_file_requires_existing_directory(run_cli, write_audio):
    write_audio("a.wav")
    assert run_cli("diarize", ".", "-o", "no/all.csv") == (1, "", ["no: no such directory"])


@pytest.mark.parametrize("output", ["out", "out/x.rttm"])
def test_output_of_other_recording_is_never_replaced(run_cli, write_audio, output):
    write_audio("a/x.wav", "b/x.wav")
    run_cli("diarize", "a/x.wav", "-o", "out")
    status, _, [message] = run_cli("diarize", "b/x.wav", "-o", output, "--overwrite")
    assert status == 1
    assert f"holds the result of {Path('a/x.wav').resolve()}" in message


def test_recording_keeps_id_when_stem_collides_later(run_cli, write_audio, list_outputs):
    write_audio("a/x.wav", "b/x.wav")
    run_cli("diarize", "a/x.wav", "-o", "out")
    assert run_cli("diarize", "a", "b", "-o", "out") == (0, "", ["1 of 2 were done already"])
    assert list_outputs().keys() == {"x.rttm", "b_x.rttm"}
    assert diarlib.read("out/x.rttm") == diarlib.diarize("a/x.wav")


def test_moved_recording_keeps_its_output(finished_batch):
    Path("in").rename("moved")
    assert len(diarlib.diarize_all("moved", "out").skipped) == 2
    assert len(diarlib.diarize_all("moved", "out", method="nap", overwrite=True).done) == 2


def test_equal_name_size_and_time_is_not_same_recording(write_audio):
    write_audio("a/x.wav", "b/x.wav")
    for path in "a/x.wav", "b/x.wav":
        os.utime(path, (0, 0))
    diarlib.diarize_all("a", "out")
    shutil.rmtree("a")
    assert diarlib.diarize_all("b", "out", overwrite=True).failed


@pytest.mark.parametrize("output", [".", "call.rttm", "linked"])
def test_reference_beside_audio_is_never_replaced(run_cli, output):
    for name in "call.wav", "call.rttm":
        shutil.copy(diarlib.example(name), name)
    Path("linked").mkdir()
    Path("linked/call.rttm").symlink_to("../call.rttm")
    status, _, [message] = run_cli("diarize", "call.wav", "-o", output, "--overwrite")
    assert status == 1
    assert "may be its reference" in message
    assert Path("call.rttm").read_bytes() == diarlib.example("call.rttm").read_bytes()


def test_own_output_beside_audio_is_replaced_until_edited(run_cli, write_audio):
    write_audio("x.wav")
    arguments = "diarize", "x.wav", "-o", ".", "--format", "srt", "--overwrite", "--speakers"
    assert [run_cli(*arguments, count)[0] for count in (1, 2)] == [0, 0]
    Path("x.srt").write_text(edited := Path("x.srt").read_text().replace("speaker_2", "Carlo"))
    assert run_cli(*arguments, 1)[0] == 1
    assert Path("x.srt").read_text() == edited


@pytest.mark.parametrize(
    "arguments",
    [
        "x.wav -o text --speech text",
        "x.wav -o text --ref text/x.rttm --report",
        "x.wav -o text --transcript text --format srt",
        "x.wav -o text --transcript text --format vtt",
        "text/audio.txt -o text/audio.txt",
    ],
)
def test_input_is_never_replaced(run_cli, write_audio, arguments):
    write_audio("x.wav")
    Path("text").mkdir()
    shutil.copy("x.wav", "text/audio.txt")
    Path("text/x.rttm").write_text(RTTM_LINE)
    for name in "x.srt", "x.vtt":
        Path("text", name).write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    before = {path: path.read_bytes() for path in Path("text").iterdir()}
    _, _, [message] = run_cli("diarize", *arguments.split(), "--overwrite")
    assert "is an input" in message
    assert {path: path.read_bytes() for path in Path("text").iterdir()} == before


def test_failures_are_logged_after_notices(run_cli, write_audio, list_outputs):
    write_audio("in/b.wav")
    Path("in/a.wav").write_text("hello")
    soundfile.write("in/c.wav", [0.0] * 8000, 8000)
    Path("empty").mkdir()
    Path("in/loop.wav").symlink_to("loop.wav")
    status, _, messages = run_cli("diarize", "in", "empty", "-o", "out")
    named = [message.split(":")[0] for message in messages]
    assert status == 1
    assert named == ["in/c.wav", "empty", "in/a.wav", "in/loop.wav"]
    assert list_outputs().keys() == {"b.rttm", "c.rttm"}
