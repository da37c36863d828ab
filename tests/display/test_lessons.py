import numpy as np
import pytest
from matplotlib.figure import Figure

import diarlib
from diarlib.display import lessons
from diarlib.models.labels import NO_SPEAKER
from diarlib.pipelines.aronowitz import extract_features


@pytest.fixture(scope="module")
def lesson():
    return lessons.load_lesson("call.wav", "nap")


def test_synthesis_preserves_mfccs(call_samples):
    def compute_mfccs(samples):
        return extract_features(lambda _: [samples[None]]).features

    expected = compute_mfccs(call_samples[:80000])
    actual = compute_mfccs(lessons.synthesize_from_mfccs(expected))[: len(expected)]
    # The noise excitation perturbs the higher coefficients.
    assert min(np.corrcoef(expected[:, j], actual[:, j])[0, 1] for j in range(5)) > 0.85


def test_label_error_uses_optimal_mapping_and_skips_unlabelled_frames():
    reference, hypothesis = np.array([0, 0, 1, 1, NO_SPEAKER]), np.array([1, 1, 0, 2, 0])
    assert lessons.compute_label_error(reference, hypothesis) == 1 / 4


def test_lesson_separation_matches_diarize_with_published_embedding(lesson):
    result = diarlib.diarize(lesson.audio, method="nap", gmm_order=64, exclude_changes=False)
    np.testing.assert_allclose(lesson.separation.llrs, result.steps.separation.llrs, atol=0.01)


def test_reference_labels_align_with_frames_and_superframes(lesson):
    separation = lesson.separation
    assert len(lesson.x) == len(lesson.speech_labels)
    assert lessons.compute_label_error(lesson.speech_labels, separation.labels[-1]) < 0.05
    assert lessons.compute_label_error(lesson.superframe_labels, separation.llrs > 0) < 0.05


def test_scatter_plots_each_speakers_segments():
    lesson, ax = lessons.load_lesson("call.wav", "subspace"), Figure().subplots()
    lesson.draw_scatter(ax, lesson.embeddings.segments)
    assert [points.get_label() for points in ax.collections] == lesson.reference.speakers
    for points in ax.collections:
        turns = [turn for turn in lesson.reference if turn.speaker == points.get_label()]
        centers = points.get_offsets().mean(axis=1)
        assert all(any(t.start - 0.01 <= c <= t.end + 0.01 for t in turns) for c in centers)


def test_histograms_count_each_speakers_superframes(lesson):
    lesson.draw_histograms(ax := Figure().subplots(), lesson.separation.projections)
    counts = [sum(bar.get_height() for bar in bars) for bars in ax.containers]
    assert counts == [np.sum(lesson.superframe_labels == k) for k in (0, 1)]
