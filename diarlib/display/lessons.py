"""What several chapters need: a recording aligned with its reference, and features made audible.

Shapes: T speech frames, F features, n segments.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from matplotlib.axes import Axes
from scipy import fft

from diarlib.annotation import Turns
from diarlib.display.timelines import COLOURS
from diarlib.embedding.segments import SegmentEmbeddings
from diarlib.embedding.supervectors import split_superframes
from diarlib.evaluation.der import find_optimal_mapping
from diarlib.frames import LABEL_RATE
from diarlib.io.audio import open_audio
from diarlib.io.rttm import read_rttm
from diarlib.models.labels import NO_SPEAKER, convert_to_labels
from diarlib.pipelines.aronowitz import AS_PUBLISHED, FILTERS, STFT
from diarlib.pipelines.outputs import FrontEndOutput
from diarlib.pipelines.pipeline import Pipeline, run_back_end, run_front_end
from diarlib.pipelines.registry import get_pipeline
from diarlib.pipelines.settings import apply_settings
from diarlib.resources import example
from diarlib.types import Array

# The chapters derive the paper's supervectors and Eq. 5 first, and the refinement from those.
NAP_LESSON_SETTINGS = {name: AS_PUBLISHED[name] for name in ("gmm_order", "exclude_changes")}


@dataclass(frozen=True, repr=False)
class Lesson:
    """An embedded recording, a method's view of it, and its reference labels.

    A label is an index in `reference.speakers`, or NO_SPEAKER for silence and overlap.
    """

    audio: Path
    reference: Turns
    pipeline: Pipeline
    frames: FrontEndOutput
    x: Array  # the features of the speech frames, (T, F)
    frame_labels: Array  # of every 10 ms frame
    speech_labels: Array  # of the speech frames, (T,)

    @cached_property
    def separation(self) -> SimpleNamespace | None:
        """The intermediate arrays of the last three stages, as in `result.steps.separation`."""
        return run_back_end(self.pipeline, self.frames).separation

    @cached_property
    def embeddings(self) -> SegmentEmbeddings:
        """The output of the embedding stage."""
        return self.pipeline.embed(self.frames)

    @cached_property
    def segment_labels(self) -> Array:
        """The label at the centre of each of the embeddings' segments, shape (n,)."""
        centres = np.rint(self.embeddings.segments.mean(axis=1) * LABEL_RATE).astype(int)
        return self.frame_labels[centres]

    @cached_property
    def superframe_labels(self) -> Array:
        """The label of each superframe, which is NO_SPEAKER unless all its frames agree."""
        windows = split_superframes(self.speech_labels)
        return np.where(np.ptp(windows, axis=1) == 0, windows[:, 0], NO_SPEAKER)

    def draw_histograms(self, ax: Axes, values: Array) -> None:
        """Draw a value of each superframe, in one histogram for each reference speaker."""
        bins = np.histogram_bin_edges(values, 40).tolist()
        for k, name in enumerate(self.reference.speakers):
            mask = self.superframe_labels == k
            ax.hist(values[mask], bins, color=COLOURS[k], alpha=0.7, label=name)
        ax.set_ylabel("superframes")
        ax.legend()

    def draw_scatter(self, ax: Axes, points: Array) -> None:
        """Draw two coordinates of each segment, (n, 2), in its reference speaker's colour."""
        for k, name in enumerate(self.reference.speakers):
            x, y = points[self.segment_labels == k].T
            ax.scatter(x, y, s=7, color=COLOURS[k], label=name)


def load_lesson(name: str = "call.wav", method: str = "nap") -> Lesson:
    """Run a method's front end on an embedded recording, and align the reference with it.

    Every method has its default settings, except that "nap" has NAP_LESSON_SETTINGS.
    """
    audio, pipeline = example(name), get_pipeline(method)
    if method == "nap":
        pipeline = apply_settings(pipeline, NAP_LESSON_SETTINGS)
    reference = read_rttm(audio.with_suffix(".rttm"))
    frames = run_front_end(pipeline, open_audio(audio).read_chunks)
    x, labels = frames.select_speech_features(), convert_to_labels(reference, len(frames.speech))
    return Lesson(audio, reference, pipeline, frames, x, labels, labels[frames.speech])


def compute_label_error(reference: Array, hypothesis: Array) -> float:
    """Return the fraction of wrong labels under the optimal mapping, ignoring NO_SPEAKER's."""
    is_scored = reference != NO_SPEAKER
    confusion = np.zeros((reference.max() + 1, int(hypothesis.max()) + 1))
    np.add.at(confusion, (reference[is_scored], hypothesis[is_scored].astype(int)), 1)
    return float(1 - confusion[find_optimal_mapping(confusion)].sum() / confusion.sum())


def compute_spectral_envelope(mfccs: Array) -> Array:
    """Return the smooth power spectrum that MFCCs describe: (frames, bins), from (frames, F)."""
    scaled = np.column_stack([mfccs[:, 0] / np.sqrt(2), mfccs[:, 1:]])
    energies = np.exp(fft.idct(scaled, n=FILTERS.shape[1], norm="ortho"))
    return energies / FILTERS.sum(axis=0) @ FILTERS.T


def synthesize_from_mfccs(mfccs: Array) -> Array:
    """Return 8 kHz noise, filtered frame by frame to have these MFCCs. It sounds like a whisper."""
    size, hop = STFT.fft_size, STFT.hop_length
    noise = fft.rfft(np.random.default_rng(0).standard_normal((len(mfccs), size)))
    frames = fft.irfft(noise * np.sqrt(compute_spectral_envelope(mfccs))) * np.hanning(size)
    indices = hop * np.arange(len(mfccs))[:, None] + np.arange(size)
    return np.bincount(indices.ravel(), frames.ravel())[(size - hop) // 2 :]  # overlap-add
