import numpy as np
import pytest
from sklearn.decomposition import PCA

from diarlib.models import pca


def test_pca_matches_scikit_learn(rng):
    x = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)) + 5
    expected = PCA(3).fit(x)
    np.testing.assert_allclose(pca.compute_covariance(x), np.cov(x.T))
    np.testing.assert_allclose(pca.compute_principal_axes(np.cov(x.T), 3).T, expected.components_)
    projections = pca.project_onto_axis(x, pca.compute_first_axis(x))
    np.testing.assert_allclose(projections, expected.transform(x)[:, 0])


@pytest.mark.parametrize(("window_length", "expected"), [(0, [1, 0]), (400, [0, 1])])
def test_drift_removal_exposes_alternation_under_larger_step(rng, window_length, expected):
    t = np.arange(3000)
    c = np.column_stack([3.0 * (t > 1200), t // 40 % 2]) + rng.normal(0, 0.1, (3000, 2))
    axis = pca.compute_first_axis(pca.remove_drift(c, window_length))
    assert axis == pytest.approx(expected, abs=0.1)


def test_drift_removal_subtracts_centered_moving_mean(rng):
    c = rng.normal(size=(3000, 2))
    np.testing.assert_allclose(pca.remove_drift(c, 400)[1000], c[1000] - c[801:1201].mean(axis=0))


@pytest.mark.parametrize("window_length", [1, 6, 7, 29])
def test_drift_removal_holds_window_inside_edges(rng, window_length):
    c = rng.normal(size=(30, 2))
    windows = [c[start : start + window_length] for start in range(1, 31 - window_length)]
    nearest = [windows[min(max(t - window_length // 2, 0), len(windows) - 1)] for t in range(30)]
    expected = c - np.mean(nearest, axis=1)
    np.testing.assert_allclose(pca.remove_drift(c, window_length), expected, atol=1e-12)


def test_drift_removal_preserves_input(rng):
    c = rng.normal(size=(30, 2))
    expected = c.copy()
    pca.remove_drift(c, 7)
    np.testing.assert_array_equal(c, expected)
