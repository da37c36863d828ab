"""Train the meeting systems' model on labelled recordings (Tomasek et al., §2.2, §2.4 and §3)."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from diarlib.embedding import factor_analysis
from diarlib.errors import DiarlibError
from diarlib.features import lfcc
from diarlib.frames import LABEL_RATE
from diarlib.models import gmm
from diarlib.models.labels import NO_SPEAKER, run_length_encode
from diarlib.models.trained import MIN_SEGMENT_DURATIONS, RELEVANCE, MeetingModel
from diarlib.training.recordings import LabelledRecording
from diarlib.types import Array

VAD_ORDER = 32  # §2.2
UBM_ORDER = 64  # tuned on simulated meetings
SPEAKER_RANK = 100  # §5
SEGMENT_RANK = 10  # §6
MAX_TRAINING_FRAMES = 300_000  # each GMM is trained on an evenly spaced subset of this size
MIN_SPEECH_DURATION, MIN_SILENCE_DURATION = 60, 5  # seconds


def train_meeting_model(recordings: Sequence[LabelledRecording], seed: int = 0) -> MeetingModel:
    """Train the whole model, on LFCCs. A speaker's name is local to one recording."""
    silence = [r.speaker_counts == 0 for r in recordings]
    speech = [r.speaker_counts == 1 for r in recordings]
    silence_duration, speech_duration = (
        sum(map(np.sum, m)) / LABEL_RATE for m in (silence, speech)
    )
    if speech_duration < MIN_SPEECH_DURATION or silence_duration < MIN_SILENCE_DURATION:
        raise DiarlibError(
            f"training needs {MIN_SPEECH_DURATION} s of labelled speech and {MIN_SILENCE_DURATION} "
            f"s of silence, got {speech_duration:.0f} s and {silence_duration:.0f} s"
        )

    def fit_gmm(features: Iterable[Array], masks: list[Array], order: int) -> gmm.GMM:
        stride = 1 + sum(map(np.sum, masks)) // MAX_TRAINING_FRAMES
        subsets = [
            x[np.flatnonzero(mask)[::stride]] for x, mask in zip(features, masks, strict=True)
        ]
        return gmm.train_gmm(np.concatenate(subsets), order, iterations=20, seed=seed)[0]

    lfccs = [r.features for r in recordings]
    normalized = (lfcc.compute_normalized_features(r.features, r.labels) for r in recordings)
    second_ubm = fit_gmm(normalized, speech, UBM_ORDER)
    return MeetingModel(
        fit_gmm(map(lfcc.compute_vad_features, lfccs), silence, VAD_ORDER),
        fit_gmm(map(lfcc.compute_vad_features, lfccs), speech, VAD_ORDER),
        fit_gmm(lfccs, speech, UBM_ORDER),
        second_ubm,
        *train_subspaces(second_ubm, recordings, seed),
    )


def compute_segment_stats(
    ubm: gmm.GMM, recordings: Sequence[LabelledRecording]
) -> tuple[Array, Array, Array]:
    """Return N and f of every segment, and its speaker, numbered across all the recordings."""
    rows, speaker_offset = [], 0
    for r in recordings:
        starts, _ = run_length_encode(r.labels)
        segments = np.split(lfcc.compute_normalized_features(r.features, r.labels), starts[1:])
        if len(indices := np.flatnonzero(r.labels[starts] != NO_SPEAKER)):
            N, f = factor_analysis.accumulate_stats(ubm, (segments[index] for index in indices))
            rows.append((N, f, speaker_offset + r.labels[starts[indices]].astype(int)))
        speaker_offset += len(r.speakers)
    N, f, speakers = map(np.concatenate, zip(*rows, strict=True))
    return N, f, np.unique(speakers, return_inverse=True)[1]


def train_subspaces(
    ubm: gmm.GMM, recordings: Sequence[LabelledRecording], seed: int = 0
) -> tuple[dict[str, Array], dict[str, int]]:
    """Return each U, and the number of segments that it was trained on."""
    N, f, speakers = compute_segment_stats(ubm, recordings)
    train = partial(factor_analysis.train_subspace, seed=seed)
    # Eq. 3: all of a speaker's frames are one segment, and U must explain it without Dy.
    N_s, f_s = (factor_analysis.sum_by_speaker(stats, speakers) for stats in (N, f))
    U, counts, relevance = {}, {"speaker": len(N_s)}, factor_analysis.INFINITE_RELEVANCE
    U["speaker"], _ = train(N_s, f_s, np.arange(len(N_s)), rank=SPEAKER_RANK, relevance=relevance)
    # Eq. 4: Dy explains what a speaker's segments share, and U the residual.
    for seconds in MIN_SEGMENT_DURATIONS:
        name, mask = f"segment_{seconds}", N.sum(axis=1).round() >= seconds * LABEL_RATE
        U[name], _ = train(N[mask], f[mask], speakers[mask], rank=SEGMENT_RANK, relevance=RELEVANCE)
        counts[name] = int(mask.sum())
    return U, counts
