"""Voice activity detection by energy, with a threshold that adapts to the recording.

The constants were chosen on the simulated development calls. Shapes: T frames.
"""

import numpy as np

from diarlib.features.cepstra import DIGITAL_SILENCE_DB
from diarlib.frames import FrameArray
from diarlib.models.labels import fill_gaps, run_length_encode
from diarlib.types import Array

NOISE_PERCENTILE, LOUD_PERCENTILE = 2, 90
MIN_SNR_DB = 10  # only frames this far above the noise count towards the level of loud speech
PEAK_MARGIN_DB, MIN_PEAK_DURATION = 6, 0.1  # a click or a breath has no such peak; seconds


def estimate_threshold(levels: Array, *, noise_margin: float = 4, max_range: float = 35) -> float:
    """Return the level in dB above which a frame may be speech.

    It lies `noise_margin` dB above the noise, and no more than `max_range` dB below loud speech.
    Stationary noise has nothing far above its own floor, so its threshold is infinite.
    """
    audible = levels[levels > DIGITAL_SILENCE_DB]
    noise_level = np.percentile(audible, NOISE_PERCENTILE) if len(audible) else 0
    above_noise = audible[audible > noise_level + MIN_SNR_DB]
    if len(above_noise) == 0:
        return np.inf
    loud_level = np.percentile(above_noise, LOUD_PERCENTILE)
    return float(max(noise_level + noise_margin, loud_level - max_range))


def detect_speech(levels: FrameArray, threshold: float, *, max_gap: float = 0.3) -> FrameArray:
    """Return the speech mask, (T,): frames above `threshold`, and gaps of up to `max_gap` seconds.

    A region must stay PEAK_MARGIN_DB above the threshold for MIN_PEAK_DURATION in total.
    """
    candidates = fill_gaps(levels > threshold, levels.count_frames(max_gap))
    starts, lengths = run_length_encode(candidates)
    peak_lengths = np.add.reduceat(levels > threshold + PEAK_MARGIN_DB, starts)
    is_speech = peak_lengths >= levels.count_frames(MIN_PEAK_DURATION)
    return FrameArray(np.repeat(is_speech, lengths), levels.frame_rate)
