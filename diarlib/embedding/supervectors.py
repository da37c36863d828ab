"""From a sequence of frames to a sequence of GMM supervectors (Aronowitz, §2.2).

Shapes: T frames, F features, G components, n superframes, D = G·F.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diarlib.frames import LABEL_RATE
from diarlib.models.gmm import GMM, compute_map_means
from diarlib.models.labels import run_length_encode
from diarlib.types import Array

SUPERFRAME_LENGTH = 100  # frames: 1 s
SUPERFRAME_OFFSET = 10  # frames from one superframe to the next: 100 ms


def split_superframes(
    x: Array, length: int = SUPERFRAME_LENGTH, offset: int = SUPERFRAME_OFFSET
) -> Array:
    """View the rows of `x` as overlapping superframes, shape (n, columns, length)."""
    return sliding_window_view(np.ascontiguousarray(x), length, axis=0)[::offset]


def find_nearest_superframes(T: int) -> Array:
    """Return, for each of T frames, the index of the superframe whose centre is nearest."""
    indices = (np.arange(T) - (SUPERFRAME_LENGTH - SUPERFRAME_OFFSET) // 2) // SUPERFRAME_OFFSET
    return np.clip(indices, 0, (T - SUPERFRAME_LENGTH) // SUPERFRAME_OFFSET)


def compute_superframe_segments(speech: Array) -> Array:
    """Return the start and end, in seconds, of the `speech` nearest to each superframe: (n, 2)."""
    frames = np.flatnonzero(speech)
    starts, lengths = run_length_encode(find_nearest_superframes(len(frames)))
    return np.column_stack([frames[starts], frames[starts + lengths - 1] + 1]) / LABEL_RATE


def compute_kl_scale(ubm: GMM) -> Array:
    """Return √w/σ, shape (G, F). Half a squared distance in this scale bounds the KL divergence."""
    return np.sqrt(ubm.weights[:, None] / ubm.variances)


def extract_supervectors(
    ubm: GMM,
    x: Array,
    posteriors: Array,
    *,
    relevance: float,
    length: int = SUPERFRAME_LENGTH,
    offset: int = SUPERFRAME_OFFSET,
) -> Array:
    """Return s_i: each superframe's MAP means minus the UBM's, scaled and concatenated, (n, D).

    Args:
        ubm: The prior for MAP.
        x: Frames, shape (T, F).
        posteriors: Pr(g | x_t) under the UBM, shape (T, G).
        relevance: MAP's relevance factor.
        length, offset: Of the superframes, in frames.
    """
    weights = split_superframes(posteriors, length, offset)
    counts = weights @ np.ones(length, dtype=x.dtype)
    sums = weights @ split_superframes(x, length, offset).mT
    mean_shifts = compute_map_means(ubm, counts, sums, relevance) - ubm.means
    return (mean_shifts * compute_kl_scale(ubm)).reshape(len(mean_shifts), -1)
