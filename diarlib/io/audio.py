"""Recordings from files, streams and arrays, read as resampled chunks."""

import contextlib
import io
import os
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import IO, cast

import av
import numpy as np

from diarlib.annotation import normalize_id
from diarlib.errors import DiarlibError
from diarlib.io.containers import find_parts
from diarlib.io.decoding import Decoder
from diarlib.io.demuxing import measure_track
from diarlib.io.resampling import (
    CHUNK_SIZE,
    MAX_CHANNELS,
    check_limits,
    create_frame,
    resample_frames,
)
from diarlib.io.text import convert_to_path
from diarlib.types import Array, PathLike

_MAX_SUFFIX_LENGTH = 9


class Audio(ABC):
    """A recording that can be read many times, one chunk at a time.

    Attributes:
        name: The name used in messages.
        recording: The recording id in RTTM.
        paths: The user's files that hold the recording.
        duration: Seconds decoded so far by the last read.
        notices: Defects found by the last read.
    """

    name = "the array"
    recording = ""
    paths: Sequence[Path] = ()
    duration = 0.0
    notices: Sequence[str] = ()

    def select_track(self, track: int) -> "Audio":
        """Return a new object that reads sound track `track`, numbered from 1."""
        raise DiarlibError(f"track applies to files and not to a sample array, got track={track}")

    @abstractmethod
    def estimate_duration(self) -> float:
        """Estimate the duration in seconds without decoding. Return 0 if it is unknown."""

    def exceeds_duration(self, seconds: float) -> bool:
        """Return whether the recording is longer than `seconds`, without decoding it."""
        return self.estimate_duration() > seconds

    @abstractmethod
    def get_sample_rate(self) -> int:
        """Return the sample rate in Hz at the start of the recording."""

    @abstractmethod
    def read_chunks(self, rate: int) -> Iterator[Array]:
        """Yield the audio at `rate` Hz, as float32 chunks of shape (channels, samples).

        All chunks have the same channel count.
        """

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Re-raise an input error as a DiarlibError that names the recording."""
        try:
            yield
        except DiarlibError as error:
            raise DiarlibError(f"{self.name}: {error}") from None
        except OSError as error:
            raise DiarlibError(f"{self.name}: {error.strerror or error}") from None
        except av.FFmpegError as error:
            cause = f"not audio that can be decoded, or a playlist ({error.strerror})"
            raise DiarlibError(f"{self.name}: {cause}") from None


class AudioFile(Audio):
    """A sound track of an audio or video file.

    Attributes:
        path: The absolute path that is read.
        track: The track's number, from 1, or None for the default track.
    """

    track: int | None = None

    def __init__(self, path: PathLike) -> None:
        self.path, self.name = Path(path).absolute(), str(path)
        self.recording, self.paths = normalize_id(self.path.stem), [self.path]

    def select_track(self, track: int) -> Audio:
        selected = object.__new__(type(self))
        # The reference to this object keeps a stream's temporary file from being deleted.
        vars(selected).update(vars(self), track=track, _owner=self)
        return selected

    def estimate_duration(self) -> float:
        seconds = 0.0
        with self._translate_errors():
            for part in find_parts(self.path):
                with part.open() as container:
                    seconds += max(container.duration or 0, 0) / av.time_base
        return seconds

    def exceeds_duration(self, seconds: float) -> bool:
        with self._translate_errors(), (parts := find_parts(self.path))[0].open() as container:
            return measure_track(parts, self.track, container, seconds)[0] > seconds

    def get_sample_rate(self) -> int:
        with self._translate_errors():
            return next(Decoder(self.track).decode(self.path)).rate

    def read_chunks(self, rate: int) -> Iterator[Array]:
        decoder = Decoder(self.track)
        with self._translate_errors():
            for chunk in resample_frames(decoder.decode(self.path), rate):
                check_limits(seconds=decoder.position)
                self.duration = round(decoder.position, 6)
                if len(chunk) != decoder.channel_count:  # as in a mono intro: repeat the channels
                    chunk = chunk[np.arange(decoder.channel_count) % len(chunk)]
                yield chunk
        self.duration, self.notices = round(decoder.position, 6), list(decoder.notices.values())


class AudioStream(AudioFile):
    """The content of a pipe or an open file, copied to a temporary file to make it seekable."""

    def __init__(self, stream: IO[bytes], name: str, recording: str, original: str = "") -> None:
        self.name, self.recording = name, recording
        self.paths = [Path(original).resolve()] if Path(original).is_file() else []
        with self._translate_errors():
            if (
                isinstance(stream, io.BufferedWriter)
                or getattr(stream, "closed", False)
                or not isinstance(stream.read(0), bytes)
            ):
                raise DiarlibError("the file must be open for reading in binary mode, 'rb'")
            suffix = Path(name).suffix[:_MAX_SUFFIX_LENGTH]
            with tempfile.NamedTemporaryFile(suffix=suffix, delete=False) as copy:
                self.path = Path(copy.name)
                weakref.finalize(self, self.path.unlink, missing_ok=True)
                shutil.copyfileobj(stream, copy)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the content, because the temporary file is deleted with this object."""
        state = {key: value for key, value in vars(self).items() if key not in ("path", "_owner")}
        return AudioStream, (io.BytesIO(self.path.read_bytes()), self.name, self.recording), state


class _AudioArray(Audio):
    """Samples in memory: shape (samples,), or with the channels along the shorter axis."""

    def __init__(self, audio: object, rate: float | None) -> None:
        samples = _convert_to_samples(audio)
        if isinstance(rate, bool) or not isinstance(rate, Real):
            raise DiarlibError(f"an array requires rate in Hz, such as rate=16000, got {rate!r}")
        channel_count, sample_count = sorted(samples.shape)
        if channel_count > MAX_CHANNELS or 1 < channel_count <= sample_count <= MAX_CHANNELS:
            raise DiarlibError(
                f"audio must have exactly one axis of {MAX_CHANNELS} channels or fewer, "
                f"got shape {samples.shape}"
            )
        with self._translate_errors():
            if not samples.size:
                raise DiarlibError("holds no audio samples")
            check_limits(channel_count, float(rate), sample_count / (float(rate) or 1))
        self.samples: Array = samples.T if len(samples) < samples.shape[1] else samples
        self.rate: int = round(float(rate))

    def estimate_duration(self) -> float:
        return len(self.samples) / self.rate

    def get_sample_rate(self) -> int:
        return self.rate

    def read_chunks(self, rate: int) -> Iterator[Array]:
        with self._translate_errors():
            yield from resample_frames(self._create_frames(), rate)

    def _create_frames(self) -> Iterator[av.AudioFrame]:
        full_scale = _get_full_scale(self.samples)
        midpoint = 1 if self.samples.dtype.kind == "u" else 0
        for start in range(0, len(self.samples), CHUNK_SIZE):
            chunk = self.samples[start : start + CHUNK_SIZE]
            self.duration = round((start + len(chunk)) / self.rate, 6)
            yield create_frame(chunk.T / full_scale - midpoint, self.rate)


def _convert_to_samples(audio: object) -> Array:
    """Return `audio` as a numeric array with two axes."""
    if isinstance(audio, tuple) and len(audio) == 2:
        raise DiarlibError("audio must not be a (samples, rate) tuple: pass samples, rate=16000")
    found = type(audio).__name__
    with contextlib.suppress(ValueError):  # a ragged list
        if not isinstance(audio, bytearray) and (samples := np.asarray(audio)).ndim:
            if samples.dtype.kind in "fiu" and samples.ndim <= 2:
                return np.atleast_2d(samples)
            found = f"shape {samples.shape} and dtype {samples.dtype}"
    raise DiarlibError(
        f"audio must be a path, a binary file or a numeric array with one or two axes, got {found}"
    )


def _get_full_scale(samples: Array) -> float:
    """Return the value that maps to 1. Wider integers that fit in int16 are scaled as int16."""
    if samples.dtype.kind == "f":
        return 1
    fits_int16 = (
        samples.dtype.kind == "i"
        and -(2**15) <= samples.min(initial=0) <= samples.max(initial=0) < 2**15
    )
    return 2.0 ** (8 * min(samples.itemsize, 2 if fits_int16 else 4) - 1)


class _DerivedAudio(Audio):
    """A recording whose channels come from other recordings. It is named after the first."""

    def __init__(self, sources: Sequence[PathLike | Audio]) -> None:
        if not sources:
            raise DiarlibError("a microphone array requires at least one file, got none")
        self.sources = [open_audio(source) for source in sources]
        self.name, self.recording = self.sources[0].name, self.sources[0].recording
        self.paths = [path for source in self.sources for path in source.paths]

    def estimate_duration(self) -> float:
        return max(source.estimate_duration() for source in self.sources)

    def exceeds_duration(self, seconds: float) -> bool:
        return any(source.exceeds_duration(seconds) for source in self.sources)

    def get_sample_rate(self) -> int:
        return max(source.get_sample_rate() for source in self.sources)


class AudioChannel(_DerivedAudio):
    """One channel of a recording. Channel 1 is the first, or left."""

    def __init__(self, audio: Audio, channel: int) -> None:
        super().__init__([audio])
        self.audio, self.channel = audio, check_channel(channel)

    def select_track(self, track: int) -> Audio:
        return AudioChannel(self.audio.select_track(track), self.channel)

    def read_chunks(self, rate: int) -> Iterator[Array]:
        for chunk in self.audio.read_chunks(rate):
            if len(chunk) < self.channel:
                raise DiarlibError(
                    f"{self.name}: channel must be <= {len(chunk)}, the channel count, "
                    f"got {self.channel}"
                )
            self.duration = self.audio.duration
            yield chunk[self.channel - 1, None]
        self.duration, self.notices = self.audio.duration, self.audio.notices


class MicrophoneArray(_DerivedAudio):
    """Files that were recorded together, as one recording with all of their channels.

    They must start at the same time. A file that ends early is padded with silence.
    """

    def select_track(self, track: int) -> Audio:
        return MicrophoneArray([source.select_track(track) for source in self.sources])

    def read_chunks(self, rate: int) -> Iterator[Array]:
        readers = [source.read_chunks(rate) for source in self.sources]
        buffers = [next(reader, np.zeros((1, 0), np.float32)) for reader in readers]
        with self._translate_errors():
            check_limits(sum(map(len, buffers)), rate)
        while any(buffer.size for buffer in buffers):
            size = min(buffer.shape[1] for buffer in buffers if buffer.size)
            yield np.vstack(
                [b[:, :size] if b.size else np.zeros((len(b), size), b.dtype) for b in buffers]
            )
            buffers = [buffer[:, size:] for buffer in buffers]
            buffers = [b if b.size else next(r, b) for b, r in zip(buffers, readers, strict=True)]
            self.duration = max(source.duration for source in self.sources)
        self.notices = [
            f"{source.name}: {notice}" for source in self.sources for notice in source.notices
        ]


type AudioLike = Audio | PathLike | IO[bytes] | Array


def open_audio(audio: AudioLike, rate: float | None = None, track: int | None = None) -> Audio:
    """Return the recording for a path, an open binary file, or samples at `rate` Hz.

    `track` selects a file's sound track, numbered from 1. None selects the default track.
    """
    if track is not None:
        return open_audio(audio, rate).select_track(check_track(track))
    if isinstance(audio, Audio):
        return audio
    if not isinstance(audio, str | os.PathLike) and not hasattr(audio, "read"):
        return _AudioArray(audio, rate)
    if rate is not None:
        raise DiarlibError(f"rate applies to a sample array and not to a file, got rate={rate!r}")
    if not isinstance(audio, str | os.PathLike):
        name = name if isinstance(name := getattr(audio, "name", None), str) else ""
        recording = normalize_id(Path(name).stem)
        return AudioStream(cast("IO[bytes]", audio), name or "the stream", recording, name)
    with contextlib.suppress(OSError):  # reading the file reports the cause
        if (path := convert_to_path(os.fsdecode(audio), "audio")).is_fifo():
            with path.open("rb") as pipe:
                return open_audio(pipe)
    return AudioFile(os.fsdecode(audio))


def check_channel(channel: int) -> int:
    """Return `channel` if it is a valid channel number."""
    return _check_positive_integer("channel", channel)


def check_track(track: int) -> int:
    """Return `track` if it is a valid sound track number."""
    return _check_positive_integer("track", track)


def _check_positive_integer(parameter: str, value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise DiarlibError(f"{parameter} must be an integer >= 1, got {value!r}")
    return value
