"""The best path through an HMM: in general, and with a minimum turn length (Aronowitz, §3.4).

For a minimum turn length, each speaker is a chain of `min_length` states, of which the last may
repeat. Nothing is decided inside a chain, so `decode_turns` tracks only where turns start and end.
Shapes: T frames, K states or speakers.
"""

import numpy as np

from diarlib.types import Array


def compute_trellis(log_likelihoods: Array, log_transitions: Array) -> tuple[Array, Array]:
    """Run the textbook recursion, V_t(k) = ℓ_t(k) + max_j (V_{t−1}(j) + A_jk).

    Args:
        log_likelihoods: ℓ, shape (T, K).
        log_transitions: A, shape (K, K), or (T − 1, K, K) if it changes from step to step.

    Returns:
        V, and the maximising j of each cell, both of shape (T, K).
    """
    V, backpointers = log_likelihoods.astype(float), np.zeros(log_likelihoods.shape, dtype=int)
    per_step = np.broadcast_to(log_transitions, (len(V) - 1, *log_transitions.shape[-2:]))
    for t, A in enumerate(per_step, start=1):
        candidates = V[t - 1, :, None] + A
        backpointers[t] = candidates.argmax(axis=0)
        V[t] += candidates.max(axis=0)
    return V, backpointers


def find_best_path(log_likelihoods: Array, log_transitions: Array) -> Array:
    """Follow the backpointers from the best final state, and return the states, shape (T,)."""
    V, backpointers = compute_trellis(log_likelihoods, log_transitions)
    path = np.full(len(V), V[-1].argmax())
    for t in range(len(V) - 1, 0, -1):
        path[t - 1] = backpointers[t, path[t]]
    return path


def compute_log_transitions(
    speaker_count: int, min_length: int, mean_length: float
) -> tuple[float, float]:
    """Return the log probability, at the end of a chain, of the self-loop and of each switch.

    A turn lasts `min_length` frames plus a geometric number more, `mean_length` on average.
    """
    exit_probability = 1 / (mean_length - min_length + 1)
    return float(np.log1p(-exit_probability)), float(np.log(exit_probability / (speaker_count - 1)))


def compute_max_of_others(scores: Array) -> Array:
    """Return, for each speaker, the highest score of any other speaker: (K, n), from (K, n)."""
    ranked = np.sort(scores, axis=0)
    best, second = ranked[-1], ranked[-2]
    return np.where(scores == best, second, best)


def decode_turns(
    log_likelihoods: Array, *, min_length: int = 50, mean_length: float = 300
) -> Array:
    """Label each frame with a speaker, by the Viterbi algorithm.

    Args:
        log_likelihoods: log p(frame t | speaker k), shape (T, K).
        min_length: The minimum turn length, in frames.
        mean_length: The mean turn length, in frames.

    Returns:
        Speaker indices, shape (T,).
    """
    T, K = log_likelihoods.shape
    if K == 1 or min_length > T // 2:
        return np.full(T, log_likelihoods.sum(axis=0).argmax())
    self_loop, switch = compute_log_transitions(K, min_length, mean_length)
    switch -= min_length * self_loop  # steps along a chain are certain, but `total` counts them
    # total[k, t] is the score of k speaking in all frames before t, and
    # gain[k, s] is the most that k can add to that by starting a turn at s or before.
    total = np.zeros((K, T + 1))
    np.cumsum(log_likelihoods.T + self_loop, axis=1, dtype=float, out=total[:, 1:])
    gain = np.zeros((K, T + 1))
    # A turn that ends at t started at t − min_length or before, so one step does min_length frames.
    for t in range(min_length, T + 1, min_length):
        current = total[:, t : t + min_length]
        end_scores = current + gain[:, t - min_length : t - min_length + current.shape[1]]
        gain[:, t : t + min_length] = compute_max_of_others(end_scores) - current + switch
        updated = gain[:, t - 1 : t + min_length]
        np.maximum.accumulate(updated, axis=1, out=updated)
    return _backtrack_turns(total, gain, min_length)


def _backtrack_turns(total: Array, gain: Array, min_length: int) -> Array:
    """Read the best path from its end, a turn at a time."""
    t = total.shape[1] - 1
    labels = np.empty(t, dtype=int)
    next_speaker = -1
    while t > 0:
        end_scores = total[:, t] + gain[:, t - min_length]
        k = int(np.where(np.arange(len(total)) == next_speaker, -np.inf, end_scores).argmax())
        start = int(np.searchsorted(gain[k], gain[k, t - min_length]))  # where that gain arose
        labels[start:t] = k
        t, next_speaker = start, k
    return labels
