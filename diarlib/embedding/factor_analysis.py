"""Factor analysis of GMM supervectors: m + Dy + Ux (Tomasek et al., Eq. 2).

Offsets from the UBM's means m are in units of its standard deviations. Then Σ is the identity,
and each entry of Dy has the prior variance 1/τ.

Shapes: n segments, G components, F features, rank R. N is (n, G), f is (n, G, F), U is (G, F, R).
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from diarlib.models.gmm import GMM, compute_baum_welch_stats, compute_posteriors
from diarlib.types import Array

INFINITE_RELEVANCE = 1e9  # keeps Dy at zero


def center_stats(ubm: GMM, N: Array, sums: Array) -> Array:
    """Return f, the centred first-order statistics: sums of the frames' offsets from m."""
    return (sums - N[..., None] * ubm.means) / np.sqrt(ubm.variances)


def accumulate_stats(ubm: GMM, segments: Iterable[Array]) -> tuple[Array, Array]:
    """Return N and f, from the frames of each segment, shape (frames, F)."""
    stats = (
        compute_baum_welch_stats(x, compute_posteriors(ubm, x)[0], np.ones(len(x)))
        for x in segments
    )
    N, sums = map(np.array, zip(*stats, strict=True))
    return N, center_stats(ubm, N, sums)


def estimate_factors(U: Array, N: Array, f: Array) -> tuple[Array, Array]:
    """Return the posterior of each segment's x: its mean, (n, R), and its covariance, (n, R, R).

    The precision is I + Σ_g N_g U_gᵀU_g, and the mean is the covariance times Uᵀf.
    """
    precision = np.eye(U.shape[2], dtype=U.dtype) + np.tensordot(N, U.mT @ U, 1)
    covariance = np.linalg.inv(precision)
    return (covariance @ np.tensordot(f, U, 2)[..., None])[..., 0], covariance


def subtract_offsets(N: Array, f: Array, offsets: Array) -> Array:
    """Return f as it would be if `offsets`, shape (n, G, F), were subtracted from every frame."""
    return f - N[..., None] * offsets


def compute_subspace_offsets(U: Array, x: Array) -> Array:
    """Return Ux for each segment, shape (n, G, F)."""
    return np.tensordot(x, U, (1, 2))


def sum_by_speaker(values: Array, speakers: Array) -> Array:
    """Sum the rows of each speaker's segments. `speakers` holds indices from 0, shape (n,)."""
    membership = np.arange(speakers.max(initial=-1) + 1)[:, None] == speakers
    return np.tensordot(membership.astype(values.dtype), values, 1)


def estimate_speaker_offsets(N: Array, f: Array, speakers: Array, relevance: float) -> Array:
    """Return Dy of each segment's speaker, (n, G, F), by MAP on all of that speaker's segments."""
    counts = sum_by_speaker(N, speakers) + relevance
    return (sum_by_speaker(f, speakers) / counts[..., None])[speakers]


def estimate_offsets(
    N: Array, f: Array, speakers: Array, relevance: float, U: Array, iterations: int
) -> tuple[Array, Array]:
    """Return Dy and Ux of each segment, (n, G, F). Each is estimated in turn, given the other."""
    Dy = np.zeros_like(f)
    for _ in range(iterations):
        x, _ = estimate_factors(U, N, subtract_offsets(N, f, Dy))
        Ux = compute_subspace_offsets(U, x)
        Dy = estimate_speaker_offsets(N, subtract_offsets(N, f, Ux), speakers, relevance)
    return Dy, Ux


def adapt_speaker_model(
    ubm: GMM, N: Array, sums: Array, relevance: float, *, U: Array, iterations: int, keep_ux: bool
) -> GMM:
    """Return a speaker's model, with all their frames as one segment (§3.2).

    Args:
        ubm: m and Σ.
        N, sums: The speaker's Baum–Welch statistics, shapes (G,) and (G, F).
        relevance: τ.
        U: The subspace.
        iterations: How often x, and then y, is estimated given the other.
        keep_ux: Use m + Dy + Ux. False discards Ux, and uses m + Dy.
    """
    N, f, speakers = N[None], center_stats(ubm, N, sums)[None], np.zeros(1, int)
    Dy, Ux = estimate_offsets(N, f, speakers, relevance, U, iterations)
    offsets = Dy + Ux if keep_ux else Dy
    return replace(ubm, means=ubm.means + np.sqrt(ubm.variances) * offsets[0])


def score_segments(U: Array, N: Array, f: Array, Dy: Array) -> Array:
    """Return log p(segment | Dy) for one speaker's Dy, (G, F), with x integrated out: shape (n,).

    Terms that are the same for every speaker are left out.
    """
    residual = subtract_offsets(N, f, Dy)
    x, _ = estimate_factors(U, N, residual)
    return (np.tensordot(f + residual, Dy) + np.sum(x * np.tensordot(residual, U), axis=1)) / 2


def reassign_segments(
    N: Array, f: Array, speakers: Array, relevance: float, U: Array, iterations: int
) -> Array:
    """Give each segment its most likely speaker, with an x for each segment (§7): shape (n,)."""
    Dy, _ = estimate_offsets(N, f, speakers, relevance, U, iterations)
    candidates, first_segments = np.unique(speakers, return_index=True)
    return candidates[np.argmax([score_segments(U, N, f, Dy[i]) for i in first_segments], axis=0)]


def update_subspace(N: Array, f: Array, x: Array, covariance: Array) -> Array:
    """The M step: for each component, U_g = (Σ_i f_ig x_iᵀ)(Σ_i N_ig E[x_i x_iᵀ])⁻¹."""
    second_moments = np.tensordot(N.T, covariance + x[:, :, None] * x[:, None, :], 1)
    second_moments += 1e-6 * np.eye(x.shape[1])  # in case a component has no frames
    return np.linalg.solve(second_moments, np.tensordot(f, x, (0, 0)).mT).mT


def train_subspace(
    N: Array,
    f: Array,
    speakers: Array,
    *,
    rank: int,
    relevance: float,
    iterations: int = 20,
    seed: int = 0,
) -> tuple[Array, Array]:
    """Estimate U by EM, from segments and the speaker of each, shape (n,).

    Returns:
        U, and the objective before each step: log p(frames, y | U) per frame, minus the UBM's.
    """
    U = 0.01 * np.random.default_rng(seed).standard_normal((*f.shape[1:], rank), f.dtype)
    if len(f) == 0:
        return 0 * U, np.zeros(0)
    Dy, history = estimate_speaker_offsets(N, f, speakers, relevance), []
    first_segments = np.unique(speakers, return_index=True)[1]
    for _ in range(iterations):
        residual = subtract_offsets(N, f, Dy)
        x, covariance = estimate_factors(U, N, residual)
        y_term = np.sum(Dy * (f + residual)) - relevance * np.sum(Dy[first_segments] ** 2)
        x_term = np.sum(x * np.tensordot(residual, U, 2)) + np.linalg.slogdet(covariance)[1].sum()
        history.append((y_term + x_term) / 2 / N.sum())
        U = update_subspace(N, residual, x, covariance)
        Ux = compute_subspace_offsets(U, x)
        Dy = estimate_speaker_offsets(N, subtract_offsets(N, f, Ux), speakers, relevance)
    return U, np.array(history)
