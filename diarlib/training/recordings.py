"""Features aligned with a reference: the training data of both models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diarlib.annotation import Turns
from diarlib.frames import LABEL_RATE, FrameArray
from diarlib.models.labels import NO_SPEAKER, convert_to_labels, mask_regions, mask_speakers
from diarlib.types import Region


@dataclass(frozen=True, repr=False)
class LabelledRecording:
    """One recording to train on."""

    features: FrameArray  # (frames, F)
    labels: FrameArray  # each 10 ms frame's index in `speakers`; NO_SPEAKER unless just one speaks
    speaker_counts: FrameArray  # how many speak in each 10 ms frame, or −1 if that is unknown
    speakers: Sequence[str]


def label_recording(
    features: FrameArray, reference: Turns, regions: Sequence[Region] | None = None
) -> LabelledRecording:
    """Align features with a reference, which is valid only within `regions`, if they are given."""
    duration = len(features) / features.frame_rate
    is_known = mask_regions(regions or [(0, duration)], round(duration * LABEL_RATE))
    labels = np.where(is_known, convert_to_labels(reference, len(is_known)), NO_SPEAKER)
    counts = np.where(is_known, mask_speakers(reference, len(is_known)).sum(axis=0), -1)
    labels, counts = (
        FrameArray(values.astype(np.int16), LABEL_RATE) for values in (labels, counts)
    )
    return LabelledRecording(features, labels, counts, reference.speakers)
