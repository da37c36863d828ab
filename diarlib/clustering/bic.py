"""Change detection and clustering by the Bayesian information criterion (Aronowitz, §4.2).

BIC decides whether two sets of frames need two Gaussians or one. All that it needs of a set is its
moments, M = Σ zzᵀ with z = (1, x): the frame count, the sum and the sum of products in one matrix.
The moments of two sets add, so no frame is visited twice. Shapes: T frames, F features, K clusters.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diarlib.types import Array

type Merge = tuple[int, int, float]  # the cluster kept, the cluster absorbed, and their ΔBIC

COVARIANCE_RIDGE = 1e-3  # keeps a covariance invertible on few frames
BATCH_HOPS = 4096  # limits memory


def compute_moments(x: Array) -> Array:
    """Return M for frames of shape (..., T, F): shape (..., F + 1, F + 1)."""
    z = np.insert(x.astype(float), 0, 1, axis=-1)
    return z.mT @ z


def compute_negative_log_likelihood(M: Array) -> Array:
    """Return T/2 log|C|: minus the best Gaussian's log-likelihood, up to a constant per frame.

    M/T has the blocks 1, μᵀ, μ and C + μμᵀ, so its determinant is that of the covariance C.
    """
    T = M[..., 0, 0]
    ridge = COVARIANCE_RIDGE * np.diag(np.arange(M.shape[-1]) > 0)
    roots = np.linalg.cholesky(M / T[..., None, None] + ridge).diagonal(axis1=-2, axis2=-1)
    return T * np.log(roots).sum(axis=-1)


def compute_delta_bic(M1: Array, M2: Array, beta: float) -> Array:
    """Return the likelihood term minus β times the complexity penalty. Above 0 favours two."""
    M = M1 + M2
    likelihood_term = (
        compute_negative_log_likelihood(M)
        - compute_negative_log_likelihood(M1)
        - compute_negative_log_likelihood(M2)
    )
    F = M.shape[-1] - 1
    parameter_count = F + F * (F + 1) / 2
    complexity_penalty = parameter_count / 2 * np.log(M[..., 0, 0])
    return likelihood_term - beta * complexity_penalty


def compute_change_scores(
    x: Array, *, window_length: int, hop_length: int, beta: float
) -> tuple[Array, Array]:
    """Compute ΔBIC between the `window_length` frames before and after every `hop_length`-th frame.

    Returns:
        The candidate frames, and their scores.
    """
    cumulative, width = _accumulate_moments(x, hop_length), window_length // hop_length
    hops, scores = np.arange(width, len(cumulative) - width), []
    for t in np.array_split(hops, 1 + len(hops) // BATCH_HOPS):
        before, after = cumulative[t] - cumulative[t - width], cumulative[t + width] - cumulative[t]
        scores.append(compute_delta_bic(before, after, beta))
    return hop_length * hops, np.concatenate(scores)


def find_changes_by_growing_window(
    x: Array, *, hop_length: int, beta: float, min_hops: int = 10, max_hops: int = 150
) -> Array:
    """Return the change frames, by Chen and Gopalakrishnan's growing window.

    The window starts at the last change, and grows by `min_hops` until some split of it has a
    positive ΔBIC. Each side has at least `min_hops`, and past `max_hops` the window slides.
    """
    cumulative = _accumulate_moments(x, hop_length)
    changes, start, end = [], 0, 2 * min_hops
    while end < len(cumulative):
        splits = cumulative[start + min_hops : end - min_hops + 1]
        scores = compute_delta_bic(splits - cumulative[start], cumulative[end] - splits, beta)
        if scores.max() > 0:
            changes.append(start := start + min_hops + int(scores.argmax()))
            end = start + 2 * min_hops
        else:
            end += min_hops
            start = max(start, end - max_hops)
    return hop_length * np.array(changes, dtype=int)


def _accumulate_moments(x: Array, hop_length: int) -> Array:
    """Return M of the frames before each multiple of `hop_length`: (hops + 1, F + 1, F + 1)."""
    hops = x[: len(x) // hop_length * hop_length].reshape(-1, hop_length, x.shape[1])
    return np.insert(np.cumsum(compute_moments(hops), axis=0), 0, 0, axis=0)


def mask_peaks(scores: Array, radius: int) -> Array:
    """Mark the positive scores that are the highest within ±`radius` indices."""
    padded = np.pad(scores, radius + 1, constant_values=-np.inf)
    return (scores > 0) & (sliding_window_view(padded, 2 * radius + 1)[1:-1].argmax(1) == radius)


def find_merges(M: Array, beta: float, *, min_clusters: int, max_clusters: int) -> list[Merge]:
    """Agglomerative hierarchical clustering (AHC): merge the closest pair while its ΔBIC ≤ 0.

    Args:
        M: Each cluster's moments, shape (K, F + 1, F + 1).
        beta: The weight of the complexity penalty.
        min_clusters: Stop at this many clusters, whatever ΔBIC is.
        max_clusters: Continue down to this many, whatever ΔBIC is.
    """
    M, is_active = M.copy(), np.ones(len(M), dtype=bool)
    distances = np.full((len(M), len(M)), np.inf)
    for i in range(len(M) - 1):
        distances[i, i + 1 :] = distances[i + 1 :, i] = compute_delta_bic(M[i], M[i + 1 :], beta)
    merges = []
    for cluster_count in range(len(M), min_clusters, -1):
        i, j = divmod(int(distances.argmin()), len(M))
        if cluster_count <= max_clusters and distances[i, j] > 0:
            break
        merges.append((i, j, float(distances[i, j])))
        M[i] += M[j]
        distances[j] = distances[:, j] = np.inf
        is_active[j] = False
        others = is_active & (np.arange(len(M)) != i)
        distances[i, others] = distances[others, i] = compute_delta_bic(M[i], M[others], beta)
    return merges


def apply_merges(labels: Array, merges: list[Merge]) -> Array:
    """Map each label, from 0 to K − 1, to the cluster that it is merged into."""
    mapping = np.arange(labels.max() + 1)
    for kept, absorbed, _ in merges:
        mapping[mapping == absorbed] = kept
    return mapping[labels]
