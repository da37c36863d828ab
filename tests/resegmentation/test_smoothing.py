import numpy as np

from diarlib import Turn
from diarlib.models.labels import convert_to_turns
from diarlib.resegmentation import smoothing


def parse_frames(text):
    """Return the labels and the speech mask of a text such as '00..11', where '.' is a pause."""
    return np.array([int(c) for c in text if c != "."]), np.array([c != "." for c in text])


def test_only_short_pauses_within_one_speaker_are_filled():
    frame_labels = smoothing.fill_short_pauses(*parse_frames(".11..1...1.00."), 0.02)
    assert list(convert_to_turns(frame_labels)) == [
        Turn(0.01, 0.06, "speaker_1"),
        Turn(0.09, 0.10, "speaker_1"),
        Turn(0.11, 0.13, "speaker_2"),
    ]


def test_speaker_change_snaps_only_to_nearby_pause():
    labels, speech = parse_frames("00000..0111110000001..111")
    expected, _ = parse_frames("00000..1111110000000..111")
    np.testing.assert_array_equal(smoothing.snap_to_pauses(labels, speech, 0.02), expected)
