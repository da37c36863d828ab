"""Top-down diarization of meetings, with or without factor analysis (Tomasek et al., §2 and §3).

Defaults that cite no table or section were tuned on half of AMI's development meetings.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np

from diarlib.clustering import ehmm
from diarlib.embedding import factor_analysis as fa
from diarlib.embedding.segments import SegmentEmbeddings, embed_frames
from diarlib.features import beamforming, cepstra, lfcc
from diarlib.frames import LABEL_RATE, FrameArray
from diarlib.io.model_files import read_meeting_model
from diarlib.models import gmm
from diarlib.models.trained import RELEVANCE, MeetingModel
from diarlib.models.viterbi_training import Decoder, run_viterbi_training
from diarlib.pipelines.outputs import (
    Clustering,
    Features,
    FrontEndOutput,
    Segmentation,
    SpeechActivity,
)
from diarlib.pipelines.pipeline import Pipeline, make_turns, require_features, require_speech
from diarlib.resegmentation.adaptation import resegment_and_prune
from diarlib.resegmentation.smoothing import fill_short_pauses
from diarlib.resources import load_meeting_model
from diarlib.types import Array, AudioSource, Count, PositiveCount, PositiveFloat, Range, Seconds
from diarlib.vad import energy, gmm_hmm

SPEAKER_ORDER, NEW_SPEAKER_ORDER = 16, 8  # components of a speaker's GMM (§2.3)
MAX_TRAINING_FRAMES = 4000  # such a GMM is trained on an evenly spaced subset of this size
DECODER = Decoder(min_turn=1.0, frame_weight=0.2)
MAX_UBM_MISMATCH = 10  # log-likelihood a frame: under 9 at 16 kHz, and over 11 at 8 kHz
SEGMENT_PAUSE = 0.8  # seconds
# Scoring skips one more frame for each STRIDE_DURATION of speech, up to a hop of MAX_HOP. Seconds.
STRIDE_DURATION, MAX_HOP = 300, 0.05
# With less speech than this, in seconds, nobody may talk for 6 s on end. So seed_length and
# min_talk shrink in proportion, down to these fractions of themselves. Tuned on simulated meetings.
FULL_SPEECH_DURATION, MIN_SEED_SCALE, MIN_TALK_SCALE = 200, 0.3, 0.6


@dataclass(frozen=True)
class FactorAnalysis:
    """The settings of §3.2. The defaults are the last column of Table 5."""

    variability: Literal["segment", "speaker"] = "segment"  # what U models: Eq. 4 or Eq. 3
    keep_ux: bool = True  # Tables 2 and 3
    min_segment: Literal[0, 1, 2, 5, 10] = 1  # seconds, of the segments that trained U (Table 4)
    iterations: PositiveCount = 4  # of estimating x and y
    per_segment: bool = False  # an x for each segment, as §7 proposes, not for each speaker
    final_resegmentation: bool = True  # Table 5

    @property
    def subspace_name(self) -> str:
        """The key of U in a model."""
        return "speaker" if self.variability == "speaker" else f"segment_{self.min_segment:g}"


def extract_features(audio: AudioSource) -> Features:
    """§2.1: beamform the channels, and compute LFCCs every 10 ms."""
    chunks, steering = beamforming.beamform(audio)
    energies = cepstra.compute_band_energies(chunks, lfcc.STFT, lfcc.FILTERS)
    return Features(lfcc.compute_lfccs(energies), cepstra.compute_levels(energies), None, steering)


def detect_speech(
    features: Features,
    *,
    detection_passes: Count = 3,  # the maximum number of adaptations
    model: MeetingModel | None = None,
) -> SpeechActivity:
    """§2.2: a two-state HMM, whose GMMs adapt to the recording."""
    model = model or load_meeting_model()
    require_features(features.features, lfcc.FEATURE_COUNT, lfcc.STFT.frame_rate)
    speech = energy.detect_speech(features.levels, energy.estimate_threshold(features.levels))
    if speech.any():
        x, priors = lfcc.compute_vad_features(features.features), (model.silence, model.speech)
        states = gmm_hmm.detect_speech(x, priors, speech, detection_passes)[-1]
        speech = FrameArray(states == 1, speech.frame_rate)
    return SpeechActivity(speech=speech)


def embed(
    frames: FrontEndOutput,
    *,
    quiet_fraction: Annotated[float, Range(0, 0.9)] = 0.4,  # 0 is the paper's system
) -> SegmentEmbeddings:
    """The E-HMM models the frames themselves, so each speech frame is its own embedding.

    The quietest `quiet_fraction` of them, which are mostly noise and reverberation, are left out.
    """
    levels = frames.levels.resample(LABEL_RATE)
    is_loud = frames.speech & (levels >= np.quantile(levels[frames.speech], quiet_fraction))
    embeddings = embed_frames(frames.features.resample(LABEL_RATE)[is_loud], is_loud)
    return replace(embeddings, frame_rate=LABEL_RATE * is_loud[frames.speech].mean())


def cluster(
    embeddings: SegmentEmbeddings,
    *,
    speakers: Count = 0,  # 0 lets the system decide
    seed_length: Annotated[float, Range(0.1)] = 6.0,  # seconds that initialise a speaker (§2.3)
    segment_pause: Seconds = SEGMENT_PAUSE,  # the longest pause within a segment
    growth_passes: PositiveCount = 2,  # of training and decoding, for each new speaker
    growth_weight: PositiveFloat = 0.05,  # replaces frame_weight in this stage
    em_iterations: PositiveCount = 4,
    seed: Count = 0,
    decoder: Decoder = DECODER,
) -> Clustering:
    """§2.3: add speakers to the E-HMM one by one, with GMMs that are trained from scratch."""
    require_speech(len(x := embeddings.vectors), 2 * embeddings.count_frames(decoder.min_turn))
    scale = compute_duration_scale(embeddings, MIN_SEED_SCALE)
    # In a short recording, a higher weight helps a short seed to spread.
    decoder = replace(decoder, frame_weight=growth_weight / scale)
    decode, stride = _bind_decoder(decoder, embeddings)

    def refine_labels(labels: Array) -> Array:
        def fit_model(k: int, mask: Array) -> gmm.GMM:
            subset = np.flatnonzero(mask)[:: 1 + np.count_nonzero(mask) // MAX_TRAINING_FRAMES]
            order = NEW_SPEAKER_ORDER if k == labels.max() else SPEAKER_ORDER
            return gmm.train_gmm(x[subset], order, iterations=em_iterations, seed=seed)[0]

        history = run_viterbi_training(
            x, labels, fit_model, decode, passes=growth_passes, stride=stride
        )
        return history[-1]

    region_ids = np.cumsum(embeddings.mask_after_pauses(segment_pause))
    min_seed_length = embeddings.count_frames(max(scale * seed_length, 0.1))
    steps = ehmm.add_speakers(region_ids, refine_labels, min_seed_length, min_speakers=speakers)
    labels = next((step.labels for step in reversed(steps) if step.kept), np.zeros(len(x), int))
    return Clustering(labels, intermediates={"trials": steps})


def resegment(
    frames: FrontEndOutput,
    embeddings: SegmentEmbeddings,
    clustering: Clustering,
    *,
    speakers: Count = 0,
    min_talk: Seconds = 8.0,  # a speaker with less is dropped (§2.4)
    relevance: PositiveFloat = RELEVANCE,  # τ
    passes: Count = 6,  # the maximum, in each resegmentation
    merge_threshold: Annotated[float, Range(0, 1)] = 0.15,  # 1 is the paper's system: no merges
    segment_pause: Seconds = SEGMENT_PAUSE,
    decoder: Decoder = DECODER,
    snap: Seconds = 0.25,
    factor_analysis: FactorAnalysis | None = None,
    model: MeetingModel | None = None,
) -> Segmentation:
    """§2.4 and §3.2: resegment with speaker models that are adapted from a UBM."""
    model, speech = model or load_meeting_model(), frames.speech
    require_features(frames.features, lfcc.FEATURE_COUNT, lfcc.STFT.frame_rate)
    speech_frames = embed_frames(x := frames.select_speech_features(), speech)
    talk_duration = compute_duration_scale(speech_frames, MIN_TALK_SCALE) * min_talk
    decode, stride = _bind_decoder(decoder, speech_frames)
    refine = partial(
        resegment_and_prune,
        decode=decode,
        passes=passes,
        min_frames=speech.count_frames(talk_duration),
        min_speakers=speakers,
        stride=stride,
    )
    adapt_by_map = partial(gmm.adapt_means, relevance=relevance)
    history = [embeddings.expand_to_frames(clustering.labels, speech)]
    # §2.4. Resegment on the same features, and then on features normalised segment by segment.
    history.append(refine(x, history[-1], select_ubm(model.first_ubm, x), adapt_by_map))
    frame_labels = fill_short_pauses(history[-1], speech, segment_pause)
    x = lfcc.compute_normalized_features(frames.features, frame_labels)[speech]
    ubm = model.second_ubm
    labels = ehmm.merge_states(x, history[-1], ubm, merge_threshold, speaker_count=speakers)
    history.append(refine(x, labels, ubm, adapt_by_map))
    if settings := factor_analysis:
        U, iterations = model.U[settings.subspace_name], settings.iterations
        if settings.per_segment:  # §7. Relabel whole segments, each with an x of its own.
            after_pauses = speech_frames.mask_after_pauses(segment_pause)
            starts = np.flatnonzero(after_pauses | (np.diff(history[-1], prepend=-1) != 0))
            N, f = fa.accumulate_stats(ubm, np.split(x, starts[1:]))
            labels = fa.reassign_segments(N, f, history[-1][starts], relevance, U, iterations)
            history.append(np.repeat(labels, np.diff(starts, append=len(x))))
        else:  # §3.2. Resegment a third time, with m + Dy + Ux for each speaker.
            adapt_by_factors = partial(
                fa.adapt_speaker_model,
                relevance=relevance,
                U=U,
                iterations=iterations,
                keep_ux=settings.keep_ux,
            )
            history.append(refine(x, history[-1], ubm, adapt_by_factors))
        if settings.final_resegmentation:  # §6.3
            history.append(refine(x, history[-1], ubm, adapt_by_map))
    return Segmentation(make_turns(history[-1], frames, snap), {"labels": history})


def select_ubm(ubm: gmm.GMM, x: Array) -> gmm.GMM:
    """Return `ubm`, or one that is trained on `x` if `ubm` does not fit those frames.

    Telephone speech has nothing above 4 kHz, so it lies far from a wideband UBM.
    MAP then adapts mostly to the bandwidth, and the largest speaker wins every frame.
    """
    x = x[:: 1 + len(x) // MAX_TRAINING_FRAMES]
    # After more EM steps each component would belong to one speaker, and MAP would change little.
    own_ubm, _ = gmm.train_gmm(x, len(ubm.weights), iterations=1)
    mismatch = np.diff(gmm.score_models([ubm, own_ubm], x)).mean()
    return own_ubm if mismatch > MAX_UBM_MISMATCH else ubm


def _bind_decoder(
    decoder: Decoder, embeddings: SegmentEmbeddings
) -> tuple[Callable[[Array], Array], int]:
    """Return a decoder of every `stride`-th embedding's scores, and `stride`.

    Neighbouring frames are redundant, so a long recording skips some. The others weigh more, which
    keeps `frame_weight` the weight of 10 ms of speech.
    """
    stride = 1 + len(embeddings.vectors) // embeddings.count_frames(STRIDE_DURATION)
    stride = min(stride, embeddings.count_frames(MAX_HOP))
    frame_rate = embeddings.frame_rate / stride
    decoder = replace(decoder, frame_weight=decoder.frame_weight * LABEL_RATE / frame_rate)
    return partial(decoder, frame_rate=frame_rate), stride


def compute_duration_scale(embeddings: SegmentEmbeddings, min_scale: float) -> float:
    """Return the factor, from `min_scale` to 1, that shrinks a duration for a short recording."""
    full_length = embeddings.count_frames(FULL_SPEECH_DURATION)
    return min(max(len(embeddings.vectors) / full_length, min_scale), 1)


EHMM = Pipeline(
    name="ehmm",
    summary="Tomasek et al.'s baseline, for meetings",
    extract_features=extract_features,
    detect_speech=detect_speech,
    embed=embed,
    cluster=cluster,
    resegment=resegment,
    max_pause=1.5,
    max_hours=5,
    read_model=read_meeting_model,
    fixed_settings=("factor_analysis",),
)
EHMM_FA = replace(
    EHMM,
    name="ehmm-fa",
    summary="the same with factor analysis",
    resegment=partial(resegment, factor_analysis=FactorAnalysis()),
)
