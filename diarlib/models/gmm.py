"""Gaussian mixture models with diagonal covariances: likelihood, EM training and MAP adaptation.

Shapes: T frames, F features, G components.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diarlib.types import Array

CHUNK_FRAMES = 2048  # this many frames' posteriors fit in the processor's cache
MIN_LOG_POSTERIOR = -40  # avoids subnormal numbers, on which arithmetic is slow


@dataclass(frozen=True)
class GMM:
    """A mixture of G Gaussians: `weights` (G,), `means` (G, F) and `variances` (G, F)."""

    weights: Array
    means: Array
    variances: Array


def compute_log_joint(gmm: GMM, x: Array) -> Array:
    """Return log w_g N(x_t; μ_g, σ_g²) for every frame and component, shape (T, G).

    Expanding (x − μ)²/σ² leaves a term in x², one in x and a constant: one matrix product.
    """
    # Built as (G, T) and transposed, since sums over components are then much faster.
    return (_compute_coefficients(gmm).astype(x.dtype) @ _compute_powers(x)).T


def compute_posteriors(gmm: GMM, x: Array) -> tuple[Array, Array]:
    """The E step: return Pr(g | x_t), shape (T, G), and log p(x_t), shape (T,)."""
    joint = compute_log_joint(gmm, x)
    total, log_likelihoods = _sum_components(joint.T)
    joint /= total[:, None]
    return joint, log_likelihoods


def compute_log_likelihoods(gmm: GMM, x: Array) -> Array:
    """Return log p(x_t), shape (T,)."""
    return score_models([gmm], x)[:, 0]


def score_models(gmms: Sequence[GMM], x: Array) -> Array:
    """Return log p(x_t) under each of K models, shape (T, K), a chunk of frames at a time."""
    coefficients = [_compute_coefficients(gmm).astype(x.dtype) for gmm in gmms]
    scores = np.empty((len(gmms), len(x)), x.dtype)
    for t in range(0, len(x), CHUNK_FRAMES):
        powers = _compute_powers(x[t : t + CHUNK_FRAMES])
        for k, matrix in enumerate(coefficients):
            scores[k, t : t + CHUNK_FRAMES] = _sum_components(matrix @ powers)[1]
    return scores.T


def _compute_coefficients(gmm: GMM) -> Array:
    """Return each component's coefficients of x², x and 1, shape (G, 2F + 1)."""
    precisions = 1 / gmm.variances
    constant = np.log(gmm.weights) - 0.5 * np.sum(
        np.log(2 * np.pi * gmm.variances) + gmm.means**2 * precisions, axis=1
    )
    return np.column_stack([-precisions / 2, gmm.means * precisions, constant])


def _compute_powers(x: Array) -> Array:
    """Return x², x and 1 for each frame, shape (2F + 1, T)."""
    return np.vstack([x.T**2, x.T, np.ones(len(x), dtype=x.dtype)])


def _sum_components(joint: Array) -> tuple[Array, Array]:
    """Overwrite the log joint, (G, T), with exp(joint − peak). Return its sum, and log p(x_t)."""
    peak = joint.max(axis=0)
    joint -= peak
    floor = np.full_like(peak, MIN_LOG_POSTERIOR)  # `maximum` is vectorised for arrays only
    np.exp(np.maximum(joint, floor, out=joint), out=joint)
    total = joint.sum(axis=0)
    return total, peak + np.log(total)


def estimate_parameters(x: Array, posteriors: Array, min_variances: Array) -> GMM:
    """The M step: return each component's weight, mean and floored variance."""
    counts = posteriors.sum(axis=0)[:, None]
    means = posteriors.T @ x / counts
    variances = posteriors.T @ x**2 / counts - means**2
    return GMM(counts[:, 0] / len(x), means, np.maximum(variances, min_variances))


def train_gmm(
    x: Array, order: int, *, iterations: int, variance_floor: float = 0.01, seed: int = 0
) -> tuple[GMM, Array]:
    """Fit a GMM by EM, starting from broad Gaussians on randomly chosen frames.

    Args:
        x: Frames, shape (T, F).
        order: G, the number of components.
        iterations: The number of EM steps.
        variance_floor: The minimum variance of a component, as a fraction of the variance of `x`.
        seed: Selects the initial means.

    Returns:
        The model, and the mean log-likelihood of a frame before each step.
    """
    global_variances = x.var(axis=0) + 1e-6
    means = x[np.random.default_rng(seed).choice(len(x), order, replace=len(x) < order)]
    gmm = GMM(np.full(order, 1 / order), means, np.tile(global_variances, (order, 1)))
    history = []
    for _ in range(iterations):
        posteriors, log_likelihoods = compute_posteriors(gmm, x)
        gmm = estimate_parameters(x, posteriors, variance_floor * global_variances)
        history.append(log_likelihoods.mean())
    return gmm, np.array(history)


def compute_baum_welch_stats(x: Array, posteriors: Array, mask: Array) -> tuple[Array, Array]:
    """Return Σ_t Pr(g | x_t), shape (G,), and Σ_t Pr(g | x_t) x_t, shape (G, F).

    These are the zeroth-order and first-order statistics of the frames in `mask`, shape (T,).
    """
    mask = mask.astype(x.dtype)
    return mask @ posteriors, posteriors.T @ (mask[:, None] * x)


def compute_map_means(ubm: GMM, counts: Array, sums: Array, relevance: float) -> Array:
    """Return the data's means, as if `relevance` more frames lay on each of the UBM's.

    Args:
        ubm: The prior.
        counts: Σ_t Pr(g | x_t), shape (..., G).
        sums: Σ_t Pr(g | x_t) x_t, shape (..., G, F).
        relevance: The relevance factor, in frames.
    """
    return (sums + relevance * ubm.means) / (counts[..., None] + relevance)


def adapt_means(ubm: GMM, counts: Array, sums: Array, relevance: float) -> GMM:
    """MAP-adapt the means alone, as Tomasek et al. do (§3.1)."""
    return GMM(ubm.weights, compute_map_means(ubm, counts, sums, relevance), ubm.variances)


def adapt_means_and_weights(ubm: GMM, counts: Array, sums: Array, relevance: float) -> GMM:
    """MAP-adapt the means and the weights. The weights' prior counts as G × `relevance` frames."""
    weights = counts + relevance * len(counts) * ubm.weights
    means = compute_map_means(ubm, counts, sums, relevance)
    return GMM(weights / weights.sum(), means, ubm.variances)
