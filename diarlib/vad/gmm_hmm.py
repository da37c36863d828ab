"""Speech activity detection (SAD) by an HMM of two states (Tomasek et al., §2.2)."""

import numpy as np

from diarlib.models import gmm, viterbi
from diarlib.models.viterbi_training import run_viterbi_training
from diarlib.types import Array

MIN_STATE_LENGTH = 30  # frames of speech, or of silence
RELEVANCE = 16


def decode_states(log_likelihoods: Array) -> Array:
    """Viterbi decoding, in which a state that has lasted MIN_STATE_LENGTH loops with p = 0.5."""
    return viterbi.decode_turns(
        log_likelihoods, min_length=MIN_STATE_LENGTH, mean_length=MIN_STATE_LENGTH + 1
    )


def detect_speech(
    x: Array, priors: tuple[gmm.GMM, gmm.GMM], energy_mask: Array, passes: int
) -> list[Array]:
    """Decode with trained GMMs, adapt them to the result, and decode again.

    Args:
        x: Every frame of the recording, shape (frames, 39).
        priors: The GMMs of silence, state 0, and of speech, state 1.
        energy_mask: The frames that are louder than the noise. Only they can be speech, in case
            the noise is unlike any in the GMMs' training data.
        passes: The maximum number of adaptations.

    Returns:
        Each frame's state: at first, and after each pass that changed any.
    """
    posteriors, scores = zip(*(gmm.compute_posteriors(prior, x) for prior in priors), strict=True)

    def fit_model(state: int, mask: Array) -> gmm.GMM:
        stats = gmm.compute_baum_welch_stats(x, posteriors[state], mask)
        return gmm.adapt_means_and_weights(priors[state], *stats, RELEVANCE)

    def decode_masked(log_likelihoods: Array) -> Array:
        return np.where(energy_mask, decode_states(log_likelihoods), 0)

    states = decode_masked(np.column_stack(scores))
    return run_viterbi_training(x, states, fit_model, decode_masked, passes=passes)
