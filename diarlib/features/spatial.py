"""Spatial features: inter-channel level and phase differences. Shapes: M channels, n segments."""

import numpy as np

from diarlib.types import Array

FIRST_BIN, BAND_COUNT, BINS_PER_BAND = 4, 8, 4  # 125 Hz to 1.1 kHz, at 31.25 Hz a bin
# Fractions of the total power, chosen by trial on the embedded meeting and development data.
DROPOUT_POWER = 1e-4
DOMINANT_POWER = 0.8


def compute_spatial_features(spectra: Array) -> Array:
    """Return how each segment's sound is distributed over the channels, shape (n, 24 M).

    In each band, each channel has a fraction of the power, and a cross-spectrum with its
    neighbour, whose phase gives their time difference of arrival. One channel gives shape (n, 0).

    Args:
        spectra: Shape (M, n, frames, bins).
    """
    M, n, frame_count, _ = spectra.shape
    if M == 1:
        return np.zeros((n, 0), np.float32)
    bins = spectra[..., FIRST_BIN : FIRST_BIN + BAND_COUNT * BINS_PER_BAND]
    bands = bins.reshape(M, n, frame_count, BAND_COUNT, BINS_PER_BAND)
    power = np.einsum("mntbf,mntbf->nmb", bands, bands.conj()).real
    cross = np.einsum("mntbf,mntbf->nmb", bands, np.roll(bands, 1, axis=0).conj())
    features = np.hstack([power, cross.real, cross.imag])
    return (features / (power.sum(axis=1, keepdims=True) + 1e-20)).reshape(n, -1)


def mask_dropout_channels(features: Array) -> Array:
    """Zero the spatial features of each channel that drops out during speech, and renormalise.

    Otherwise every speaker would seem to move when it came back. A channel that is silent at
    times but dominant at others is one speaker's own, and is kept.
    """
    M = features.shape[1] // (3 * BAND_COUNT)
    parts = features.reshape(len(features), 3, M, BAND_COUNT)  # power, real, imaginary
    power = parts[:, 0].mean(axis=2)  # (n, M)
    is_valid = (power.min(axis=0) > DROPOUT_POWER) | (power.max(axis=0) > DOMINANT_POWER)
    if is_valid.all():
        return features
    is_valid_pair = is_valid & np.roll(is_valid, 1)  # a cross-spectrum needs the neighbour too
    parts = parts * np.array([is_valid, is_valid_pair, is_valid_pair])[..., None]
    remaining_power = parts[:, :1].sum(axis=2, keepdims=True)
    return (parts / (remaining_power + 1e-20)).reshape(features.shape)
