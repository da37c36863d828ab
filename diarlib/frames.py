"""An array that carries its frame rate."""

import math
from typing import Any, Self

import numpy as np

from diarlib.types import Array

LABEL_RATE = 100  # Hz. Speech masks and frame labels have one value every 10 ms


class FrameArray(np.ndarray):
    """A NumPy array with a row for each frame. Row t starts at t / `frame_rate` seconds.

    Indexing and arithmetic return plain arrays, whose rows need not be frames.

    Example:
        >>> levels = diarlib.FrameArray([-60, -20, -25, -50], frame_rate=2)
        >>> levels.times.tolist()
        [0.0, 0.5, 1.0, 1.5]
        >>> levels.split_segments(1.0).mean(axis=1).tolist()
        [-40.0, -37.5]
    """

    frame_rate: float

    def __new__(cls, values: Any, frame_rate: float) -> Self:
        array = np.asarray(values).view(cls)
        array.frame_rate = frame_rate
        return array

    def __array_finalize__(self, source: Any) -> None:
        has_same_frames = isinstance(source, FrameArray) and source.shape[:1] == self.shape[:1]
        self.frame_rate = source.frame_rate if has_same_frames else math.nan

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return FrameArray, (np.asarray(self), self.frame_rate)

    @property
    def times(self) -> Array:
        """The start of each frame, in seconds."""
        return np.arange(len(self)) / self.frame_rate

    def count_frames(self, duration: float) -> int:
        """Return the number of frames in `duration` seconds."""
        return round(duration * self.frame_rate)

    def resample(self, frame_rate: float) -> "FrameArray":
        """Return the array at another rate. Each new frame takes the row in which it starts."""
        if frame_rate == self.frame_rate:
            return self
        step = self.frame_rate / frame_rate
        return FrameArray(self[(np.arange(round(len(self) / step)) * step).astype(int)], frame_rate)

    def split_segments(self, duration: float) -> Array:
        """Split into whole segments of `duration` seconds: shape (segments, frames, ...)."""
        length = self.count_frames(duration)
        return self[: len(self) // length * length].reshape(-1, length, *self.shape[1:])
