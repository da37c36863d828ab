"""Decode all of a file's sound track, with the times that a player shows."""

import functools
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from diarlib.errors import DiarlibError
from diarlib.io.containers import Part, find_parts
from diarlib.io.demuxing import (
    MAX_GAP_SECONDS,
    demux_track,
    get_format_name,
    get_track,
    measure_track,
)
from diarlib.io.resampling import MAX_SECONDS, check_limits

_TIMESTAMP_TOLERANCE = 0.1  # seconds: a smaller jump is jitter
_DURATION_TOLERANCE = 0.5  # seconds of missing sound that are not reported
_MIN_READ_FRACTION = 0.75  # of a container's bytes; the rest may be tags and an index
_MIN_UNREAD_SIZE = 2**16  # bytes: an Ogg packet's position is the start of its page
# Intact files in these formats can state too long a duration, as after a stream copy or a pipe.
_UNRELIABLE_DURATION_FORMATS = {"flac", "matroska", "flv", "asf", "ogg"}
_INVALID_DATA_NOTICE = "skipped data that is not audio, first at {position}"


class Decoder:
    """One pass over a sound track.

    Attributes:
        track: The track's number, from 1, or None for the default track.
        channel_count: The track's largest channel count, known before the first frame.
        position: Seconds decoded so far, including the silence inserted in gaps.
        notices: The message for the first occurrence of each kind of defect.
    """

    def __init__(self, track: int | None) -> None:
        self.track, self.channel_count, self.position = track, 0, 0.0
        self.notices: dict[str, str] = {}

    def decode(self, path: Path) -> Iterator[av.AudioFrame]:
        """Yield the frames of each part in turn, in their own sample format and rate."""
        try:
            for part in (parts := find_parts(path)):
                with part.open() as container:
                    if part is parts[0]:
                        seconds, self.channel_count = measure_track(
                            parts, self.track, container, MAX_SECONDS
                        )
                        check_limits(seconds=seconds)
                    yield from self._decode_part(part, container)
        except (av.FFmpegError, OSError) as error:
            if not self.position:
                raise
            raise DiarlibError(
                f"decoding stopped at {self.position:.1f} s ({error.strerror})"
            ) from None
        if not self.position:
            raise DiarlibError("holds no audio samples")

    def _decode_part(self, part: Part, container: InputContainer) -> Iterator[av.AudioFrame]:
        stream, streams = get_track(container, self.track), container.streams.audio
        if self.track is None and len(streams) > 1:
            self._add_notice(
                f"has {len(streams)} sound tracks; "
                f"track {streams.index(stream) + 1} was used (see --track)"
            )
        origin, packets = demux_track(container, stream)
        frames, start = self._decode_packets(container, packets), self.position
        if max_gap := MAX_GAP_SECONDS.get(get_format_name(container)):
            frames = self._fill_gaps(frames, part, origin, max_gap)
        for frame in frames:
            self.position += frame.samples / frame.rate
            yield frame
        self._check_duration(part, container, stream, origin + self.position - start)

    def _add_notice(self, template: str) -> None:
        self.notices.setdefault(template, template.format(position=f"{self.position:.1f} s"))

    def _decode_packets(
        self, container: InputContainer, packets: Iterator[av.Packet[av.AudioStream]]
    ) -> Iterator[av.AudioFrame]:
        """Decode each valid packet. The tag between two joined MP3s is an invalid one."""
        offset, size = 0, container.size or 0
        # The last packet of a FLAC stream includes all the unrecognized data after it.
        max_packet_size = _MIN_UNREAD_SIZE if get_format_name(container) == "flac" else size
        for packet in packets:
            offset = (packet.pos or offset) + min(packet.size, max_packet_size)
            try:
                yield from packet.decode()
            except av.FFmpegError:
                self._add_notice(_INVALID_DATA_NOTICE)
        min_offset = min(_MIN_READ_FRACTION * size, size - _MIN_UNREAD_SIZE)
        if 0 < offset < min_offset and len(container.streams) == 1:
            self._add_notice(
                f"decoding stopped at {{position}}, at {offset / size:.0%} of the file"
            )

    def _fill_gaps(
        self, frames: Iterator[av.AudioFrame], part: Part, origin: float, max_gap: float
    ) -> Iterator[av.AudioFrame]:
        """Insert silence before each frame whose timestamp is later than expected.

        FFmpeg's `aresample=async=1` is no substitute: it holds a whole gap in memory, and drops
        the sound after a backward jump, as in joined files.
        """
        get_end_times = functools.cache(lambda: _read_packet_end_times(part))
        expected = origin
        for frame in frames:
            time = frame.time
            if time is not None and abs(jump := time - expected) > _TIMESTAMP_TOLERANCE:
                # A jump above max_gap is a clock reset, unless another track plays through it.
                middle = expected + jump / 2
                if jump > 0 and (
                    jump <= max_gap or any(abs(t - middle) < jump / 4 for t in get_end_times())
                ):
                    if jump > _DURATION_TOLERANCE and expected > origin:
                        self._add_notice("has gaps in its sound, first at {position}")
                    yield from _generate_silence(round(jump * frame.rate), frame)
                expected = time
            expected += frame.samples / frame.rate
            yield frame

    def _check_duration(
        self, part: Part, container: InputContainer, stream: av.AudioStream, end_time: float
    ) -> None:
        """Report a part whose sound ends at `end_time`, before its header says that it does."""
        format_name, stated = get_format_name(container), _get_stated_end_time(container, stream)
        # A longer track may account for the stated duration.
        if end_time < (min_end_time := stated - _DURATION_TOLERANCE) and all(
            time < min_end_time for time in _read_packet_end_times(part)
        ):
            message = (
                f"only {self.position:.1f} s could be decoded, "
                f"of the {self.position + stated - end_time:.1f} s that its header states"
            )
            is_damaged = part.is_truncated or _INVALID_DATA_NOTICE in self.notices
            if is_damaged or format_name not in _UNRELIABLE_DURATION_FORMATS:
                raise DiarlibError(f"damaged or truncated: {message}")
            if format_name != "flac":  # every FLAC that is trimmed by stream copy is like this
                self._add_notice(message)
        elif part.is_truncated:
            self._add_notice("the file is truncated: its sound stops at {position}")


def _get_stated_end_time(container: InputContainer, stream: av.AudioStream) -> float:
    """Return the track's end time in seconds by the header, or 0 if FFmpeg only estimates it."""
    if container.duration_estimation_method != "stream" or get_format_name(container) == "avi":
        return 0
    if not stream.duration:
        return (container.duration or 0) / av.time_base
    start = (stream.start_time or 0) if get_format_name(container) == "mov" else 0
    return float((start + stream.duration) * stream.time_base)


def _read_packet_end_times(part: Part) -> list[float]:
    """Return the time in seconds at which each packet of any track ends."""
    with part.open() as container:
        return [
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux()
            if packet.pts is not None
        ]


def _generate_silence(sample_count: int, template: av.AudioFrame) -> Iterator[av.AudioFrame]:
    """Yield `sample_count` samples of silence in the format of `template`, in frames of 1 s."""
    zero = b"\x80" if "u8" in template.format.name else b"\0"
    for start in range(0, sample_count, template.rate):
        size = min(template.rate, sample_count - start)
        frame = av.AudioFrame(template.format, template.layout, size)
        for plane in frame.planes:
            plane.update(zero * plane.buffer_size)
        frame.rate = template.rate
        yield frame
