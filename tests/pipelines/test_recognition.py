from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from diarlib.evaluation.detection import compute_det_curve, compute_eer
from diarlib.models import pca
from diarlib.pipelines import recognition
from diarlib.pipelines.pipeline import run_front_end


def test_inter_session_axes_are_within_speaker_eigenvectors(rng):
    speakers = np.tile(np.arange(5), 4)
    s = 9 * rng.normal(size=(5, 30))[speakers] + rng.normal(size=(20, 30))
    expected = pca.compute_principal_axes(sum(np.cov(s[speakers == k].T) for k in range(5)), 3)
    actual = recognition.estimate_inter_session_axes(s, speakers, 3)
    np.testing.assert_allclose(np.abs(actual.T @ expected), np.eye(3), atol=1e-8)


@pytest.fixture
def trials(rng):
    """A model, and enrollment and test supervectors, with more channel than speaker variance."""
    channel_axis = rng.normal(size=8)

    def generate_session(mean):
        return mean + 3 * rng.normal() * channel_axis + rng.normal(size=(300, 8))

    background_means, target_means = 0.4 * rng.normal(size=(2, 30, 8))
    sessions = [generate_session(mean) for mean in background_means for _ in range(3)]
    speakers = np.repeat(np.arange(30), 3)
    model = recognition.train_recognition_model(sessions, speakers, gmm_order=1, nap_order=1)
    target_sessions = map(generate_session, [*target_means, *target_means])
    s = np.array([recognition.extract_session_supervector(model.ubm, x) for x in target_sessions])
    return model, s[:30], s[30:]


def test_nap_lowers_eer_under_channel_variability(trials):
    model, enrollment, test = trials

    def evaluate_eer(model):
        scores = recognition.score_trials(model, enrollment, test)
        return compute_eer(*compute_det_curve(scores.ravel(), np.eye(30).ravel()))

    assert evaluate_eer(model) < 0.03
    assert evaluate_eer(replace(model, U=model.U[:, :0])) > 0.25


def test_s_norm_averages_two_cohort_z_scores(trials):
    model, enrollment, test = trials
    a, b, cohort = (
        recognition.normalize_supervectors(model, s) for s in (enrollment, test, model.cohort)
    )
    expected = np.mean([stats.zmap([a[2] @ b[5]], cohort @ side) for side in (a[2], b[5])])
    assert recognition.score_trials(model, enrollment, test[:9])[2, 5] == pytest.approx(expected)


@pytest.fixture
def frames(call_samples):
    return run_front_end(recognition.FRONT_END, lambda _: [call_samples[None]])


def test_speaker_features_are_warped_frames_of_turns(frames, reference):
    x = recognition.select_speaker_features(frames, [t for t in reference if t.speaker == "Carlo"])
    assert x.shape == (pytest.approx(4750, abs=150), 26)
    np.testing.assert_allclose(x.std(axis=0), 1, atol=0.05)


def test_speaker_features_are_empty_without_turns(frames):
    assert recognition.select_speaker_features(frames, []).shape == (0, 26)


def test_normalized_supervector_is_centered_compensated_and_unit_length():
    model = recognition.RecognitionModel(None, np.ones(3), np.eye(3)[:, :1], None)
    [actual] = recognition.normalize_supervectors(model, np.array([[9.0, 4, 5]]))
    assert actual == pytest.approx([0, 0.6, 0.8])
