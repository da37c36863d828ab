"""Extract regions of a recording, and write them to an audio file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal

import av
import numpy as np

from diarlib.errors import DiarlibError
from diarlib.io.files import write_atomically
from diarlib.io.resampling import create_frame
from diarlib.types import Array, PathLike, Region

_CODECS: dict[str, Literal["pcm_s16le", "flac"]] = {".wav": "pcm_s16le", ".flac": "flac"}
_MAX_FLAC_CHANNELS = 8


def extract_excerpts(
    chunks: Iterable[Array], regions: Iterable[Region], rate: int
) -> Iterator[Array]:
    """Yield the samples of each chunk, shape (channels, samples), that lie in any region."""
    spans, offset = np.round(np.reshape(list(regions), (-1, 2)) * rate).astype(int), 0
    for chunk in chunks:
        mask = np.zeros(chunk.shape[1], dtype=bool)
        chunk_spans = np.clip(spans - offset, 0, len(mask))
        for start, end in chunk_spans[chunk_spans[:, 0] < chunk_spans[:, 1]]:
            mask[start:end] = True
        offset += len(mask)
        yield chunk[:, mask]


def write_audio_file(chunks: Iterator[Array], rate: int, path: PathLike) -> None:
    """Write chunks of shape (channels, samples) atomically, as 16-bit WAV or FLAC."""
    if (suffix := Path(path).suffix.lower()) not in _CODECS:
        raise DiarlibError(f"{path}: the name must end in {' or '.join(_CODECS)}, got {suffix!r}")
    first = next(chunks)
    if suffix == ".flac" and len(first) > _MAX_FLAC_CHANNELS:
        raise DiarlibError(f"{path}: FLAC holds {_MAX_FLAC_CHANNELS} channels, got {len(first)}")
    options = {"rf64": "auto"} if suffix == ".wav" else {}  # for more than 4 GB
    with (
        write_atomically(path) as temporary_path,
        av.open(f"file:{temporary_path}", "w", suffix[1:], options) as container,
    ):
        layout = f"{len(first)} channels"
        stream = container.add_stream(_CODECS[suffix], rate, layout=layout, format="s16")
        container.start_encoding()
        encode_chunks(chain([first], chunks), container, stream)


def encode_chunks(
    chunks: Iterable[Array], container: av.container.OutputContainer, stream: av.AudioStream
) -> None:
    """Encode chunks of shape (channels, samples) to an output stream, and flush its encoder."""
    frames = (create_frame(chunk, stream.cctx.rate) for chunk in chunks if chunk.size)
    for frame in chain(frames, [None]):
        container.mux(stream.encode(frame))
