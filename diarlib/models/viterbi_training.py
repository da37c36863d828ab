"""Viterbi training: fit a model to each speaker's frames, decode, and repeat.

This one loop serves Aronowitz (§3.5), his baseline, and every step of Tomasek et al. (§2).
Shapes: T frames, F features, K speakers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from diarlib.errors import DiarlibError
from diarlib.frames import LABEL_RATE
from diarlib.models import gmm, viterbi
from diarlib.types import Array, PositiveFloat, Range


@dataclass(frozen=True)
class Decoder:
    """The settings of the minimum-duration Viterbi decoder."""

    min_turn: Annotated[float, Range(0.01)] = 0.5  # seconds
    mean_turn: Annotated[float, Range(0.02)] = 3.0  # seconds
    frame_weight: PositiveFloat = 0.4  # the acoustic scale: below 1, as frames are correlated

    def __post_init__(self) -> None:
        if self.mean_turn < self.min_turn + 1 / LABEL_RATE:
            raise DiarlibError(
                f"mean_turn must be greater than min_turn ({self.min_turn}), got {self.mean_turn}"
            )

    def __call__(self, log_likelihoods: Array, frame_rate: float = LABEL_RATE) -> Array:
        """Return the speaker of each frame, shape (T,), from log-likelihoods, shape (T, K)."""
        min_length = max(round(self.min_turn * frame_rate), 1)
        mean_length = max(self.mean_turn * frame_rate, min_length + 0.5)
        scaled = self.frame_weight * log_likelihoods
        return viterbi.decode_turns(scaled, min_length=min_length, mean_length=mean_length)


def run_viterbi_training(
    x: Array,
    labels: Array,
    fit_model: Callable[[int, Array], gmm.GMM],
    decode: Callable[[Array], Array],
    *,
    passes: int,
    select_speakers: Callable[[Array], Array] = np.unique,
    tolerance: float = 0,
    stride: int = 1,
) -> list[Array]:
    """Alternate between speaker models and labels, until the labels converge.

    Args:
        x: Frames, shape (T, F).
        labels: The initial speaker of each frame, shape (T,).
        fit_model: Returns speaker k's model, given k and the mask of their frames, shape (T,).
        decode: Returns labels, given log-likelihoods, shape (T, K).
        passes: The maximum number of passes.
        select_speakers: Returns the speakers to keep for the next pass, given the labels.
        tolerance: Stop after a pass that changes no more than this fraction of the labels.
        stride: Score and decode one frame in this many. Models are fitted to every frame.

    Returns:
        The initial labels, and those after each pass that changed them.
    """
    history = [labels]
    for _ in range(passes):
        speakers = select_speakers(labels)
        models = [fit_model(k, labels == k) for k in speakers]
        path = decode(gmm.score_models(models, x[::stride]))
        labels = np.repeat(speakers[path], stride)[: len(x)]
        if changed_fraction := np.mean(labels != history[-1]):
            history.append(labels)
        if changed_fraction <= tolerance:
            break
    return history
