import numpy as np
import pytest
from scipy import fft, stats

from diarlib import FrameArray
from diarlib.features import lfcc
from diarlib.features.transforms import compute_deltas


def test_lfccs_equal_log_energy_and_dct(rng):
    energies = rng.uniform(1, 9, (500, 32)) * rng.uniform(0.1, 1, (500, 1))
    x, totals = lfcc.compute_lfccs(FrameArray(energies, 100)), energies.sum(axis=1)
    assert x[:, 0] == pytest.approx(np.log(totals / np.percentile(totals, 99)), abs=1e-4)
    assert x[:, 1:] == pytest.approx(fft.dct(np.log(energies), norm="ortho")[:, 1:21], abs=1e-3)


def test_cmvn_standardizes_each_segment(rng):
    x, labels = rng.normal(5, 3, (100, 21)), np.repeat([0, -1, 0], [20, 30, 50])
    with_deltas = np.hstack([x[:, :17], compute_deltas(x[:, :17])])
    expected = np.vstack([stats.zscore(segment) for segment in np.split(with_deltas, [20, 50])])
    assert lfcc.compute_normalized_features(x, labels) == pytest.approx(expected, abs=1e-4)
