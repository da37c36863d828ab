"""Delay-and-sum beamforming, with BeamformIt's steps and settings (Tomasek et al., §2.1).

The audio is read three times, and never held whole: to select a reference channel, to estimate
each time difference of arrival (TDOA), and to sum. Delays are in samples at 16 kHz.
Shapes: M channels, n windows.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from diarlib.features.stft import split_frames
from diarlib.models.viterbi import find_best_path
from diarlib.types import Array, AudioSource

SAMPLE_RATE = 16000
WINDOW_LENGTH = 8000  # 500 ms
HOP_LENGTH = 4000  # 250 ms
MAX_DELAY_SAMPLES = 480  # 30 ms, or ten metres
FFT_SIZE = 8640  # holds a window and its maximum delay
CANDIDATE_COUNT = 4
WEIGHT_ADAPTATION_RATE = 0.05


@dataclass(frozen=True, repr=False)
class Steering:
    """The direction of the beam, every 250 ms."""

    reference: int  # the channel to which the delays are relative
    signs: Array  # −1 for a channel of inverted polarity, (M,)
    candidates: Array  # the delays at the highest peaks, best first, (n, M, CANDIDATE_COUNT)
    heights: Array  # the heights of those peaks, likewise
    delays: Array  # the selected candidates, (n, M)


def split_windows(chunks: Iterable[Array]) -> Iterator[Array]:
    """Yield a window centred on each hop, with MAX_DELAY_SAMPLES more samples on each side."""
    first = next(remaining := iter(chunks))
    before = np.zeros((len(first), HOP_LENGTH // 2), np.float32)
    after = np.zeros((len(first), 3 * HOP_LENGTH // 2 - 1), np.float32)
    padded = itertools.chain([before, first], remaining, [after])
    for windows in split_frames(padded, WINDOW_LENGTH + 2 * MAX_DELAY_SAMPLES, HOP_LENGTH):
        yield from windows.swapaxes(0, 1)


def compute_phat_spectra(window: Array) -> Array:
    """Return each channel's spectrum with every magnitude set to 1: the phase transform (PHAT)."""
    spectra = np.fft.rfft(window - window.mean(axis=-1, keepdims=True), FFT_SIZE)
    return spectra * (1 / (np.abs(spectra) + 1e-20))


def compute_gcc_phat(spectra: Array, reference: Array) -> Array:
    """Cross-correlate PHAT spectra at lags of ±MAX_DELAY_SAMPLES. A late channel peaks above 0."""
    correlations = np.fft.irfft(spectra * reference.conj(), FFT_SIZE)
    halves = correlations[..., -MAX_DELAY_SAMPLES:], correlations[..., : MAX_DELAY_SAMPLES + 1]
    return np.concatenate(halves, axis=-1)


def _select_reference_channel(windows: Iterable[Array]) -> tuple[int, Array]:
    """Return the channel most correlated with the others, and each one's sign relative to it."""
    peaks = troughs = np.zeros((1, 1), np.float32)  # their magnitudes, for each pair of channels
    for window in windows:
        spectra = compute_phat_spectra(window)
        correlations = np.array([compute_gcc_phat(spectra, spectrum) for spectrum in spectra])
        peaks, troughs = peaks + correlations.max(axis=2), troughs - correlations.min(axis=2)
    reference = int(np.maximum(peaks, troughs).sum(axis=1).argmax())
    return reference, np.where((troughs > peaks)[reference], -1, 1).astype(np.float32)


def _find_highest_peaks(correlations: Array) -> tuple[Array, Array]:
    """Return the delays and heights of each channel's highest peaks, both (M, CANDIDATE_COUNT)."""
    inner = correlations[:, 1:-1]
    peaks = np.where((inner > correlations[:, :-2]) & (inner >= correlations[:, 2:]), inner, 0)
    indices = np.argsort(-peaks, axis=1)[:, :CANDIDATE_COUNT]
    return indices + 1 - MAX_DELAY_SAMPLES, np.take_along_axis(peaks, indices, axis=1)


def track_delays(candidates: Array, heights: Array, *, transition_weight: float = 25) -> Array:
    """Return one channel's delay in each window, shape (n,), from its peaks, (n, CANDIDATE_COUNT).

    The weakest tenth of the windows hold little but noise, and keep the previous delay.
    Viterbi decoding selects among the others' candidates, and penalises each jump by its size.
    """
    is_reliable = (heights[:, 0] >= np.percentile(heights[:, 0], 10)) & (heights[:, 0] > 0)
    if not is_reliable.any():
        return np.zeros(len(candidates), dtype=int)
    delays = candidates[is_reliable]
    jumps = np.abs(delays[:-1, :, None] - delays[1:, None, :]) / (2 * MAX_DELAY_SAMPLES)
    path = find_best_path(np.log(heights[is_reliable] + 1e-9), transition_weight * np.log1p(-jumps))
    last_reliable = np.maximum(np.cumsum(is_reliable) - 1, 0)
    return delays[np.arange(len(path)), path][last_reliable]


def estimate_steering(audio: AudioSource) -> Steering:
    """Estimate the delays of a recording."""
    hamming = np.hamming(WINDOW_LENGTH).astype(np.float32)

    def read_windows() -> Iterator[Array]:
        for window in split_windows(audio(SAMPLE_RATE)):
            yield hamming * window[:, MAX_DELAY_SAMPLES:-MAX_DELAY_SAMPLES]

    # All of the first four seconds, and then one window in every ten seconds.
    subset = (window for i, window in enumerate(read_windows()) if i < 16 or i % 40 == 0)
    reference, signs = _select_reference_channel(subset)
    peaks = [
        _find_highest_peaks(signs[:, None] * compute_gcc_phat(spectra, spectra[reference]))
        for spectra in map(compute_phat_spectra, read_windows())
    ]
    candidates, heights = map(np.array, zip(*peaks, strict=True))
    delays = [track_delays(candidates[:, m], heights[:, m]) for m in range(len(signs))]
    return Steering(reference, signs, candidates, heights, np.column_stack(delays))


def compute_channel_weights(aligned: Array) -> Array:
    """Return each channel's correlation with the others, normalised to a sum of 1: shape (M,)."""
    products = aligned @ aligned.T
    norms = np.sqrt(products.diagonal()) + 1e-12
    correlations = np.maximum(products / np.outer(norms, norms), 0)
    with_others = correlations.sum(axis=1) - correlations.diagonal() + 1e-6
    return with_others / with_others.sum()


def delay_and_sum(audio: AudioSource, steering: Steering) -> Iterator[Array]:
    """Yield the beam in chunks of shape (1, HOP_LENGTH). The last may pass the recording's end."""
    M = len(steering.signs)
    smoothed_weights = np.full(M, 1 / M, dtype=np.float32)
    triangle, previous = np.bartlett(WINDOW_LENGTH + 1)[:-1].astype(np.float32), None
    for window, delays in zip(split_windows(audio(SAMPLE_RATE)), steering.delays, strict=True):
        starts = MAX_DELAY_SAMPLES + delays
        aligned = np.array([window[m, start:][:WINDOW_LENGTH] for m, start in enumerate(starts)])
        aligned = steering.signs[:, None] * (aligned - aligned.mean(axis=1, keepdims=True))
        window_weights = compute_channel_weights(aligned)
        smoothed_weights += WEIGHT_ADAPTATION_RATE * (window_weights - smoothed_weights)
        weights = np.where(window_weights > 1 / (4 * M), smoothed_weights, 0)  # drops poor channels
        beam = triangle * (weights / weights.sum() @ aligned)
        if previous is not None:
            yield (previous[HOP_LENGTH:] + beam[:HOP_LENGTH])[None]  # overlap-add
        previous = beam


def beamform(audio: AudioSource) -> tuple[Iterable[Array], Steering | None]:
    """Return chunks of shape (1, samples) at 16 kHz, and the steering. Mono passes unchanged."""
    first = next(iter(audio(SAMPLE_RATE)), None)
    if first is None or len(first) == 1:
        return audio(SAMPLE_RATE), None
    steering = estimate_steering(audio)
    return delay_and_sum(audio, steering), steering
