"""The corrections in the book's "Notes on the papers"."""

import numpy as np
import pytest
from scipy import stats

from diarlib.embedding import nap
from diarlib.embedding.supervectors import SUPERFRAME_LENGTH, SUPERFRAME_OFFSET, split_superframes
from diarlib.evaluation.detection import compute_det_curve, compute_min_dcf
from diarlib.models import gmm, pca


def compute_bias(means, r):
    """Return Eq. 5's estimate for speakers with no intra-speaker variance, when Cov(m) = 1."""
    s = split_superframes(means[:, None], length=r, offset=1).mean(axis=2)
    return nap.estimate_intra_speaker_covariance(s, r=r).item()


def project_onto_first_axis(c):
    return pca.project_onto_axis(c, pca.compute_first_axis(c))


@pytest.mark.parametrize("q", [0.1, 1 / 3])
def test_eqs_2_and_3_bias_is_q_for_many_speakers_and_2q_for_two(rng, q):
    turn_ids = np.cumsum(rng.random(400_000) < q)
    assert compute_bias(rng.normal(size=len(turn_ids))[turn_ids], 1) == pytest.approx(q, rel=0.03)
    assert compute_bias(2.0 * (turn_ids % 2) - 1, 1) == pytest.approx(2 * q, rel=0.03)


def test_eq_5_bias_is_small_for_three_second_turns(rng):
    q, r = SUPERFRAME_OFFSET / 300, SUPERFRAME_LENGTH // SUPERFRAME_OFFSET
    fixed_turn_ids, random_turn_ids = np.arange(600_000) // 30, np.cumsum(rng.random(600_000) < q)
    assert compute_bias(2.0 * (fixed_turn_ids % 2) - 1, r) == pytest.approx(1 / 15, rel=0.01)
    assert compute_bias(2.0 * (random_turn_ids % 2) - 1, r) == pytest.approx(0.05, rel=0.03)


def test_eq_11_with_negative_exponent_is_gaussian_density():
    c, rho2 = np.array([[1.0, 2, 0]]), 0.7
    corrected = (2 * np.pi * rho2) ** (-3 / 2) * np.exp(-np.sum(c**2) / (2 * rho2))
    model = gmm.GMM(np.ones(1), np.zeros((1, 3)), np.full((1, 3), rho2))
    assert corrected == pytest.approx(stats.multivariate_normal(np.zeros(3), rho2).pdf(c))
    assert corrected == pytest.approx(np.exp(gmm.compute_log_likelihoods(model, c).item()))


@pytest.mark.parametrize("alpha", [0.2, 0.5, 0.9])
def test_eq_12_bias_is_proportional_to_distance_between_means(rng, alpha):
    m1, m2, rho = np.array([5.0, 1]), np.array([2.0, 1]), 0.5
    c = np.where(rng.random((100_000, 1)) < alpha, m1, m2) + rng.normal(0, rho, (100_000, 2))
    llrs = stats.norm.logpdf(c, m1, rho).sum(axis=1) - stats.norm.logpdf(c, m2, rho).sum(axis=1)
    a, b = np.polyfit(llrs, project_onto_first_axis(c), 1)
    assert a == pytest.approx(rho**2 / 3, abs=0.015)
    assert b == pytest.approx((0.5 - alpha) * 3, abs=0.015)


def test_table_1_reproduces_relative_reductions_in_text():
    baseline, pca_only, with_nap = 6.1, 4.8, 2.8
    reductions = np.array([baseline - pca_only, pca_only - with_nap, baseline - with_nap])
    assert np.round(100 * reductions / baseline).tolist() == [21, 33, 54]
    assert round(100 * (pca_only - with_nap) / pca_only) == 42


def test_section_5_min_dcf_is_at_most_one_tenth():
    targets = np.arange(100) < 50
    assert compute_min_dcf(*compute_det_curve(np.arange(100.0), targets)) == pytest.approx(0.1)


def test_eqs_9_and_10_first_axis_is_difference_of_means(rng):
    alpha, m1, m2 = 0.8, np.array([1.0, 3, 0]), np.array([2.0, 1, 2])
    c = np.where(rng.random((100_000, 1)) < alpha, m1, m2) + rng.normal(0, 0.5, (100_000, 3))
    difference, mean = m1 - m2, alpha * m1 + (1 - alpha) * m2
    expected = alpha * (1 - alpha) * np.outer(difference, difference) + 0.25 * np.eye(3)
    assert pca.compute_covariance(c) == pytest.approx(expected, abs=0.02)
    expected_projections = abs((c - mean) @ difference / 3)
    np.testing.assert_allclose(abs(project_onto_first_axis(c)), expected_projections, atol=0.05)
