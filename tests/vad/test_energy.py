import numpy as np
import pytest

from diarlib import FrameArray
from diarlib.vad import energy


def detect_speech(*runs):
    """Return the speech mask of runs of (level in dB, frame count)."""
    levels = FrameArray(np.repeat(*zip(*runs, strict=True)).astype(float), 100)
    return energy.detect_speech(levels, energy.estimate_threshold(levels))


@pytest.mark.parametrize("noise_level", [-60, -35, -15])
def test_threshold_adapts_to_noise_level(noise_level):
    speech = detect_speech((noise_level, 100), (0, 100), (noise_level, 100))
    assert np.flatnonzero(speech).tolist() == list(range(100, 200))


def test_only_short_gaps_are_filled():
    speech = detect_speech((0, 50), (-50, 30), (0, 50), (-50, 31), (0, 50))
    assert np.flatnonzero(~speech).tolist() == list(range(130, 161))


def test_weak_frames_are_speech_only_next_to_peak():
    speech = detect_speech((-30, 99), (-24, 50), (-30, 99), (0, 50), (-24, 50))
    assert np.flatnonzero(speech).tolist() == list(range(248, 348))


def test_click_and_background_speech_are_rejected():
    speech = detect_speech((-70, 99), (0, 3), (-70, 99), (-45, 50), (-70, 99), (0, 200))
    assert np.flatnonzero(speech).tolist() == list(range(350, 550))


def test_noise_floor_excludes_digital_silence():
    assert detect_speech((-120, 9000), (-20, 100), (0, 100)).sum() == 100


def test_fluctuating_noise_is_rejected():
    assert not detect_speech((-8, 300), (0, 100)).any()
    assert energy.estimate_threshold(np.repeat([-8.0, 0], 200)) == np.inf
