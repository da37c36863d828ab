from functools import partial

import numpy as np
import pytest
from scipy import linalg, stats

from diarlib.embedding import factor_analysis as fa
from diarlib.models import gmm

G, F, R = 6, 4, 2


def generate_stats(rng, U, speakers, relevance):
    """Return N and f of segments that follow m + Dy + Ux."""
    N = rng.integers(5, 60, size=(len(speakers), G)).astype(float)
    Dy = rng.normal(size=(speakers.max() + 1, G, F))[speakers] / np.sqrt(relevance)
    offsets = Dy + np.einsum("gfr,nr->ngf", U, rng.normal(size=(len(N), R)))
    return N, N[..., None] * offsets + np.sqrt(N)[..., None] * rng.normal(size=offsets.shape)


def compute_log_likelihood_ratio(U, N, f, Dy):
    """Return log p(segment means | U, Dy) minus the UBM's, with x marginalised."""
    total, flat_U = 0, U.reshape(-1, R)
    for counts, sums, offset in zip(N, f, Dy, strict=True):
        means, noise = (sums / counts[:, None]).ravel(), np.diag(np.repeat(1 / counts, F))
        total += stats.multivariate_normal(offset.ravel(), noise + flat_U @ flat_U.T).logpdf(means)
        total -= stats.multivariate_normal(cov=noise).logpdf(means)
    return total


@pytest.fixture
def U(rng):
    return 0.5 * rng.normal(size=(G, F, R))


@pytest.fixture
def ubm(rng):
    return gmm.GMM(np.full(G, 1 / G), rng.normal(size=(G, F)), rng.uniform(0.5, 2, (G, F)))


def test_factor_posterior_matches_joint_gaussian(rng, U):
    N, f = generate_stats(rng, U, np.zeros(1, dtype=int), fa.INFINITE_RELEVANCE)
    flat_U, counts = U.reshape(-1, R), np.repeat(N[0], F)
    gain = flat_U.T @ np.linalg.inv(flat_U @ flat_U.T + np.diag(1 / counts))
    x, covariance = fa.estimate_factors(U, N, f)
    np.testing.assert_allclose(x[0], gain @ (f.ravel() / counts))
    np.testing.assert_allclose(covariance[0], np.eye(R) - gain @ flat_U, atol=1e-12)


@pytest.mark.parametrize("relevance", [4, fa.INFINITE_RELEVANCE])
def test_em_increases_objective_and_recovers_subspace(rng, U, relevance):
    speakers = np.repeat(np.arange(60), 10)
    N, f = generate_stats(rng, U, speakers, relevance)
    actual, history = fa.train_subspace(N, f, speakers, rank=R, relevance=relevance, iterations=40)
    assert np.degrees(linalg.subspace_angles(actual.reshape(-1, R), U.reshape(-1, R))).max() < 4
    assert np.diff(history).min() > -1e-9
    assert history[-1] > history[0] + 0.1


def test_objective_equals_marginal_likelihood(rng, U):
    speakers = np.arange(30)
    N, f = generate_stats(rng, U, speakers, fa.INFINITE_RELEVANCE)
    train = partial(fa.train_subspace, N, f, speakers, rank=R, relevance=fa.INFINITE_RELEVANCE)
    expected = compute_log_likelihood_ratio(train(iterations=3)[0], N, f, np.zeros_like(f))
    assert train(iterations=4)[1][-1] == pytest.approx(expected / N.sum(), rel=1e-5)


def test_objective_includes_speaker_offsets_and_prior(rng, U):
    speakers, tau = np.repeat(np.arange(4), 3), 5
    N, f = generate_stats(rng, U, speakers, tau)
    train = partial(fa.train_subspace, N, f, speakers, rank=R, relevance=tau)
    Dy = fa.estimate_speaker_offsets(N, f, speakers, tau)
    log_prior = -tau / 2 * np.sum(Dy[::3] ** 2)
    expected = compute_log_likelihood_ratio(train(iterations=0)[0], N, f, Dy) + log_prior
    assert train(iterations=1)[1][0] == pytest.approx(expected / N.sum())


@pytest.mark.parametrize("keep_ux", [True, False])
def test_adaptation_with_zero_subspace_equals_map(rng, ubm, keep_ux):
    N, sums, U = rng.uniform(0, 30, G), rng.normal(size=(G, F)), np.zeros((G, F, R))
    model = fa.adapt_speaker_model(ubm, N, sums, 16, U=U, iterations=4, keep_ux=keep_ux)
    np.testing.assert_allclose(model.means, (sums + 16 * ubm.means) / (N[:, None] + 16))


def test_adaptation_converges_to_joint_posterior_mean(rng, ubm, U):
    N, sums, tau = rng.uniform(5, 30, G), 10 * rng.normal(size=(G, F)), 16
    flat_U, counts, sigma = U.reshape(-1, R), np.repeat(N, F), np.sqrt(ubm.variances).ravel()
    offsets = (sums.ravel() / counts - ubm.means.ravel()) / sigma
    D2 = np.eye(G * F) / tau  # D = (Σ/τ)^½, in units of Σ
    weights = np.linalg.solve(flat_U @ flat_U.T + D2 + np.diag(1 / counts), offsets)
    for keep_ux, prior in (True, flat_U @ flat_U.T + D2), (False, D2):
        model = fa.adapt_speaker_model(ubm, N, sums, tau, U=U, iterations=300, keep_ux=keep_ux)
        expected = ubm.means.ravel() + sigma * (prior @ weights)
        np.testing.assert_allclose(model.means.ravel(), expected)


def test_training_without_segments_gives_zero_subspace():
    N, f = np.zeros((0, G)), np.zeros((0, G, F))
    U, _ = fa.train_subspace(N, f, np.zeros(0, dtype=int), rank=R, relevance=16)
    np.testing.assert_array_equal(U, np.zeros((G, F, R)))


def test_segment_scores_match_marginal_likelihood_ratios(rng):
    U, (first, second) = rng.normal(size=(G, F, R)), rng.normal(size=(2, G, F))
    N, f = generate_stats(rng, U, np.zeros(3, int), relevance=4)
    expected = [
        compute_log_likelihood_ratio(U, N[[i]], f[[i]], [first])
        - compute_log_likelihood_ratio(U, N[[i]], f[[i]], [second])
        for i in range(3)
    ]
    actual = fa.score_segments(U, N, f, first) - fa.score_segments(U, N, f, second)
    np.testing.assert_allclose(actual, expected)


def test_reassign_segments_corrects_labels_despite_segment_variability(rng):
    U, speakers = 3 * rng.normal(size=(G, F, R)), np.repeat([0, 2, 5], 20)
    N, f = generate_stats(rng, U, speakers, relevance=4)
    labels = np.roll(speakers, 2)
    np.testing.assert_array_equal(fa.reassign_segments(N, f, labels, 4, U, 4), speakers)
    assert np.any(fa.reassign_segments(N, f, labels, 4, 0 * U, 4) != speakers)
