import shutil

import numpy as np
import pytest

import diarlib
from diarlib import DiarlibError
from diarlib.cli import main
from diarlib.io.model_files import read_meeting_model
from diarlib.resources import ASSETS
from diarlib.training import meetings

CALL = diarlib.example("call.wav")


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "trained.npz"
    assert main(["train", str(ASSETS), "-o", str(path)]) == 0
    return path


def test_trained_model_replaces_shipped_model(model_path):
    trained, shipped = (
        diarlib.diarize(CALL, method="ehmm-fa", model=m) for m in (model_path, None)
    )
    assert not np.array_equal(trained.steps.frames.speech, shipped.steps.frames.speech)
    score = diarlib.score(CALL.with_suffix(".rttm"), trained, collar=0.25)
    assert score.miss + score.false_alarm < 0.05 * score.scored


def test_speakers_are_counted_per_recording(model_path):
    assert read_meeting_model(model_path).segment_counts["speaker"] == 11


def test_minimum_duration_filters_training_segments(model_path):
    counts = read_meeting_model(model_path).segment_counts
    assert counts["segment_0"] >= counts["segment_1"] > counts["segment_5"] > counts["segment_10"]


def test_train_command_preserves_existing_file(model_path, run_cli):
    content = model_path.read_bytes()
    status, _, [message] = run_cli("train", ASSETS, "-o", model_path)
    assert status == 1
    assert "--overwrite" in message
    assert model_path.read_bytes() == content


def test_training_rejects_insufficient_speech(tmp_path):
    for suffix in "wav", "rttm":
        shutil.copy(diarlib.example(f"lopsided.{suffix}"), tmp_path)
    with pytest.raises(DiarlibError, match="needs 60 s of labelled speech"):
        diarlib.train(tmp_path, tmp_path / "model.npz")
    assert not (tmp_path / "model.npz").exists()


def test_eqs_3_and_4_recover_speaker_and_segment_variability(rng, monkeypatch):
    speakers, N = np.repeat(np.arange(40), 10), np.full((400, 1), 2000.0)
    offsets = np.column_stack([0.15 * rng.normal(size=40)[speakers], 0.1 * rng.normal(size=400)])
    f = N[..., None] * offsets[:, None] + np.sqrt(2000) * rng.normal(size=(400, 1, 2))
    monkeypatch.setattr(meetings, "compute_segment_stats", lambda *_: (N, f, speakers))
    monkeypatch.setattr(meetings, "SPEAKER_RANK", 1)
    monkeypatch.setattr(meetings, "SEGMENT_RANK", 1)
    U, counts = meetings.train_subspaces(None, [])
    for name, count, axis in ("speaker", 40, [1, 0]), ("segment_1", 400, [0, 1]):
        assert counts[name] == count
        assert abs(U[name].ravel()) / np.linalg.norm(U[name]) == pytest.approx(axis, abs=0.15)
