"""Resampling does not depend on how its input is divided."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from diarlib.io.resampling import create_frame, resample_frames


def resample_chunks(chunks, source_rate, rate):
    frames = (create_frame(chunk, source_rate) for chunk in chunks)
    return np.hstack(list(resample_frames(frames, rate)))


@given(
    boundaries=st.sets(st.integers(1, 99_999), max_size=30),
    channel_count=st.integers(1, 3),
    source_rate=st.sampled_from([8000, 11025, 16000, 44100, 48000]),
    rate=st.sampled_from([8000, 16000]),
)
def test_resampled_samples_are_independent_of_chunk_size(
    boundaries, channel_count, source_rate, rate
):
    samples = np.random.default_rng(0).uniform(-1, 1, (channel_count, 100_000))
    chunks = np.hsplit(samples, sorted(boundaries))
    np.testing.assert_allclose(
        resample_chunks(chunks, source_rate, rate),
        resample_chunks([samples], source_rate, rate),
        atol=1e-6,
    )
