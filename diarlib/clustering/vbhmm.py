"""Variational Bayes (VB) for an HMM whose states are speakers, after VBx (Landini et al.).

Speaker k has a latent variable y_k ~ N(0, diag φ), and each of their embeddings is
z_t ~ N(y_k, I). Both the y_k and the state sequence are unknown, so the posterior of each is
updated in turn, given the other's. Equation numbers are VBx's, as its implementation cites them.
Our y_k is √φ times VBx's, c_t replaces its Fa, Fb is 1, and the speaker priors are uniform.
Shapes: n segments, R dimensions, K speakers.
"""

from dataclasses import dataclass

import numpy as np

from diarlib.types import Array

FOLD_LENGTH = 12  # consecutive segments in each fold of the forward pass
FOLD_TOLERANCE = 1e-3  # the largest change of a state probability that counts as convergence
MIN_LOG_LIKELIHOOD = -30  # relative to the best speaker's; keeps every path possible


@dataclass(frozen=True, repr=False)
class VbHmmInputs:
    """A recording's embeddings, and the model's fixed parameters."""

    z: Array  # (n, R)
    phi: Array  # the between-speaker variances, (R,)
    weights: Array  # c_t: the exponent of each segment's likelihood, (n,)
    loop_probabilities: Array  # of keeping the speaker at t, and not drawing one anew (Eq. 1), (n,)


def update_speaker_posteriors(inputs: VbHmmInputs, gamma: Array) -> tuple[Array, Array]:
    """Return the mean and variance of each q(y_k), both (K, R), from responsibilities γ, (n, K)."""
    weighted_gamma = gamma * inputs.weights[:, None]
    variances = 1 / (1 / inputs.phi + weighted_gamma.sum(axis=0)[:, None])  # Eq. 17
    return variances * (weighted_gamma.T @ inputs.z), variances  # Eq. 16


def compute_expected_log_likelihoods(inputs: VbHmmInputs, means: Array, variances: Array) -> Array:
    """Return c_t E[log N(z_t; y_k, I)] without the terms that all k share (Eq. 23): (n, K)."""
    expected = means @ inputs.z.T - np.sum(means**2 + variances, axis=1, keepdims=True) / 2
    return (inputs.weights * expected).T


def predict_states(likelihoods: Array, loop_probabilities: Array) -> Array:
    """The forward pass (Eq. 20): return Pr(speaker k at t | the segments before t), shape (n, K).

    The textbook recursion loops over t, which is 15,000 Python iterations for an hour of speech,
    each on only K numbers. Here the sequence is folded into rows of FOLD_LENGTH, and one array
    operation advances all of them. A fold's initial distribution is the final one of the fold
    before it, so the sweep repeats until those converge. That takes few sweeps, because an HMM's
    state distribution soon stops depending on its initial one.
    """
    n, K = likelihoods.shape
    padded = np.ones((K + 1, -(-n // FOLD_LENGTH) * FOLD_LENGTH), likelihoods.dtype)
    padded[:K, :n], padded[K, :n] = likelihoods.T, loop_probabilities
    folded = np.ascontiguousarray(padded.reshape(K + 1, -1, FOLD_LENGTH).transpose(2, 0, 1))
    likelihoods, loop = folded[:, :K], folded[:, K:]  # (FOLD_LENGTH, K or 1, folds)
    predicted, switch = np.empty_like(likelihoods), (1 - loop) / K
    initial, change = np.full_like(likelihoods[0], 1 / K), np.inf
    while change > FOLD_TOLERANCE:
        filtered = initial
        for t in range(FOLD_LENGTH):
            predicted[t] = loop[t] * filtered + switch[t]
            filtered = predicted[t] * likelihoods[t]
            filtered /= filtered.sum(axis=0)
        change = np.abs(initial[:, 1:] - filtered[:, :-1]).max(initial=0)
        initial[:, 1:] = filtered[:, :-1]
    return predicted.transpose(1, 2, 0).reshape(K, -1)[:, :n].T


def run_forward_backward(log_likelihoods: Array, loop_probabilities: Array) -> tuple[Array, float]:
    """Return γ_tk = Pr(speaker k at t | all segments), (n, K), and the log of the sum over paths.

    The Markov chain is reversible, so the backward pass (Eq. 21) is a forward pass on the reversed
    sequence. Both run in one call, with a loop probability of 0 between them.
    """
    n, peaks = len(log_likelihoods), log_likelihoods.max(axis=1, keepdims=True)
    likelihoods = np.exp(np.maximum(log_likelihoods - peaks, MIN_LOG_LIKELIHOOD))
    predicted = predict_states(
        np.vstack([likelihoods, likelihoods[::-1]]),
        np.hstack([loop_probabilities, 0, loop_probabilities[:0:-1]]),
    )
    joint = predicted[:n] * likelihoods
    gamma = joint * predicted[n:][::-1]  # Eq. 19, before normalisation
    log_evidence = np.log(joint.sum(axis=1)).sum(dtype=float) + peaks.sum(dtype=float)  # Eq. 22
    return gamma / gamma.sum(axis=1, keepdims=True), float(log_evidence)


def fit_vbhmm(inputs: VbHmmInputs, gamma: Array, iterations: int) -> tuple[Array, list[float]]:
    """Update q(y) and γ in turn. Return γ, and the evidence lower bound (ELBO) at each step."""
    elbos = []
    for _ in range(iterations):
        means, variances = update_speaker_posteriors(inputs, gamma)
        log_likelihoods = compute_expected_log_likelihoods(inputs, means, variances)
        gamma, log_evidence = run_forward_backward(log_likelihoods, inputs.loop_probabilities)
        kl_terms = (means**2 + variances) / inputs.phi - 1 - np.log(variances / inputs.phi)
        elbos.append(log_evidence - float(kl_terms.sum()) / 2)  # Eq. 25
    return gamma, elbos
