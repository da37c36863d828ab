import numpy as np
import pytest

import diarlib
from diarlib import FrameArray, FrontEndOutput
from diarlib.clustering.bic import find_changes_by_growing_window
from diarlib.pipelines import bic
from diarlib.pipelines.pipeline import run_back_end
from diarlib.pipelines.settings import apply_settings


@pytest.mark.parametrize("name", ["call", "similar"])
@pytest.mark.parametrize(
    "options",
    [
        {"speakers": 2},
        {},
        {"speakers": 2, "fnap": True},
        {"speakers": 2, "growing_window": True, "change_penalty": 1.5},
    ],
    ids=str,
)
def test_bic_separates_two_speakers_in_embedded_calls(name, options):
    result = diarlib.diarize(diarlib.example(f"{name}.wav"), method="bic", **options)
    assert len(result.speakers) == 2
    assert diarlib.score(diarlib.example(f"{name}.rttm"), result, collar=0.25).der < 0.1


@pytest.mark.parametrize("speaker_count", [1, 3, 5])
@pytest.mark.parametrize("has_oracle_count", [True, False])
def test_bic_recovers_synthetic_speakers(rng, speaker_count, has_oracle_count):
    reference = np.repeat(np.tile(np.arange(speaker_count), 3), 700)
    x = rng.normal(size=(speaker_count, 13))[reference] + rng.normal(size=(len(reference), 13))
    speech = FrameArray(np.ones(len(x), bool), 100)
    frames = FrontEndOutput(features=FrameArray(x, 100), levels=None, speech=speech, max_pause=0)
    pipeline = apply_settings(bic.BIC, {"speakers": speaker_count} if has_oracle_count else {})
    labels = run_back_end(pipeline, frames).separation.labels[-1]
    assert len(set(labels)) == speaker_count
    for k in range(speaker_count):
        assert np.mean(labels[reference == k] == np.median(labels[reference == k])) > 0.98


def test_bic_intermediates_are_consistent(call_samples):
    steps = diarlib.diarize(call_samples, 2, rate=8000, method="bic").steps.separation
    assert set(steps.changes) <= set(steps.candidates[steps.change_scores > 0])
    assert len(np.unique(steps.labels[0])) == len(steps.changes) + 1
    assert len(steps.labels) == len(steps.merges) + 2


def test_excess_clusters_are_merged_before_resegmentation(monkeypatch, reference):
    monkeypatch.setattr(bic, "MAX_CLUSTERS", 6)
    result = diarlib.diarize(diarlib.example(), 2, method="bic")
    first, second = result.steps.separation.labels[:2]
    assert len(set(first)) > 6 >= len(set(second))
    assert diarlib.score(reference, result, collar=0.25).der < 0.1


def test_growing_window_setting_selects_change_detector(call_samples):
    result = diarlib.diarize(
        call_samples[:240_000], 2, rate=8000, method="bic", growing_window=True
    )
    x = result.steps.frames.select_speech_features()
    expected = find_changes_by_growing_window(x, hop_length=10, beta=1)
    np.testing.assert_array_equal(result.steps.separation.changes, expected)


@pytest.mark.parametrize("speaker_count", [2, 3])
def test_grouped_merging_reaches_requested_count(rng, speaker_count):
    labels = np.repeat(np.arange(bic.MAX_GROUP_SIZE + 51), 60)
    reference = labels % speaker_count
    x = rng.normal(10.0 * reference[:, None], size=(len(labels), 3))
    merges = [None]
    while merges:
        labels, merges = bic.run_merge_round(x, labels, speaker_count, 1.5, 5.5)
    np.testing.assert_array_equal(labels, reference)


def test_merge_round_compares_clusters_within_groups(rng, monkeypatch):
    monkeypatch.setattr(bic, "MAX_GROUP_SIZE", 4)
    labels = np.repeat(np.arange(8), 100)
    x = rng.normal(10.0 * (labels[:, None] % 2), size=(len(labels), 3))
    _, merges = bic.run_merge_round(x, labels, 2, 1.5, 5.5)
    assert {(kept, absorbed) for kept, absorbed, _ in merges} == {(0, 2), (1, 3), (4, 6), (5, 7)}
