import numpy as np
import pytest
from scipy import stats

from diarlib.clustering import llr


@pytest.mark.parametrize("alpha", [0.5, 0.7, 0.9])
def test_calibration_recovers_true_llrs(rng, alpha):
    distance, rho = 2.0, 0.4
    m1, m2 = (1 - alpha) * distance, -alpha * distance  # so that the mean is 0
    p = np.where(rng.random(50_000) < alpha, m1, m2) + rho * rng.normal(size=50_000)
    a, b = llr.estimate_calibration(p)
    assert a == pytest.approx(rho**2 / distance, rel=0.03)
    assert b == pytest.approx((0.5 - alpha) * distance, abs=0.02)
    expected = stats.norm.logpdf(p, m1, rho) - stats.norm.logpdf(p, m2, rho)
    np.testing.assert_allclose(llr.compute_llrs(p, a, b), expected, rtol=0.03, atol=0.3)


@pytest.mark.parametrize(
    "values", [[0.0] * 9, [-1.0, -1, 1, 1], [-1e-20, 1e-20], [1e-9] * 4, [-1e-9] * 4]
)
def test_calibration_stays_finite_on_degenerate_projections(values):
    p = np.array(values)
    assert np.isfinite(llr.compute_llrs(p, *llr.estimate_calibration(p))).all()


def test_calibration_is_unbiased_for_overlapping_distributions(rng):
    p = rng.normal(np.repeat([1.0, -1], 100_000))
    assert llr.estimate_calibration(p, iterations=100) == pytest.approx((0.5, 0), abs=0.02)
