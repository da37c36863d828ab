import numpy as np
import pytest
from scipy import special, stats
from sklearn.mixture import GaussianMixture

from diarlib.models import gmm


@pytest.fixture
def model(rng):
    return gmm.GMM(rng.dirichlet(np.ones(4)), rng.normal(size=(4, 3)), rng.uniform(0.5, 2, (4, 3)))


def test_posteriors_match_scipy_densities(model, rng):
    x = rng.normal(size=(50, 3))
    densities = stats.norm.logpdf(x[:, None], model.means, np.sqrt(model.variances)).sum(axis=2)
    joint = np.log(model.weights) + densities
    posteriors, log_likelihoods = gmm.compute_posteriors(model, x)
    np.testing.assert_allclose(posteriors, special.softmax(joint, axis=1), atol=1e-12)
    np.testing.assert_allclose(log_likelihoods, special.logsumexp(joint, axis=1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_step_matches_scikit_learn(model, rng):
    x = rng.normal(size=(500, 3))
    expected = GaussianMixture(
        4,
        covariance_type="diag",
        max_iter=1,
        reg_covar=0,
        weights_init=model.weights,
        means_init=model.means,
        precisions_init=1 / model.variances,
    ).fit(x)
    actual = gmm.estimate_parameters(x, gmm.compute_posteriors(model, x)[0], np.zeros(3))
    np.testing.assert_allclose(actual.weights, expected.weights_)
    np.testing.assert_allclose(actual.means, expected.means_)
    np.testing.assert_allclose(actual.variances, expected.covariances_)


def test_em_increases_likelihood_and_recovers_components(rng):
    x = np.concatenate([rng.normal(-3, 1, (3000, 2)), rng.normal(3, 0.5, (1000, 2))])
    model, history = gmm.train_gmm(x, 2, iterations=40)
    order = model.means[:, 0].argsort()
    assert np.diff(history).min() > -1e-9
    np.testing.assert_allclose(model.weights[order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(model.means[order, 0], [-3, 3], atol=0.1)
    np.testing.assert_allclose(model.variances[order, 0], [1, 0.25], atol=0.1)


@pytest.mark.parametrize("x", [np.ones((100, 2), "f"), np.eye(3, dtype="f")])
def test_training_stays_finite_on_constant_or_few_frames(x):
    model, _ = gmm.train_gmm(x, 8, iterations=5)
    assert np.isfinite(gmm.compute_log_likelihoods(model, x)).all()


def test_map_interpolates_between_prior_and_data(model, rng):
    x, mask = rng.normal(1, 1, size=(200, 3)), rng.random(200) < 0.3
    posteriors, _ = gmm.compute_posteriors(model, x)
    counts, sums = gmm.compute_baum_welch_stats(x, posteriors, mask)
    adapted = gmm.adapt_means_and_weights(model, counts, sums, relevance=16)
    for g, weights in enumerate(posteriors[mask].T):
        alpha = weights.sum() / (weights.sum() + 16)
        mean = np.average(x[mask], axis=0, weights=weights)
        np.testing.assert_allclose(adapted.means[g], alpha * mean + (1 - alpha) * model.means[g])
    beta = mask.sum() / (mask.sum() + 16 * 4)
    expected = beta * posteriors[mask].mean(axis=0) + (1 - beta) * model.weights
    np.testing.assert_allclose(adapted.weights, expected)


def test_log_likelihoods_cover_every_chunk(model, rng):
    x = rng.normal(size=(2 * gmm.CHUNK_FRAMES + 900, 3))
    _, expected = gmm.compute_posteriors(model, x)
    np.testing.assert_allclose(gmm.compute_log_likelihoods(model, x), expected)


def test_initial_weights_are_uniform(rng):
    model, _ = gmm.train_gmm(rng.normal(size=(100, 1)), 4, iterations=0)
    assert model.weights == pytest.approx(1 / 4)


def test_variance_floor_is_relative_to_data_variance():
    x = np.repeat([[0.0], [20]], 50, axis=0)  # variance 100, and 0 within a component
    assert gmm.train_gmm(x, 8, iterations=50)[0].variances == pytest.approx(np.ones((8, 1)))


def test_score_models_matches_scipy_across_chunks(rng):
    x, means = rng.normal(size=(gmm.CHUNK_FRAMES + 5, 1)), [-1.0, 2.0]
    models = [gmm.GMM(np.ones(1), np.full((1, 1), mean), np.ones((1, 1))) for mean in means]
    np.testing.assert_allclose(gmm.score_models(models, x), stats.norm.logpdf(x, means))
