"""Detection error rates and bootstrap intervals."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import roc_curve

from diarlib import DiarlibError
from diarlib.evaluation.bootstrap import compute_confidence_interval, resample_speakers
from diarlib.evaluation.detection import compute_det_curve, compute_eer, compute_min_dcf


@pytest.mark.parametrize("seed", range(20))
def test_det_curve_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    targets = rng.random(300) < 0.2
    scores = (rng.normal(size=300) + 2 * targets).round(seed % 3)  # with ties
    weights = rng.integers(1, 4, size=300) if seed % 2 else None
    false_alarms, hits, _ = roc_curve(
        targets, scores, sample_weight=weights, drop_intermediate=False
    )
    curve = compute_det_curve(scores, targets, weights)
    np.testing.assert_allclose(curve, [1 - hits, false_alarms], atol=1e-12)
    crossing = optimize.brentq(lambda x: 1 - np.interp(x, false_alarms, hits) - x, 0, 1)
    assert compute_eer(*curve) == pytest.approx(crossing)
    assert compute_min_dcf(*curve) == pytest.approx(
        min(10 * 0.01 * (1 - hits) + 0.99 * false_alarms)
    )


def test_eer_of_two_gaussians_matches_closed_form(rng):
    targets = np.arange(400_000) % 2
    curve = compute_det_curve(rng.normal(2 * targets), targets)
    assert compute_eer(*curve) == pytest.approx(stats.norm.cdf(-1), abs=0.002)


def test_det_curve_rejects_single_class():
    with pytest.raises(DiarlibError, match="both target and non-target"):
        compute_det_curve(np.arange(3.0), np.ones(3))


def test_bootstrap_weight_is_product_of_speaker_counts():
    a, b, c, ab, aa = resample_speakers(["a", "b", "c", "ab", "aa"]).T
    np.testing.assert_array_equal([a + b + c, ab, aa], [np.full(1000, 3), a * b, a])


def test_interval_width_depends_on_speaker_count(rng):
    speaker_means, speakers = rng.normal(size=60), np.repeat(np.arange(60), 25)
    weights = resample_speakers(speakers[:, None], draws=4000)
    low, high = compute_confidence_interval(weights @ speaker_means[speakers] / weights.sum(axis=1))
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(speaker_means), rel=0.1)
