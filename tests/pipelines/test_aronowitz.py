import numpy as np
import pytest

import diarlib
from diarlib.clustering.llr import compute_llrs
from diarlib.embedding.nap import compensate_supervectors
from diarlib.pipelines import aronowitz


@pytest.fixture(scope="module")
def published_result():
    return diarlib.diarize(diarlib.example("call.wav"), method="nap", **aronowitz.AS_PUBLISHED)


def compute_der(name, method):
    result = diarlib.diarize(diarlib.example(f"{name}.wav"), 2, method=method)
    return diarlib.score(diarlib.example(f"{name}.rttm"), result, collar=0.25).der


@pytest.mark.parametrize("name", ["call", "similar"])
@pytest.mark.parametrize("method", ["nap", "pca"])
def test_nap_and_pca_have_low_der_on_embedded_calls(name, method):
    assert compute_der(name, method) < 0.06


def test_compensation_lowers_der_for_unbalanced_speakers():
    assert compute_der("lopsided", "nap") < 0.06 < compute_der("lopsided", "pca") < 0.1


@pytest.mark.parametrize(
    "setting",
    [
        {"deltas": True},
        {"warping": True},
        {"gmm_order": 16},
        {"nap_order": 5},
        {"passes": 0},
        {"fnap": True},
        {"min_turn": 2.5},
        {"calibrate": False},
        {"drift": 0},
        {"exclude_changes": False},
        {"seed": 1},
    ],
    ids=str,
)
def test_nap_setting_changes_labels_and_keeps_low_der(nap_result, reference, setting):
    result = diarlib.diarize(diarlib.example("call.wav"), method="nap", **setting)
    assert not np.array_equal(result.steps.separation.labels, nap_result.steps.separation.labels)
    assert diarlib.score(reference, result, collar=0.25).der < 0.1


def test_nap_intermediates_have_published_shapes(published_result):
    frames, separation = published_result.steps.frames, published_result.steps.separation
    frame_count = frames.speech.sum()
    assert frames.features.shape == (int(100 * published_result.duration), 13)
    assert separation.posteriors.shape == (frame_count, 64)
    assert separation.supervectors.shape == ((frame_count - 100) // 10 + 1, 832)
    assert separation.nuisance_axes.shape == (832, 25)


def test_nap_intermediates_are_consistent(nap_result):
    steps = nap_result.steps.separation
    compensated = compensate_supervectors(steps.supervectors, steps.nuisance_axes)
    np.testing.assert_allclose(steps.compensated, compensated, atol=1e-6)
    np.testing.assert_allclose(steps.axis @ steps.nuisance_axes, 0, atol=1e-4)
    np.testing.assert_allclose(steps.llrs, compute_llrs(steps.projections, steps.a, steps.b))


def test_calibration_lowers_error_for_unbalanced_speakers():
    audio = diarlib.example("lopsided.wav")
    results = [diarlib.diarize(audio, method="nap", passes=0, calibrate=c) for c in (False, True)]
    fixed, calibrated = (diarlib.score(audio.with_suffix(".rttm"), r, collar=0.25) for r in results)
    assert results[0].steps.separation.b == 0
    assert calibrated.speaker_error < fixed.speaker_error


def test_default_ubm_has_32_components(nap_result):
    assert nap_result.steps.separation.ubm.means.shape == (32, 13)


def test_published_form_estimates_covariance_from_every_delta(published_result):
    steps = published_result.steps.separation
    expected = 10 / 2 * np.cov(np.diff(steps.supervectors, axis=0).T)
    np.testing.assert_allclose(steps.intra_covariance, expected, atol=1e-6)


def test_default_excludes_deltas_at_changes_found_by_pca(nap_result):
    is_first = diarlib.diarize(diarlib.example("call.wav"), method="pca").steps.separation.llrs > 0
    steps, last = nap_result.steps.separation, len(is_first) - 1
    s = steps.supervectors
    deltas = [
        s[i + 1] - s[i]
        for i in range(last)
        if is_first[max(i - 5, 0)] == is_first[min(i + 5, last)]
    ]
    np.testing.assert_allclose(
        steps.intra_covariance, 10 / 2 * np.cov(deltas, rowvar=False), atol=1e-6
    )


@pytest.mark.parametrize("method", ["nap", "bic"])
@pytest.mark.parametrize(("settings", "expected"), [({}, 2), ({"vad_range": 40}, 4)], ids=str)
def test_vad_range_decides_whether_quiet_sound_is_speech(rng, method, settings, expected):
    levels = np.repeat([-70, -10, -10, -70, -40, -40, -70], 8000)  # dB, for one second each
    samples = 10 ** (levels / 20) * rng.uniform(-1, 1, len(levels))
    speech = diarlib.diarize(samples, rate=8000, method=method, **settings).steps.frames.speech
    assert speech.sum() / 100 == pytest.approx(expected, abs=0.1)
