"""Why NAP as published fails: four estimates of the nuisance, over UBMs, relevances and seeds."""

import itertools
from dataclasses import replace

import numpy as np

from data_scripts.experiments.cache import Cache
from data_scripts.experiments.results import Row
from data_scripts.experiments.runner import hash_recordings, score_hypothesis
from diarlib import Clustering, Pipeline, SegmentEmbeddings
from diarlib.annotation import Turns
from diarlib.api import configure_pipeline
from diarlib.embedding import nap
from diarlib.embedding.supervectors import SUPERFRAME_LENGTH, split_superframes
from diarlib.evaluation.corpus import Recording
from diarlib.io.audio import open_audio
from diarlib.models import pca
from diarlib.models.labels import NO_SPEAKER, convert_to_labels
from diarlib.pipelines.outputs import FrontEndOutput
from diarlib.pipelines.pipeline import run_back_end, run_front_end

NAP_ORDER = 25
GRID = {"ubm_iterations": (1, 3, 15), "relevance": (1, 16), "seed": (0, 1, 2)}


def _diarize_embeddings(
    pipeline: Pipeline, frames: FrontEndOutput, embeddings: SegmentEmbeddings
) -> Turns:
    """Cluster and resegment `embeddings`, in place of the pipeline's own."""
    return run_back_end(replace(pipeline, embed=lambda _: embeddings), frames).turns


def compare_estimates(recording: Recording, settings: Row) -> list[Row]:
    """Diarize a call with each estimate of the nuisance. Return each one's leakage and errors."""
    pipeline = configure_pipeline("pca", **settings)  # its embeddings are uncompensated
    frames = run_front_end(pipeline, open_audio(recording.audio).read_chunks)
    embeddings = pipeline.embed(frames)
    s, rows = embeddings.vectors, []
    frame_labels = convert_to_labels(recording.reference, len(frames.speech))[frames.speech]
    windows = split_superframes(frame_labels)
    pure_labels = np.where(np.ptp(windows, axis=1) == 0, windows[:, 0], NO_SPEAKER)
    Delta = s[pure_labels == 0].mean(axis=0) - s[pure_labels == 1].mean(axis=0)
    first_pass = pipeline.cluster(embeddings)
    assert isinstance(first_pass, Clustering)  # only a user's stage returns bare labels
    labels_by_estimate = {
        "no NAP": None,
        "as published": None,
        "repaired": first_pass.labels,
        "oracle labels": windows[:, SUPERFRAME_LENGTH // 2],
    }
    for estimate, labels in labels_by_estimate.items():
        covariance = nap.estimate_intra_speaker_covariance(s, labels)
        U = pca.compute_principal_axes(covariance, 0 if estimate == "no NAP" else NAP_ORDER)
        compensated = replace(embeddings, vectors=nap.compensate_supervectors(s, U))
        turns = _diarize_embeddings(pipeline, frames, compensated)
        leakage = round(float(np.sum((Delta @ U) ** 2) / (Delta @ Delta)), 3)
        row = {"recording": recording.name, **settings, "estimate": estimate, "leakage": leakage}
        rows.append(row | score_hypothesis(recording, turns))
    return rows


def run_study(recordings: list[Recording], cache: Cache) -> list[Row]:
    """Return a row for each point of GRID, each call and each estimate."""
    points = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]
    jobs = [(recording, settings) for settings in points for recording in recordings]
    results = cache.run_jobs("NAP study", compare_estimates, jobs, hash_recordings(recordings))
    return list(itertools.chain(*results))
