import numpy as np
import pytest
from scipy import stats

from diarlib.features import transforms


def test_deltas_equal_least_squares_slopes(rng):
    x = rng.normal(size=(20, 3))
    expected = [np.polyfit(range(5), x[t - 2 : t + 3], 1)[0] for t in range(2, 18)]
    np.testing.assert_allclose(transforms.compute_deltas(x)[2:18], expected)


@pytest.mark.parametrize("frame_count", [1, 40, 300, 450])
def test_warping_maps_ranks_to_normal_quantiles(rng, frame_count):
    x = rng.exponential(size=(frame_count, 2))
    window_length = min(300, frame_count)
    for t, actual in enumerate(transforms.warp_features(x)):
        start = np.clip(t - window_length // 2, 0, frame_count - window_length)
        rank = stats.rankdata(x[start : start + window_length], axis=0)[t - start]
        np.testing.assert_allclose(actual, stats.norm.ppf((rank - 0.5) / window_length), atol=1e-6)
