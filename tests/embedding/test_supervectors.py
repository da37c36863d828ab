import numpy as np
import pytest

from diarlib.embedding import supervectors
from diarlib.models import gmm


def test_supervector_equals_map_of_its_superframe(rng):
    x = rng.normal(size=(347, 3)) * [1, 2, 3]
    ubm, _ = gmm.train_gmm(x, 4, iterations=3)
    posteriors, _ = gmm.compute_posteriors(ubm, x)
    s = supervectors.extract_supervectors(ubm, x, posteriors, relevance=2)
    assert s.shape == (25, 12)
    for i, g in np.ndindex(25, 4):
        span = slice(10 * i, 10 * i + 100)
        shift = posteriors[span, g] @ (x[span] - ubm.means[g]) / (posteriors[span, g].sum() + 2)
        expected = shift * np.sqrt(ubm.weights[g] / ubm.variances[g])
        np.testing.assert_allclose(s[i, 3 * g : 3 * g + 3], expected)


def test_frame_maps_to_superframe_with_nearest_center():
    centers = 49.5 + 10 * np.arange(25)
    expected = np.abs(np.arange(347)[:, None] - centers).argmin(axis=1)
    np.testing.assert_array_equal(supervectors.find_nearest_superframes(347), expected)


def test_superframe_segments_are_in_recording_time():
    speech = np.repeat([False, True, False, True], [100, 60, 40, 60])
    expected = np.array([[1, 1.55], [1.55, 2.05], [2.05, 2.6]])
    assert supervectors.compute_superframe_segments(speech) == pytest.approx(expected)
