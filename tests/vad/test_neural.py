import numpy as np

from diarlib import FrameArray
from diarlib.vad import neural


def find_speech_frames(logits, lengths):
    speech = neural.detect_speech(FrameArray(np.repeat(logits, lengths), 25))
    return np.flatnonzero(speech).tolist()


def test_region_without_peak_is_rejected_and_others_padded():
    assert find_speech_frames([-9, 1, -9, 1, 9, -9], [20, 10, 20, 9, 1, 20]) == list(range(49, 61))


def test_short_gap_is_filled():
    assert find_speech_frames([9, -9, 9], [10, 5, 10]) == list(range(25))
