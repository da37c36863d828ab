import numpy as np

from diarlib import Diarization, FrameArray, Turn
from diarlib.training.recordings import label_recording


def test_frames_outside_uem_are_neither_speech_nor_silence():
    reference = Diarization([Turn(1, 5, "a"), Turn(4, 12, "b")])
    recording = label_recording(FrameArray(np.zeros((2000, 21)), 100), reference, [(0, 10)])
    assert np.bincount(recording.labels + 1)[1:].tolist() == [300, 500]
    assert np.flatnonzero(recording.speaker_counts == 0).tolist() == list(range(100))
