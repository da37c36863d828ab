import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from diarlib import FrameArray
from diarlib.features import cepstra
from diarlib.features.stft import Stft


def compute_mfccs(*chunks):
    filters = cepstra.build_filter_bank(Stft())
    energies = cepstra.compute_band_energies(map(np.atleast_2d, chunks), Stft(), filters)
    return cepstra.compute_cepstra(energies)


def test_1000_hz_is_1000_mel():
    assert cepstra.convert_to_mel(np.array(1000.0)) == pytest.approx(1000, abs=0.1)


def test_mel_filters_are_triangles_between_adjacent_centers():
    mels = 1127 * np.log1p(np.arange(129) * 8000 / 256 / 700)
    edges = np.linspace(*(1127 * np.log1p(np.array([100, 3800]) / 700)), 26)
    expected = [np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(24)]
    np.testing.assert_allclose(cepstra.build_filter_bank(Stft()).T, expected, atol=1e-5)


def test_linear_filters_are_evenly_spaced():
    filters = cepstra.build_filter_bank(
        Stft(), mel=False, band_count=7, min_frequency=0, max_frequency=4000
    )
    assert (filters.argmax(axis=0) * 8000 / 256).tolist() == list(range(500, 4000, 500))


def test_cepstra_equal_dct_of_log_energies(rng):
    energies = FrameArray(rng.uniform(0.5, 2, size=(7, 24)), 100)
    expected = fft.dct(np.log(energies / energies.mean()), norm="ortho")[:, :13]
    expected[:, 0] *= np.sqrt(2)
    np.testing.assert_allclose(cepstra.compute_cepstra(energies), expected, atol=1e-4)


def test_cepstra_are_invariant_to_gain_offset_and_polarity(call_samples):
    x = call_samples[:16000].astype(float)
    for transformed in 0.01 * x, x + 0.3, np.stack([x, -x]), np.stack([0 * x, x]):
        np.testing.assert_allclose(compute_mfccs(transformed), compute_mfccs(x), atol=1e-3)


@given(chunk_length=st.integers(20, 4000))
def test_cepstra_are_independent_of_chunk_size(call_samples, chunk_length):
    samples = call_samples[4000:8000]
    chunks = np.split(samples, range(chunk_length, len(samples), chunk_length))
    np.testing.assert_allclose(compute_mfccs(*chunks), compute_mfccs(samples), atol=1e-3)


def test_levels_are_decibels_relative_to_loudest_frame():
    levels = cepstra.compute_levels(FrameArray([[30, 70], [1, 0], [0, 0]], 100))
    np.testing.assert_allclose(levels, [0, -20, -120], atol=1e-6)
