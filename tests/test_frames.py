import copy
import pickle

import numpy as np
import pytest

from diarlib import FrameArray


@pytest.fixture
def frames():
    return FrameArray(np.arange(14).reshape(7, 2), frame_rate=25)


def test_times_are_frame_starts(frames):
    assert frames.times == pytest.approx([0, 0.04, 0.08, 0.12, 0.16, 0.2, 0.24])


def test_frame_count_is_rounded():
    assert FrameArray([], 100).count_frames(0.29) == 29  # 0.29 * 100 is 28.999...


@pytest.mark.parametrize("frame_rate", [25, 50, 1 / 0.24])
def test_upsampling_repeats_rows(frame_rate):
    values = np.arange(100_000)
    resampled = FrameArray(values, frame_rate).resample(100)
    assert resampled.frame_rate == 100
    np.testing.assert_array_equal(resampled, np.repeat(values, round(100 / frame_rate)))


@pytest.mark.parametrize("frame_rate", [25, 50, 1 / 0.24])
def test_downsampling_takes_row_at_each_frame_start(frame_rate):
    values = np.arange(24 * 10_000)
    resampled = FrameArray(values, 100).resample(frame_rate)
    np.testing.assert_array_equal(resampled, values[:: round(100 / frame_rate)])


def test_split_segments_drops_incomplete_segment(frames):
    np.testing.assert_array_equal(frames.split_segments(0.12), np.arange(12).reshape(2, 3, 2))


def test_split_segments_of_short_array_is_empty(frames):
    assert frames.split_segments(1).shape == (0, 25, 2)


@pytest.mark.parametrize(
    "duplicate",
    [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy, lambda x: x.astype(np.float16)],
    ids=["pickle", "deepcopy", "astype"],
)
def test_copy_preserves_values_and_frame_rate(frames, duplicate):
    assert duplicate(frames).frame_rate == 25
    np.testing.assert_array_equal(duplicate(frames), frames)


@pytest.mark.parametrize(
    "operation",
    [lambda x: x[::2], lambda x: x + 1, lambda x: x > 3, lambda x: x.sum(axis=0)],
    ids=["index", "add", "compare", "reduce"],
)
def test_indexing_and_arithmetic_return_plain_arrays(frames, operation):
    assert type(operation(frames)) is np.ndarray
    np.testing.assert_array_equal(operation(frames), operation(np.asarray(frames)))


def test_full_reduction_returns_scalar(frames):
    assert isinstance(frames.sum(), np.integer)
