"""HTML audio players with the recording embedded as MP3."""

import io
from collections.abc import Iterable, Iterator
from html import escape

import av
import numpy as np

from diarlib.annotation import Turn, convert_to_regions
from diarlib.display.markup import CellOutput, encode_data_url
from diarlib.errors import check_type
from diarlib.io.audio import Audio, open_audio
from diarlib.io.excerpts import encode_chunks, extract_excerpts
from diarlib.types import Array, PathLike, Region

SAMPLE_RATE = 16000  # Hz
MAX_PLAYER_SECONDS = 600  # 2.4 MB in a notebook
TARGET_PEAK = 0.9  # of full scale
# Channels cancel if their mean has under this fraction of the power that the loudest contributes.
CANCELLATION_POWER_RATIO = 0.1
# A constant bit rate makes seeking exact. Level 7 encodes eight times as fast as the default.
MP3_OPTIONS = {"b": "24000", "compression_level": "7"}


def player(
    audio: Audio | PathLike | Array,
    *,
    rate: float | None = None,
    only: Iterable[Region | Turn] | None = None,
    label: str = "",
) -> CellOutput:
    """Play a file, or samples at `rate` Hz: up to its first ten minutes.

    Args:
        audio: As for `diarlib.diarize`.
        rate: The sample rate of an array.
        only: Regions or turns to play, concatenated.
        label: A caption.
    """
    check_type("label", label, str, "a string")
    recording = open_audio(audio, rate)
    samples = _read_initial_samples(recording)
    if samples.size > MAX_PLAYER_SECONDS * SAMPLE_RATE:
        label = f"{label} (from the first {MAX_PLAYER_SECONDS // 60} minutes only)".strip()
    if only is not None:
        regions = convert_to_regions(only, recording.recording)
        samples = next(extract_excerpts([samples], regions, SAMPLE_RATE))
    caption = f"<div>{escape(label)}</div>" if label else ""
    return CellOutput(
        text=f"[Player: {label or 'the recording'}]",
        html=caption + _render_audio_element([samples], np.abs(samples).max(initial=0), label),
    )


def render_full_player(audio: Audio) -> str:
    """Return a player of the whole recording, which is decoded twice to keep memory bounded."""
    peak = max(np.abs(chunk).max() for chunk in _downmix_to_mono(audio))
    return _render_audio_element(_downmix_to_mono(audio), peak)


def _render_audio_element(chunks: Iterable[Array], peak: float, label: str = "") -> str:
    """Embed chunks of shape (1, samples) as MP3, scaled so that `peak` becomes `TARGET_PEAK`."""
    with av.open(buffer := io.BytesIO(), "w", format="mp3") as container:
        stream = container.add_stream("mp3", SAMPLE_RATE, dict(MP3_OPTIONS), layout="mono")
        encode_chunks((TARGET_PEAK / (peak or 1) * chunk for chunk in chunks), container, stream)
    return (
        f'<audio controls aria-label="{escape(label or "The recording")}" '
        f'style="width:100%;height:2.5em" src="{encode_data_url("audio/mpeg", buffer.getvalue())}">'
        "</audio>"
    )


def _downmix_to_mono(audio: Audio) -> Iterator[Array]:
    """Yield the mean of each chunk's channels, or its loudest channel if they would cancel."""
    for chunk in audio.read_chunks(SAMPLE_RATE):
        mean, loudest = chunk.mean(axis=0), chunk[chunk.var(axis=1).argmax()]
        min_power = CANCELLATION_POWER_RATIO * loudest.var() / len(chunk) ** 2
        yield np.atleast_2d(loudest if mean.var() < min_power else mean)


def _read_initial_samples(audio: Audio) -> Array:
    """Return shape (1, samples), up to the end of the chunk that exceeds `MAX_PLAYER_SECONDS`."""
    chunks = []
    for chunk in _downmix_to_mono(audio):
        chunks.append(chunk)
        if sum(map(np.size, chunks)) > MAX_PLAYER_SECONDS * SAMPLE_RATE:
            break
    return np.hstack(chunks)
