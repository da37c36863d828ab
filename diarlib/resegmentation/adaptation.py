"""Viterbi resegmentation with speaker models that are adapted from a UBM.

Shapes: T frames, F features.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from diarlib.models import gmm
from diarlib.models.labels import select_active_speakers
from diarlib.models.viterbi_training import Decoder, run_viterbi_training
from diarlib.types import Array

# Given a UBM and a speaker's two Baum–Welch statistics, returns the speaker's model.
type Adaptation = Callable[[gmm.GMM, Array, Array], gmm.GMM]

CONVERGENCE_TOLERANCE = 0.003  # the fraction of frames that may change in a last pass


def resegment_with_map(
    x: Array, labels: Array, ubm: gmm.GMM, decoder: Decoder, *, relevance: float, passes: int
) -> list[Array]:
    """Resegment with MAP-adapted means and weights (Aronowitz, §3.5). Return each pass's labels."""
    posteriors, _ = gmm.compute_posteriors(ubm, x)

    def fit_model(_: int, speaker_mask: Array) -> gmm.GMM:
        stats = gmm.compute_baum_welch_stats(x, posteriors, speaker_mask)
        return gmm.adapt_means_and_weights(ubm, *stats, relevance)

    return run_viterbi_training(x, labels, fit_model, decoder, passes=passes)


def resegment_and_prune(
    x: Array,
    labels: Array,
    ubm: gmm.GMM,
    adapt_model: Adaptation,
    decode: Callable[[Array], Array],
    *,
    passes: int,
    min_frames: int,
    min_speakers: int = 0,
    stride: int = 1,
) -> Array:
    """Resegment, and drop each speaker who has under `min_frames` (Tomasek et al., §2.4).

    The result keeps `min_speakers` speakers, if `labels` has that many. `decode` gets the scores
    of one frame in every `stride`.
    """
    posteriors = np.ascontiguousarray(gmm.compute_posteriors(ubm, x)[0])  # rows are gathered below

    def fit_model(_: int, speaker_mask: Array) -> gmm.GMM:
        t = np.flatnonzero(speaker_mask)  # with many speakers, most frames are someone else's
        return adapt_model(ubm, *gmm.compute_baum_welch_stats(x[t], posteriors[t], speaker_mask[t]))

    history = run_viterbi_training(
        x,
        labels,
        fit_model,
        decode,
        passes=passes,
        select_speakers=partial(
            select_active_speakers, min_frames=min_frames, min_speakers=min_speakers
        ),
        tolerance=CONVERGENCE_TOLERANCE,
        stride=stride,
    )
    return next((h for h in reversed(history) if len(np.unique(h)) >= min_speakers), labels)
