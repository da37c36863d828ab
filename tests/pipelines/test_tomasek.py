import numpy as np
import pytest
import soundfile
from scipy import signal

import diarlib
from diarlib import DiarlibError, Turn
from diarlib.features import lfcc
from diarlib.models.labels import (
    convert_to_labels,
    convert_to_turns,
    expand_to_frame_labels,
    mask_regions,
)
from diarlib.pipelines import tomasek
from diarlib.pipelines.outputs import Clustering
from diarlib.resources import load_meeting_model

MEETING = diarlib.example("meeting.ogg")
REFERENCE = diarlib.read(diarlib.example("meeting.rttm"))


@pytest.fixture(scope="module")
def channels():
    return soundfile.read(MEETING, dtype="float32")[0].T


@pytest.fixture(scope="module")
def meeting_result():
    return diarlib.diarize(MEETING, method="ehmm-fa")


def test_ehmm_fa_outperforms_single_speaker_on_embedded_meeting(meeting_result):
    score = diarlib.score(REFERENCE, meeting_result, collar=0.25, skip_overlap=True)
    assert score.der < 0.5  # a single speaker scores over 0.75
    assert score.miss + score.false_alarm < 0.05 * score.scored


def test_steering_covers_each_channel(meeting_result):
    assert meeting_result.steps.frames.steering.delays.shape[1] == 4


def test_factor_analysis_adds_two_resegmentations_to_baseline(meeting_result):
    baseline_labels = diarlib.diarize(MEETING, method="ehmm").steps.separation.labels
    assert len(baseline_labels) == 3
    np.testing.assert_array_equal(meeting_result.steps.separation.labels[:-2], baseline_labels)


def test_lfcc_sets_have_published_dimensions(meeting_result):
    x = meeting_result.steps.frames.features
    normalized = lfcc.compute_normalized_features(x, convert_to_labels(REFERENCE, len(x)))
    assert [y.shape[1] for y in (lfcc.compute_vad_features(x), x, normalized)] == [39, 21, 34]


def test_cmvn_standardizes_real_segment(meeting_result):
    x = meeting_result.steps.frames.features
    labels = convert_to_labels(REFERENCE, len(x))
    segments = np.split(
        lfcc.compute_normalized_features(x, labels), np.diff(labels).nonzero()[0] + 1
    )
    np.testing.assert_allclose(segments[1].mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(segments[1].std(axis=0), 1, atol=1e-3)


def test_ehmm_separates_four_synthetic_speakers(rng):
    filters = [signal.butter(1, [f, 2 * f], "bandpass", fs=16000) for f in (200, 600, 1500, 3500)]
    chunks, reference = [], []
    for i, k in enumerate(rng.permutation(np.repeat(range(4), 7))):
        noise = signal.lfilter(*filters[k], rng.normal(size=8 * 16000))
        chunks += [noise / noise.std(), np.zeros(16000)]
        reference.append(Turn(9 * i, 9 * i + 8, str(k)))
    samples = np.concatenate(chunks)
    samples += 0.01 * rng.normal(size=len(samples))
    steps = diarlib.diarize(samples, rate=16000, method="ehmm", speech=reference).steps
    frame_labels = expand_to_frame_labels(steps.separation.labels[1], steps.frames.speech)
    assert diarlib.score(reference, convert_to_turns(frame_labels)).der < 0.01


@pytest.mark.parametrize("speaker_count", [1, 2, 5])
def test_ehmm_returns_requested_speaker_count(channels, speaker_count):
    result = diarlib.diarize(channels[0, : 16000 * 90], speaker_count, rate=16000, method="ehmm")
    assert len(result.speakers) == speaker_count


def test_embed_leaves_out_quietest_frames(meeting_result):
    frames = meeting_result.steps.frames
    embeddings = tomasek.embed(frames, quiet_fraction=0.25)
    is_kept = mask_regions(embeddings.segments, len(frames.speech))
    assert frames.levels[is_kept].min() > frames.levels[frames.speech & ~is_kept].max()
    assert embeddings.frame_rate == pytest.approx(75, abs=0.1)


def test_stride_keeps_resegmentation_of_long_recording(meeting_result, monkeypatch):
    frames, labels = meeting_result.steps.frames, meeting_result.steps.separation.labels[-1]
    inputs = frames, tomasek.embed(frames, quiet_fraction=0), Clustering(labels)
    expected = tomasek.resegment(*inputs).turns
    monkeypatch.setattr(tomasek, "STRIDE_DURATION", 1)
    assert 0 < diarlib.score(expected, tomasek.resegment(*inputs).turns).der < 0.1


def test_select_ubm_keeps_shipped_ubm_for_wideband_audio(meeting_result):
    ubm, x = load_meeting_model().first_ubm, meeting_result.steps.frames.select_speech_features()
    assert tomasek.select_ubm(ubm, x) is ubm


def test_select_ubm_replaces_shipped_ubm_for_telephone_audio():
    frames = diarlib.diarize(diarlib.example("call.wav"), method="ehmm").steps.frames
    ubm = load_meeting_model().first_ubm
    assert tomasek.select_ubm(ubm, frames.select_speech_features()) is not ubm


def test_per_segment_models_keep_most_baseline_labels():
    result = diarlib.diarize(diarlib.example("call.wav"), 2, method="ehmm-fa", per_segment=True)
    _, _, baseline_labels, labels, _ = result.steps.separation.labels
    assert np.mean(labels == baseline_labels) > 0.9


def test_ehmm_fa_handles_twenty_seconds(channels):
    result = diarlib.diarize(channels[:, : 16000 * 20], rate=16000, method="ehmm-fa")
    reference = [Turn(t.start, min(t.end, 20), t.speaker) for t in REFERENCE if t.start < 20]
    score = diarlib.score(reference, result, collar=0.25)
    assert score.miss < 0.1 * score.scored
    assert 1 <= len(result.speakers) <= len({turn.speaker for turn in reference}) + 1


def test_microphone_files_equal_multichannel_file(channels, tmp_path, run_cli):
    excerpt = channels[:, : 16000 * 30].copy()
    excerpt[3, -5000:] = 0
    soundfile.write(tmp_path / "all.wav", excerpt.T, 16000, "FLOAT")
    paths = [tmp_path / f"m{m}.wav" for m in range(4)]
    for path, samples in zip(paths, [*excerpt[:3], excerpt[3, :-5000]], strict=True):
        soundfile.write(path, samples, 16000, "FLOAT")
    joined = np.hstack(list(diarlib.microphones(*paths).read_chunks(16000)))
    np.testing.assert_array_equal(joined, excerpt)
    status, actual, _ = run_cli("diarize", "--array", *paths, "--method", "ehmm")
    _, expected, _ = run_cli("diarize", "all.wav", "--method", "ehmm")
    assert status == 0
    assert actual == expected.replace(" all ", " m0 ") != ""


def test_missing_microphone_file_is_named(tmp_path):
    with pytest.raises(DiarlibError, match=r"missing\.wav"):
        diarlib.diarize(diarlib.microphones(MEETING, tmp_path / "missing.wav"), method="ehmm")
