"""Convert between FFmpeg's frames and chunks: float32 arrays of shape (channels, samples)."""

import itertools
from collections.abc import Iterable, Iterator

import av
import numpy as np

from diarlib.errors import DiarlibError
from diarlib.types import Array

CHUNK_SIZE = 65536  # samples
MAX_CHANNELS = 64  # the resampler's limit
MAX_SECONDS = 24 * 3600 + 1  # 1 s for codec padding
_MIN_RATE, _MAX_RATE = 2000, 768000  # Hz
_MIN_FRAME_SIZE = 4096  # samples: a frame of this size is not worth copying
_MAX_AMPLITUDE = 1e12  # larger samples overflow a float32 power spectrum


def check_limits(channel_count: int = 1, rate: float = _MIN_RATE, seconds: float = 0) -> None:
    """Raise DiarlibError if the channel count, the rate in Hz or the duration is past a limit."""
    if channel_count > MAX_CHANNELS:
        raise DiarlibError(f"has {channel_count} channels, and the limit is {MAX_CHANNELS}")
    if not _MIN_RATE <= rate <= _MAX_RATE:
        raise DiarlibError(f"rate must be {_MIN_RATE} to {_MAX_RATE} Hz, got {rate:g}")
    if seconds > MAX_SECONDS:
        raise DiarlibError(
            f"longer than the limit of {MAX_SECONDS // 3600} hours: split it into shorter files"
        )


def create_frame(chunk: Array, rate: int) -> av.AudioFrame:
    """Return a frame that holds `chunk`, shape (channels, samples), at `rate` Hz."""
    interleaved = np.ascontiguousarray(chunk.T, np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, "flt", f"{len(chunk)} channels")
    frame.rate = rate
    return frame


def resample_frames(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Array]:
    """Yield `frames` as chunks at `rate` Hz. Their format may change, as in joined files."""
    for (source_rate, layout, _), run in itertools.groupby(
        frames, lambda frame: (frame.rate, frame.layout.name, frame.format.name)
    ):
        check_limits(av.AudioLayout(layout).nb_channels, source_rate)
        resampler = av.AudioResampler("flt", layout, rate, frame_size=CHUNK_SIZE)
        for frame in itertools.chain(_merge_frames(run), [None]):  # None flushes
            for resampled in resampler.resample(frame):
                if not np.abs(samples := resampled.to_ndarray()).max() < _MAX_AMPLITUDE:
                    raise DiarlibError("holds samples that are NaN or infinite")
                yield samples.reshape(resampled.samples, -1).T


def _merge_frames(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Yield the same samples in large frames, because the resampler has a high cost per call."""
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # the FIFO rejects timestamps that are not contiguous
        if frame.samples >= _MIN_FRAME_SIZE and not fifo.samples:
            yield frame
            continue
        fifo.write(frame)
        if fifo.samples >= CHUNK_SIZE // 2:
            yield from fifo.read_many(fifo.samples)
    yield from fifo.read_many(fifo.samples)
