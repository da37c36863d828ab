import itertools

import numpy as np
import pytest
from scipy import stats

from diarlib.clustering import vbhmm


def build_transitions(loop_probability, K):
    return loop_probability * np.eye(K) + (1 - loop_probability) / K


@pytest.mark.parametrize("n", [1, 2, 7])
def test_forward_backward_matches_sum_over_paths(rng, n):
    log_likelihoods, loop_probabilities = rng.normal(0, 2, (n, 3)), rng.random(n)
    matrices = [build_transitions(p, 3) for p in loop_probabilities]
    expected = np.zeros((n, 3))
    for path in itertools.product(range(3), repeat=n):
        prior = np.prod([matrices[t][path[t - 1], path[t]] for t in range(1, n)]) / 3
        expected[range(n), path] += prior * np.exp(log_likelihoods[range(n), path].sum())
    gamma, log_evidence = vbhmm.run_forward_backward(log_likelihoods, loop_probabilities)
    assert gamma == pytest.approx(expected / expected[0].sum(), abs=2e-3)
    assert log_evidence == pytest.approx(np.log(expected[0].sum()), abs=2e-3)


@pytest.mark.parametrize("scale", [0.05, 1, 5])
def test_folded_forward_pass_matches_sequential_recursion(rng, scale):
    likelihoods = np.exp(rng.normal(0, scale, (500, 4)))
    loop_probabilities = rng.choice([0.99, 0.999], 500)
    filtered, expected = np.full(4, 1 / 4), []
    for row, loop_probability in zip(likelihoods, loop_probabilities, strict=True):
        expected.append(filtered @ build_transitions(loop_probability, 4))
        filtered = expected[-1] * row / (expected[-1] @ row)
    actual = vbhmm.predict_states(likelihoods, loop_probabilities)
    np.testing.assert_allclose(actual, expected, atol=5e-3)


def test_single_speaker_elbo_equals_log_evidence(rng):
    z, phi = rng.normal(size=(9, 2)), np.array([2, 0.3])
    inputs = vbhmm.VbHmmInputs(z, phi, np.ones(9), np.full(9, 0.9))
    marginals = [stats.multivariate_normal(cov=np.eye(9) + phi[r]).logpdf(z[:, r]) for r in (0, 1)]
    omitted_constant = stats.norm.logpdf(z).sum()
    _, [elbo] = vbhmm.fit_vbhmm(inputs, np.ones((9, 1)), 1)
    assert elbo + omitted_constant == pytest.approx(sum(marginals))


@pytest.mark.parametrize("seed", range(5))
def test_elbo_increases_from_random_initialization(conversation, seed):
    inputs, labels = conversation
    gamma = np.random.default_rng(seed).dirichlet(np.ones(5), len(labels))
    _, elbos = vbhmm.fit_vbhmm(inputs, gamma, 12)
    assert np.diff(elbos).min() > -0.02
    assert elbos[-1] > elbos[0] + 100


def test_duplicated_segments_at_half_weight_give_same_posteriors(conversation):
    inputs, labels = conversation
    gamma, weights = np.eye(3)[labels], np.full(2 * len(labels), 0.5)
    duplicated = vbhmm.VbHmmInputs(np.tile(inputs.z, (2, 1)), inputs.phi, weights, None)
    actual = vbhmm.update_speaker_posteriors(duplicated, np.tile(gamma, (2, 1)))
    np.testing.assert_allclose(actual, vbhmm.update_speaker_posteriors(inputs, gamma))
