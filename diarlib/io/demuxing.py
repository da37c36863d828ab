"""Read a sound track's packets, and measure the track from them without decoding it."""

import contextlib
from collections.abc import Iterator
from itertools import batched, chain, islice, pairwise

import av
from av.container import InputContainer

from diarlib.errors import DiarlibError
from diarlib.io.containers import Part

# Formats that store timestamps, with the longest jump in seconds that is always taken as a gap.
# The clock of an MPEG stream also jumps where two streams were spliced.
MAX_GAP_SECONDS = {
    **dict.fromkeys(["matroska", "mov", "ogg", "flv", "asf", "flac", "nut"], 24 * 3600),
    **dict.fromkeys(["mpegts", "mpeg"], 60),
}
# Each packet of these codecs states its own channel count, which can change within a track.
_VARIABLE_LAYOUT_CODECS = ("mp1", "mp2", "mp3", "aac", "ac3", "eac3", "dts", "dca")
_PACKETS_PER_BATCH = 32  # about 1 s


def get_format_name(container: InputContainer) -> str:
    """Return the first of the demuxer's names, such as "mov" for an M4A file."""
    return container.format.name.partition(",")[0]


def get_track(container: InputContainer, track: int | None) -> av.AudioStream:
    """Return sound track number `track`, or for None the first default track, or the first."""
    if not (streams := container.streams.audio):
        raise DiarlibError("has no sound track")
    if track and track > len(streams):
        raise DiarlibError(f"track must be <= {len(streams)}, the sound track count, got {track}")
    default = max(streams, key=lambda stream: av.stream.Disposition.default in stream.disposition)
    if (stream := streams[track - 1] if track else default).cctx is None:
        raise DiarlibError("FFmpeg has no decoder for the codec of its sound track")
    return stream


def demux_track(
    container: InputContainer, stream: av.AudioStream
) -> tuple[float, Iterator[av.Packet[av.AudioStream]]]:
    """Return the timestamp in seconds that a player shows as 0:00, and the track's packets."""
    for other in container.streams:
        other.discard = av.stream.Discard.default if other is stream else av.stream.Discard.all
    packets = container.demux(stream)
    if get_format_name(container) != "ogg":
        return (container.start_time or 0) / av.time_base, packets
    # FFmpeg starts the first Ogg page of Vorbis or FLAC at 0, even if the track starts later.
    # Count back from the second page instead. A page holds up to 255 packets.
    head = list(islice(packets, 256))
    first_page = [packet for packet in head if packet.pos == head[0].pos]
    for later, earlier in pairwise(reversed(head[: len(first_page) + 1])):
        if later.pts is not None:
            earlier.pts = later.pts - (earlier.duration or 0)
    video_starts = [
        (video.start_time or 0) * video.time_base
        for video in container.streams.video
        if av.stream.Disposition.attached_pic not in video.disposition
    ]
    origin = min([(head[0].pts or 0) * stream.time_base, *video_starts])
    return max(float(origin), 0), chain(head, packets)


def measure_track(
    parts: list[Part], track: int | None, first_container: InputContainer, max_seconds: float
) -> tuple[float, int]:
    """Return a track's duration in seconds, and its largest channel count.

    The duration is only accurate enough to compare with `max_seconds`. The header of
    `first_container`, the open first part, is used if it is exact. Otherwise packets are counted.
    """
    codec, method = (
        get_track(first_container, track).cctx,
        first_container.duration_estimation_method,
    )
    is_exact = method == "stream" or (method == "bitrate" and codec.name.startswith("pcm_"))
    is_uniform = len(parts) == 1 and not codec.name.startswith(_VARIABLE_LAYOUT_CODECS)
    stated_seconds = (first_container.duration or 0) / av.time_base
    if is_exact and is_uniform and 0 < stated_seconds <= max_seconds:
        return stated_seconds, codec.channels
    seconds, channel_count = 0.0, 1
    for batch_seconds, channels in chain.from_iterable(_scan_packets(p, track) for p in parts):
        seconds, channel_count = seconds + batch_seconds, max(channel_count, channels)
        if seconds > max_seconds:
            break
    return seconds, channel_count


def _scan_packets(part: Part, track: int | None) -> Iterator[tuple[float, int]]:
    """Yield the duration in seconds, gaps included, and the channel count of each packet batch."""
    # Decoding reports any error, with its time.
    with contextlib.suppress(av.FFmpegError), part.open() as container:
        stream = get_track(container, track)
        previous_end, packets = demux_track(container, stream)
        tick, max_gap = float(stream.time_base), MAX_GAP_SECONDS.get(get_format_name(container), 0)
        for batch in batched(packets, _PACKETS_PER_BATCH, strict=False):
            last = batch[-1] if batch[-1].size else batch[-2:][0]  # an empty packet ends the track
            end = previous_end if last.pts is None else tick * (last.pts + (last.duration or 0))
            seconds, previous_end = end - previous_end, end
            if not 0 < seconds <= max_gap:
                seconds = tick * sum(packet.duration or 0 for packet in batch)
            with contextlib.suppress(av.FFmpegError):
                batch[0].decode()  # updates stream.cctx.channels
            yield seconds, stream.cctx.channels
