import itertools

import numpy as np
import pytest
from scipy import stats

from diarlib.clustering import bic


def compute_expected_delta_bic(a, b, beta):
    def compute_log_likelihood(x):
        return stats.multivariate_normal(x.mean(0), np.cov(x.T, bias=True)).logpdf(x).sum()

    merged = np.concatenate([a, b])
    ratio = compute_log_likelihood(a) + compute_log_likelihood(b) - compute_log_likelihood(merged)
    return ratio - beta * (3 + 6) / 2 * np.log(len(merged))


def generate_segments(rng, means, min_length=200):
    return [rng.normal(mean, 10, size=(min_length + 7 * i, 3)) for i, mean in enumerate(means)]


def score_changes(x, beta=1):
    return bic.compute_change_scores(x, window_length=100, hop_length=10, beta=beta)


def test_delta_bic_equals_likelihood_ratio_minus_penalty(rng):
    a, b = generate_segments(rng, [0, 4])
    actual = bic.compute_delta_bic(bic.compute_moments(a), bic.compute_moments(b), 1.7)
    assert actual == pytest.approx(compute_expected_delta_bic(a, b, 1.7), abs=0.01)


@pytest.mark.parametrize("batch_hops", [1, 7, 74, 1000])
def test_change_scores_match_direct_computation(rng, monkeypatch, batch_hops):
    monkeypatch.setattr(bic, "BATCH_HOPS", batch_hops)
    x = np.concatenate(generate_segments(rng, [0, 30, 0], min_length=303))
    windows = ((x[t - 100 : t], x[t : t + 100]) for t in range(100, 831, 10))
    expected = [compute_expected_delta_bic(a, b, 1.5) for a, b in windows]
    np.testing.assert_allclose(score_changes(x, 1.5)[1], expected, atol=0.01)


def test_change_scores_peak_at_speaker_changes(rng):
    x = np.concatenate(generate_segments(rng, [0, 30, 0], min_length=303))
    candidates, scores = score_changes(x, 1.5)
    assert candidates[bic.mask_peaks(scores, 5)].tolist() == [300, 610]


@pytest.mark.parametrize(("frame_count", "expected"), [(100, 0), (199, 0), (200, 1)])
def test_change_candidate_requires_two_whole_windows(rng, frame_count, expected):
    candidates, scores = score_changes(rng.normal(size=(frame_count, 2)))
    assert len(candidates) == len(bic.mask_peaks(scores, 5)) == expected


def find_expected_changes(x, min_length, max_length):
    changes, start, end = [], 0, 2 * min_length
    while end <= len(x):
        score, split = max(
            (compute_expected_delta_bic(x[start:t], x[t:end], 1), t)
            for t in range(start + min_length, end - min_length + 1, 10)
        )
        if score > 0:
            changes.append(split)
            start, end = split, split + 2 * min_length
        else:
            end += min_length
            start = max(start, end - max_length)
    return changes


@pytest.mark.parametrize("max_hops", [12, 100])
def test_growing_window_matches_direct_computation(rng, max_hops):
    x = np.concatenate(generate_segments(rng, [0, 6, 30, 22, 0], min_length=153))
    actual = bic.find_changes_by_growing_window(
        x, hop_length=10, beta=1, min_hops=4, max_hops=max_hops
    )
    assert actual.tolist() == find_expected_changes(x, 40, 10 * max_hops)


def test_growing_window_finds_changes_after_long_and_short_turns(rng):
    x = rng.normal(np.repeat([0, 30, 0], [2050, 130, 400])[:, None], 10, size=(2580, 3))
    changes = bic.find_changes_by_growing_window(x, hop_length=10, beta=2, min_hops=10)
    # A change in the last min_hops of the window is reported early, at the last allowed split.
    assert changes.tolist() == pytest.approx([2050, 2180], abs=10 * 10)


@pytest.mark.parametrize("frame_count", [0, 50, 2000])
def test_growing_window_finds_no_change_in_one_source(rng, frame_count):
    x = rng.normal(size=(frame_count, 3))
    assert len(bic.find_changes_by_growing_window(x, hop_length=10, beta=1)) == 0


@pytest.mark.parametrize("seed", range(5))
def test_ahc_matches_exhaustive_search_at_each_step(seed):
    rng = np.random.default_rng(seed)
    clusters = dict(enumerate(generate_segments(rng, rng.uniform(0, 20, size=7))))
    M = np.array([bic.compute_moments(x) for x in clusters.values()])
    merges = bic.find_merges(M, 1, min_clusters=1, max_clusters=1)
    assert len(merges) == 6
    for kept, absorbed, delta_bic in merges:
        expected = min(
            (compute_expected_delta_bic(clusters[i], clusters[j], 1), i, j)
            for i, j in itertools.combinations(clusters, 2)
        )
        assert (delta_bic, kept, absorbed) == pytest.approx(expected, abs=0.02)
        clusters[kept] = np.concatenate([clusters[kept], clusters.pop(absorbed)])


@pytest.mark.parametrize(
    ("min_clusters", "max_clusters", "expected"),
    [(1, 5, [0, 1, 0, 3, 1]), (1, 2, [0, 0, 0, 3, 0]), (5, 5, [0, 1, 2, 3, 4])],
)
def test_ahc_stops_by_bic_within_limits(rng, min_clusters, max_clusters, expected):
    M = np.array([bic.compute_moments(x) for x in generate_segments(rng, [0, 15, 0, 90, 15])])
    merges = bic.find_merges(M, 1.5, min_clusters=min_clusters, max_clusters=max_clusters)
    assert bic.apply_merges(np.arange(5), merges).tolist() == expected


def test_ridge_keeps_likelihood_of_constant_frames_finite():
    actual = bic.compute_negative_log_likelihood(bic.compute_moments(np.ones((10, 3))))
    assert actual == pytest.approx(10 / 2 * 3 * np.log(bic.COVARIANCE_RIDGE))
