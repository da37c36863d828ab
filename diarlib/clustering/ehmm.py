"""Top-down clustering by an evolutive HMM, which gains a state for each speaker (Tomasek, §2.3).

Label 0 is L0: at first every speaker, and then those who have no state of their own yet.
Shapes: T frames.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from diarlib.embedding.factor_analysis import accumulate_stats, sum_by_speaker
from diarlib.models.gmm import GMM
from diarlib.models.labels import run_length_encode
from diarlib.types import Array

MAX_CONSECUTIVE_FAILURES = 3
MAX_SPEAKERS = 30
# A longer seed is likely to hold several speakers. Tuned on simulated meetings.
MAX_SEED_RATIO = 3
MERGE_RELEVANCE = 4  # τ of the supervectors that decide a merge


@dataclass(frozen=True, repr=False)
class GrowthStep:
    """One attempt to add a speaker."""

    seed: slice  # the frames that initialised the new speaker's model
    labels: Array  # after training and decoding, (T,)
    kept: bool


def find_longest_segment(mask: Array, region_ids: Array) -> slice:
    """Return the longest run of frames in `mask`, shape (T,), within one speech region."""
    starts, lengths = run_length_encode(np.where(mask, region_ids, 0))
    lengths[~mask[starts]] = 0
    longest = lengths.argmax()
    return slice(int(starts[longest]), int(starts[longest] + lengths[longest]))


def add_speakers(
    region_ids: Array,
    refine_labels: Callable[[Array], Array],
    min_seed_length: int,
    *,
    min_speakers: int = 0,
) -> list[GrowthStep]:
    """Add speakers, until L0 has no segment left that could seed one.

    Args:
        region_ids: Each frame's speech region, numbered from 1, shape (T,).
        refine_labels: Improves labels, by training the speakers' models and decoding.
        min_seed_length: In frames. A new speaker who ends with fewer is rolled back.
        min_speakers: Until there are this many speakers, a seed may be a third as long.
    """
    labels, is_untried = np.zeros(len(region_ids), dtype=int), np.ones(len(region_ids), dtype=bool)
    steps: list[GrowthStep] = []
    failure_count, max_speakers = 0, max(MAX_SPEAKERS, min_speakers)
    while failure_count < MAX_CONSECUTIVE_FAILURES and (k := labels.max() + 1) < max_speakers:
        has_enough_speakers = len(np.unique(labels)) >= min_speakers
        min_length = min_seed_length if has_enough_speakers else min_seed_length / 3
        seed = find_longest_segment((labels == 0) & is_untried, region_ids)
        if seed.stop - seed.start < min_length:
            break
        seed = slice(seed.start, min(seed.stop, seed.start + MAX_SEED_RATIO * min_seed_length))
        is_untried[seed] = False
        initial_labels = labels.copy()
        initial_labels[seed] = k
        new_labels = refine_labels(initial_labels)
        kept = bool(np.count_nonzero(new_labels == k) >= min_length)
        steps.append(GrowthStep(seed, new_labels, kept))
        labels, failure_count = (new_labels, 0) if kept else (labels, failure_count + 1)
    return steps


def compute_similarities(N: Array, f: Array) -> Array:
    """Return the similarity of each pair of K states, shape (K, K), with −∞ on the diagonal.

    It is the cosine of their mean supervectors, measured from the recording's own mean, which
    removes what all states share: the room and the microphone.

    Args:
        N, f: Each state's statistics under the UBM, shapes (K, G) and (K, G, F).
    """
    totals = N.sum(axis=0)[:, None]
    offsets = (f - N[..., None] * f.sum(axis=0) / totals) / (N[..., None] + MERGE_RELEVANCE)
    supervectors = (np.sqrt(totals) * offsets).reshape(len(N), -1)
    supervectors /= np.linalg.norm(supervectors, axis=1, keepdims=True) + 1e-12
    similarities = supervectors @ supervectors.T
    np.fill_diagonal(similarities, -np.inf)
    return similarities


def merge_states(
    x: Array, labels: Array, ubm: GMM, threshold: float, *, speaker_count: int = 0
) -> Array:
    """Merge the two most similar states, while their similarity exceeds `threshold`.

    This step is not in the paper. A `speaker_count` above 0 replaces the threshold.
    """
    states, labels = np.unique(labels, return_inverse=True)
    N, f = accumulate_stats(ubm, (x[labels == k] for k in range(len(states))))
    while len(N) > max(speaker_count, 1):
        similarities = compute_similarities(N, f)
        if not speaker_count and similarities.max() <= threshold:
            break
        pair = np.unravel_index(similarities.argmax(), similarities.shape)
        new_labels = np.insert(np.arange(len(N) - 1), max(pair), min(pair))
        labels = new_labels[labels]
        N, f = sum_by_speaker(N, new_labels), sum_by_speaker(f, new_labels)
    return labels
