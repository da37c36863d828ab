import numpy as np
import pytest

from diarlib import DiarlibError, SegmentEmbeddings
from diarlib.embedding.segments import embed_frames


def create_embeddings(segments):
    return SegmentEmbeddings(np.zeros((len(segments), 3)), np.array(segments))


def test_frame_maps_to_segment_with_nearest_center():
    indices, frames = np.array([0, 1, 4, 9]), np.arange(240)
    embeddings = create_embeddings([(0.24 * i, 0.24 * (i + 1)) for i in indices])
    distances = np.abs(frames[:, None] + 0.5 - 24 * (indices + 0.5))
    np.testing.assert_array_equal(embeddings.find_nearest(frames), distances.argmin(axis=1))


def test_overlapping_segments_expand_to_speech_frames():
    embeddings = create_embeddings([(0, 0.04), (0.02, 0.06)])
    speech = np.array([1, 0, 1, 1, 1, 0, 1], bool)
    assert embeddings.expand_to_frames(np.array([7, 8]), speech).tolist() == [7, 7, 8, 8, 8]


def test_region_starts_only_after_pause_above_limit():
    embeddings = embed_frames(np.zeros((3, 1)), np.array([1, 0, 0, 1, 0, 0, 0, 1], bool))
    assert np.flatnonzero(embeddings.mask_after_pauses(0.02)).tolist() == [0, 2]


def test_default_frame_rate_ignores_pauses():
    assert create_embeddings([(t, t + 1.5) for t in (0, 0.5, 1, 30, 30.5)]).frame_rate == 2


@pytest.mark.parametrize(("duration", "expected"), [(3, 6), (0, 1)])
def test_frame_count_follows_rate_and_is_positive(duration, expected):
    assert create_embeddings([(0, 0.5), (0.5, 1)]).count_frames(duration) == expected


@pytest.mark.parametrize(
    ("vectors_shape", "segments_shape"), [((4,), (4, 2)), ((4, 3), (3, 2)), ((4, 3), (4,))]
)
def test_inconsistent_shapes_are_rejected(vectors_shape, segments_shape):
    with pytest.raises(DiarlibError, match=r"shapes \(n, D\) and \(n, 2\), got"):
        SegmentEmbeddings(np.zeros(vectors_shape), np.zeros(segments_shape))


@pytest.mark.parametrize("second_start", [0, 1, np.nan])
def test_unordered_segments_are_rejected(second_start):
    with pytest.raises(DiarlibError, match="time order"):
        create_embeddings([(1, 2), (second_start, 3)])
