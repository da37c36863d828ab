"""The three sets of linear-frequency cepstral coefficients (LFCCs) of Tomasek et al., §2.

Each is a selection from one array: a frame's log energy, and then c1 to c20. Shapes: T frames.
"""

import numpy as np

from diarlib.features import beamforming, cepstra
from diarlib.features.stft import Stft
from diarlib.features.transforms import apply_cmvn, compute_deltas
from diarlib.frames import FrameArray
from diarlib.models.labels import run_length_encode
from diarlib.types import Array

# A window of 20 ms every 10 ms.
STFT = Stft(beamforming.SAMPLE_RATE, window_length=320, hop_length=160, fft_size=512)
FILTERS = cepstra.build_filter_bank(STFT, mel=False, band_count=32, max_frequency=7600)
FEATURE_COUNT = 21


def compute_lfccs(energies: FrameArray) -> FrameArray:
    """Return the features of §2.3, log energy and 20 LFCCs: shape (T, 21), from (T, bands).

    Energy is relative to the 99th percentile, so that the recording's gain has no effect.
    """
    totals = energies.sum(axis=1)
    audible = totals[cepstra.compute_levels(energies) > cepstra.DIGITAL_SILENCE_DB]
    peak_energy = float(np.percentile(audible, 99)) if len(audible) else 1
    x = cepstra.compute_cepstra(energies, count=FEATURE_COUNT, reference_energy=peak_energy / 100)
    x[:, 0] = np.log(totals / peak_energy + 1e-6)
    return x


def compute_vad_features(x: Array) -> Array:
    """Return the features of §2.2, energy and 12 LFCCs with deltas and double deltas: (T, 39)."""
    deltas = compute_deltas(x[:, :13])
    return np.hstack([x[:, :13], deltas, compute_deltas(deltas)])


def compute_normalized_features(x: Array, frame_labels: Array) -> Array:
    """Return the features of §2.4, energy and 16 LFCCs with deltas, after CMVN: shape (T, 34).

    Args:
        x: `compute_lfccs` of the whole recording.
        frame_labels: Each frame's speaker or NO_SPEAKER. CMVN treats each run as a segment.
    """
    with_deltas = np.hstack([x[:, :17], compute_deltas(x[:, :17])])
    return apply_cmvn(with_deltas, run_length_encode(frame_labels)[0])
