"""Speaker verification metrics: the DET curve, EER and minDCF."""

import numpy as np

from diarlib.errors import DiarlibError
from diarlib.types import Array


def compute_det_curve(
    scores: Array, targets: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    """Return the detection error trade-off, from the highest threshold to the lowest.

    Args:
        scores: One for each trial. Higher means more likely the same speaker.
        targets: Whether each trial is a target (same-speaker) trial.
        weights: How many times each trial counts. By default, once.

    Returns:
        The miss rate and the false-alarm rate at each threshold.
    """
    order = np.argsort(-scores, kind="stable")
    counts = np.ones(len(scores)) if weights is None else weights[order]
    is_target = targets[order].astype(bool)
    is_threshold = np.append(np.diff(scores[order]) != 0, True)  # tied scores share a threshold
    hits = np.append(0, np.cumsum(counts * is_target)[is_threshold])
    false_alarms = np.append(0, np.cumsum(counts * ~is_target)[is_threshold])
    if not (hits[-1] and false_alarms[-1]):
        raise DiarlibError("detection rates need both target and non-target trials")
    return 1 - hits / hits[-1], false_alarms / false_alarms[-1]


def compute_eer(miss: Array, false_alarm: Array) -> float:
    """Return the equal error rate, at which the curve crosses miss = false alarm."""
    return float(np.interp(0, false_alarm - miss, miss))


def compute_min_dcf(
    miss: Array, false_alarm: Array, *, prior: float = 0.01, cost: float = 10
) -> float:
    """Return the minimum detection cost, unnormalised, as in NIST's 2005 evaluation.

    `prior` is the probability of a target trial, and a miss costs `cost` false alarms.
    """
    return float(np.min(cost * prior * miss + (1 - prior) * false_alarm))
