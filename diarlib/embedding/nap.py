"""Nuisance attribute projection (NAP) removes within-speaker variability (Aronowitz, §2.3, §2.4).

Shapes: T frames, F features, G components, n superframes, D dimensions, NAP order d.
"""

import numpy as np

from diarlib.embedding import supervectors
from diarlib.embedding.supervectors import SUPERFRAME_LENGTH, SUPERFRAME_OFFSET
from diarlib.models.gmm import GMM
from diarlib.models.pca import compute_covariance
from diarlib.types import Array

OVERLAP_RATIO = SUPERFRAME_LENGTH // SUPERFRAME_OFFSET  # r


def estimate_intra_speaker_covariance(
    s: Array, labels: Array | None = None, *, r: int = OVERLAP_RATIO
) -> Array:
    """Estimate Cov(I) from the differences of consecutive supervectors (Eq. 5).

    Args:
        s: Consecutive supervectors, shape (n, D).
        labels: An estimate of each one's speaker, shape (n,), to leave out the differences that
            span a change. The paper has none, and uses every difference.
        r: A superframe's length over its offset.
    """
    delta = np.diff(s, axis=0)
    if labels is not None and np.count_nonzero(mask := mask_same_speaker_deltas(labels, r)) > 1:
        delta = delta[mask]
    return r / 2 * compute_covariance(delta)


def mask_same_speaker_deltas(labels: Array, r: int = OVERLAP_RATIO) -> Array:
    """Mark each δ_i whose two ends have one speaker, shape (n − 1,). Not in the paper.

    δ_i drops the first 100 ms of superframe i and adds the last 100 ms of superframe i + 1. Those
    lie at the centres of superframes i − r/2 and i + r/2, whose `labels`, (n,), stand for them.
    """
    padded = np.pad(labels, (r // 2, r - r // 2), "edge")
    return (padded[:-r] == padded[r:])[:-1]


def compute_nuisance(s: Array, U: Array) -> Array:
    """Return η = UUᵀs for each row of `s`. U has orthonormal columns, shape (D, d) (Eq. 6)."""
    return s @ U @ U.T


def compensate_supervectors(s: Array, U: Array) -> Array:
    """NAP: return c = s − UUᵀs for each row of `s`."""
    return s - compute_nuisance(s, U)


def compensate_features(ubm: GMM, x: Array, posteriors: Array, eta: Array) -> Array:
    """fNAP: subtract from each frame its part of the nearest superframe's nuisance (Eq. 7).

    Args:
        ubm: The model from which the supervectors were adapted.
        x: Frames, shape (T, F).
        posteriors: Pr(g | x_t), shape (T, G).
        eta: Nuisance supervectors, shape (n, D).
    """
    shifts = eta.reshape(len(eta), *ubm.means.shape) / supervectors.compute_kl_scale(ubm)
    nearest = supervectors.find_nearest_superframes(len(x))
    return x - sum(posteriors[:, [g]] * shifts[nearest, g] for g in range(len(ubm.weights)))
