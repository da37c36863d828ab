"""Embeddings with their time intervals: what the embedding stage passes to clustering.

Shapes: n segments, D dimensions, T speech frames.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from diarlib.errors import DiarlibError
from diarlib.frames import LABEL_RATE
from diarlib.types import Array


@dataclass(frozen=True, repr=False)
class SegmentEmbeddings:
    """One vector for each segment of speech, in time order.

    Attributes:
        vectors: Shape (n, D).
        segments: The start and end of each in seconds, shape (n, 2). They may overlap or leave
            gaps: a speech frame takes the label of the nearest.
        frame_rate: Vectors per second of speech. By default, from the segments' median spacing.
        intermediates: Anything else to show in `result.steps.separation`, by name.
    """

    vectors: Array
    segments: Array
    frame_rate: float = 0
    intermediates: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shapes = np.shape(self.vectors), np.shape(self.segments)
        if len(shapes[0]) != 2 or shapes[1] != (shapes[0][0], 2):
            raise DiarlibError(f"vectors and segments need shapes (n, D) and (n, 2), got {shapes}")
        if not np.all((hops := np.diff(self._boundaries[:, 0])) > 0):
            raise DiarlibError("segments must be in time order, with starts 0.01 s or more apart")
        if not self.frame_rate:
            object.__setattr__(self, "frame_rate", LABEL_RATE / np.median(hops if len(hops) else 1))

    @property
    def _boundaries(self) -> Array:
        """The segments in label frames, shape (n, 2)."""
        return np.rint(np.multiply(self.segments, LABEL_RATE))

    def count_frames(self, duration: float) -> int:
        """Return the number of vectors in `duration` seconds of speech, and at least 1."""
        return max(round(duration * self.frame_rate), 1)

    def mask_after_pauses(self, max_pause: float = 0) -> Array:
        """Mark the first segment, and each that follows a gap of over `max_pause` seconds: (n,)."""
        starts, ends = self._boundaries.T
        return starts - np.append(-np.inf, ends[:-1]) > round(max_pause * LABEL_RATE)

    def find_nearest(self, frame_indices: Array) -> Array:
        """Return the index of the segment nearest to each of some 10 ms frames."""
        starts, ends = self._boundaries.T
        return np.searchsorted((ends[:-1] + starts[1:]) / 2, frame_indices, side="right")

    def expand_to_frames(self, values: Array, speech: Array) -> Array:
        """Give each frame of the `speech` mask its nearest segment's value: (T,), from (n,)."""
        return values[self.find_nearest(np.flatnonzero(speech))]


def embed_frames(x: Array, speech: Array) -> SegmentEmbeddings:
    """Treat each speech frame as a segment, whose embedding is its row of `x`, shape (T, F)."""
    segments = (np.flatnonzero(speech)[:, None] + np.array([0, 1])) / LABEL_RATE
    return SegmentEmbeddings(x, segments, LABEL_RATE)
