import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from diarlib.features import beamforming
from diarlib.io.audio import open_audio

DELAYS = np.array([0, 7, -19, 300])


def simulate_channels(source, delays, rng):
    """Return delayed copies of `source`, each at an SNR of 6 dB."""
    delayed = np.array([np.roll(source, delay) for delay in delays])
    return delayed + 0.5 * rng.normal(size=delayed.shape)


def run_beamformer(channels):
    chunks, steering = beamforming.beamform(open_audio(channels, 16000).read_chunks)
    return np.hstack(list(chunks))[0, : channels.shape[1]], steering


def compute_snr(estimate, source):
    explained_fraction = np.corrcoef(estimate, source)[0, 1] ** 2
    return 10 * np.log10(explained_fraction / (1 - explained_fraction))


def test_beamform_recovers_delays_and_gains_6_db_from_four_channels(rng):
    source = rng.normal(size=64000)
    channels = simulate_channels(source, DELAYS, rng)
    beam, steering = run_beamformer(channels)
    assert (steering.delays == DELAYS - DELAYS[steering.reference]).all()
    beam_snr = compute_snr(beam, np.roll(source, DELAYS[steering.reference]))
    assert beam_snr - compute_snr(channels[0], source) == pytest.approx(6.0, abs=0.3)


def test_steering_follows_speaker_change(rng):
    first, second = (simulate_channels(rng.normal(size=48000), d, rng) for d in (DELAYS, -DELAYS))
    delays = run_beamformer(np.hstack([first, second]))[1].delays
    delays = delays - delays[:, :1]
    assert (delays[2:11] == DELAYS).all()
    assert (delays[14:] == -DELAYS).all()


@pytest.mark.parametrize("fault", ["silent", "noisy", "inverted"])
@pytest.mark.parametrize("index", [0, 2])
def test_beamform_tolerates_faulty_channel(rng, fault, index):
    source = rng.normal(size=64000)
    channels = simulate_channels(source, DELAYS, rng)
    faults = {"silent": 0, "noisy": 5 * rng.normal(size=64000), "inverted": -channels[index]}
    channels[index] = faults[fault]
    beam, steering = run_beamformer(channels)
    assert compute_snr(beam, np.roll(source, DELAYS[steering.reference])) > 10


def test_beamform_preserves_identical_channels(rng):
    source = rng.normal(size=30001)
    np.testing.assert_allclose(run_beamformer(np.array([source, source]))[0], source, atol=0.05)


def test_gcc_phat_equals_correlation_of_whitened_signals(rng):
    channels = simulate_channels(rng.normal(size=8000), [0, 12], rng)
    spectra = beamforming.compute_phat_spectra(channels)
    whitened = np.fft.irfft(spectra)
    expected = [whitened[1] @ np.roll(whitened[0], lag) for lag in range(-480, 481)]
    actual = beamforming.compute_gcc_phat(spectra[1], spectra[0])
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_transition_weight_suppresses_spurious_peak():
    candidates, heights = np.tile([5, 200], (20, 1)), np.tile([0.3, 0.1], (20, 1))
    candidates[10], heights[10] = [200, 5], [0.4, 0.3]
    assert set(beamforming.track_delays(candidates, heights)) == {5}
    assert beamforming.track_delays(candidates, heights, transition_weight=0)[10] == 200


def test_real_array_delays_match_published_values_and_scipy(corpus_directory):
    channels = soundfile.read(next((corpus_directory / "kinect-array").glob("*.wav")))[0].T
    steering = run_beamformer(channels)[1]
    strongest = np.argsort(steering.heights[:, :, 0].sum(axis=1))[-5:]
    delays = np.median(steering.delays[strongest] - steering.delays[strongest, :1], axis=0)
    np.testing.assert_allclose(np.abs(delays), [0, 2, 3, 3], atol=1)  # the first is about 2.5
    differences = np.diff(channels)
    lag = signal.correlate(differences[3], differences[0]).argmax() - (differences.shape[1] - 1)
    assert abs(lag - delays[3]) <= 1


def test_beam_is_invariant_to_dc_offset(rng):
    channels = simulate_channels(rng.normal(size=32000), DELAYS, rng)
    expected, _ = run_beamformer(channels)
    actual, _ = run_beamformer(channels + np.array([[0], [0.3], [0], [0]]))
    np.testing.assert_allclose(actual[8000:-8000], expected[8000:-8000], atol=0.02)


def test_phat_spectra_are_invariant_to_dc_offset(rng):
    window = rng.normal(size=(4, 8000))
    expected, actual = (beamforming.compute_phat_spectra(window + offset) for offset in (0, 5))
    np.testing.assert_allclose(actual[:, 1:], expected[:, 1:], rtol=1e-6)


def test_channel_weights_converge_from_uniform_and_sum_to_one(rng):
    source = rng.normal(size=30 * 16000)
    channels = source + rng.normal(size=(4, len(source))) * [[0.1], [0.1], [2], [100]]
    beam, _ = run_beamformer(channels)
    final_weights = beamforming.compute_channel_weights(channels)[:3]  # the last is excluded
    for span, weights in (slice(4000, 8000), np.ones(3)), (slice(-40000, -8000), final_weights):
        actual = np.linalg.lstsq(channels[:, span].T, beam[span])[0]
        assert actual == pytest.approx([*weights / weights.sum(), 0], abs=0.02)


def test_beamform_corrects_inverted_polarity(rng):
    source = rng.normal(size=64000)
    beam, steering = run_beamformer(simulate_channels(source, DELAYS, rng) * [[1], [1], [-1], [1]])
    assert (steering.signs * steering.signs[0]).tolist() == [1, 1, -1, 1]
    assert compute_snr(beam, np.roll(source, DELAYS[steering.reference])) > 11.5


@given(sample_count=st.integers(1, 30000), chunk_length=st.integers(100, 20000))
def test_windows_are_independent_of_chunk_size(sample_count, chunk_length):
    samples = np.random.default_rng(0).normal(size=(2, sample_count))
    chunks = np.split(samples, range(chunk_length, sample_count, chunk_length), axis=1)
    expected = list(beamforming.split_windows([samples]))
    np.testing.assert_array_equal(list(beamforming.split_windows(chunks)), expected)
