import numpy as np
import pytest
from scipy import stats

from diarlib.embedding import nap
from diarlib.embedding.supervectors import find_nearest_superframes, split_superframes
from diarlib.models import gmm, pca


def test_eq_5_recovers_covariance_of_overlapping_superframes(rng):
    mixing = np.array([[3.0, 0], [1, 1]])
    s = split_superframes(rng.normal(size=(300_000, 2)) @ mixing).mean(axis=2) + 7
    expected = mixing.T @ mixing / 100
    np.testing.assert_allclose(nap.estimate_intra_speaker_covariance(s), expected, rtol=0.05)


def test_eq_5_defaults_to_published_overlap_ratio(rng):
    s = rng.normal(size=(50, 3))
    expected = 10 / 2 * np.cov(np.diff(s, axis=0).T)
    assert nap.estimate_intra_speaker_covariance(s) == pytest.approx(expected)


def test_nap_removes_only_nuisance_subspace(rng):
    s, basis = rng.normal(size=(9, 5)), stats.ortho_group.rvs(5, random_state=0)
    c = nap.compensate_supervectors(s, basis[:, :2])
    np.testing.assert_allclose(c @ basis[:, :2], 0, atol=1e-12)
    np.testing.assert_allclose(c @ basis[:, 2:], s @ basis[:, 2:])


def test_nap_of_order_zero_is_identity(rng):
    s, U = rng.normal(size=(9, 5)), pca.compute_principal_axes(np.eye(5), 0)
    np.testing.assert_array_equal(nap.compensate_supervectors(s, U), s)


def test_fnap_matches_eq_7_in_feature_units(rng):
    x, shifts = rng.normal(size=(347, 3)) * [1, 2, 3], rng.normal(size=(25, 4, 3))
    ubm, _ = gmm.train_gmm(x, 4, iterations=3)
    posteriors, _ = gmm.compute_posteriors(ubm, x)
    eta = (shifts * np.sqrt(ubm.weights[:, None] / ubm.variances)).reshape(25, 12)
    nearest = find_nearest_superframes(len(x))
    expected = [x[t] - posteriors[t] @ shifts[i] for t, i in enumerate(nearest)]
    np.testing.assert_allclose(nap.compensate_features(ubm, x, posteriors, eta), expected)


@pytest.mark.parametrize(("nap_order", "expected"), [(0, 0.354), (1, 0.159)])
def test_nap_reproduces_error_rates_of_2d_example(rng, nap_order, expected):
    labels = rng.choice([-1, 1], size=400_000)
    s = labels[:, None] * [-1, 1] + rng.normal(size=(len(labels), 2)) * [3, 1]
    c = nap.compensate_supervectors(s, pca.compute_principal_axes(np.diag([9.0, 1]), nap_order))
    error_rate = np.mean(np.sign(pca.project_onto_axis(c, pca.compute_first_axis(c))) != labels)
    assert min(error_rate, 1 - error_rate) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("r", [1, 2, 5, 10])
@pytest.mark.parametrize("superframe_count", [1, 3, 60])
def test_delta_mask_compares_labels_at_both_ends(rng, r, superframe_count):
    labels = rng.integers(2, size=superframe_count)

    def get_segment_label(index):
        return labels[min(max(index - r // 2, 0), superframe_count - 1)]

    expected = [get_segment_label(i) == get_segment_label(i + r) for i in range(len(labels) - 1)]
    assert nap.mask_same_speaker_deltas(labels, r).tolist() == expected


def test_delta_mask_excludes_exactly_deltas_moved_by_speaker_change():
    frame_labels = np.repeat([0, 1, 0, 1], [300, 120, 250, 400])
    windows = split_superframes(frame_labels)
    expected = np.diff(windows.mean(axis=1)) == 0
    np.testing.assert_array_equal(nap.mask_same_speaker_deltas(windows[:, 50]), expected)


@pytest.mark.parametrize(("has_labels", "expected"), [(False, 1 + 2 / 20 * 9), (True, 1)])
def test_excluding_changes_removes_bias_of_eq_5(rng, has_labels, expected):
    frame_labels = np.arange(500_000) // 200 % 2  # q = 1/20
    x = 6.0 * frame_labels + rng.normal(0, 10, len(frame_labels))  # Cov(m) = 9, Cov(I) = 1
    s = split_superframes(x[:, None]).mean(axis=2)
    labels = split_superframes(frame_labels)[:, 50] if has_labels else None
    actual = nap.estimate_intra_speaker_covariance(s, labels).item()
    assert actual == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("labels", "expected_indices"),
    [([0, 1, 0, 1, 0], [0, 1, 2, 3]), ([0, 0, 1, 0, 1], [0, 1, 2, 3]), ([0, 0, 1, 0, 0], [0, 3])],
    ids=["none left", "one left", "two left"],
)
def test_estimate_uses_all_deltas_unless_mask_leaves_two(rng, labels, expected_indices):
    s = rng.normal(size=(5, 3))
    expected = np.cov(np.diff(s, axis=0)[expected_indices].T) / 2
    actual = nap.estimate_intra_speaker_covariance(s, np.array(labels), r=1)
    np.testing.assert_allclose(actual, expected)
