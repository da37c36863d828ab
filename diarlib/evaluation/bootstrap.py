"""Bootstrap confidence intervals, with the speaker as the resampling unit.

The errors in frames of one call, and in calls of one speaker, are correlated, so neither frames
nor calls are independent samples.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from diarlib.types import Array


def resample_speakers(
    item_speakers: Sequence[Sequence[Hashable]], *, draws: int = 1000, seed: int = 0
) -> Array:
    """Sample the speakers with replacement, and return each item's weight in each sample.

    A call between a speaker drawn twice and one drawn three times counts six times.

    Args:
        item_speakers: The speakers of each of n items, such as calls or trials.
        draws: The number of bootstrap samples.
        seed: The same seed and speakers give the same samples, so that differences are paired.

    Returns:
        Weights, shape (draws, n).
    """
    speaker_index: dict[Hashable, int] = {}
    item_indices = [
        {speaker_index.setdefault(speaker, len(speaker_index)) for speaker in item}
        for item in item_speakers
    ]
    probabilities = np.full(len(speaker_index), 1 / len(speaker_index))
    counts = np.random.default_rng(seed).multinomial(len(speaker_index), probabilities, size=draws)
    return np.column_stack([counts[:, list(item)].prod(axis=1) for item in item_indices])


def compute_confidence_interval(values: Array) -> tuple[float, float]:
    """Return the 95% percentile interval of a statistic's bootstrap values, ignoring NaN."""
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)
