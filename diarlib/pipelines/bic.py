"""Bottom-up diarization by BIC, the baseline of Aronowitz 2010: §4.2, steps 3 to 6.

Steps 1 and 2, features and speech detection, are those of his own system. Defaults other than the
GMM orders were tuned on development calls. Shapes: T speech frames, F features.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from diarlib.clustering import bic
from diarlib.embedding.segments import SegmentEmbeddings, embed_frames
from diarlib.features.transforms import warp_features
from diarlib.models import gmm
from diarlib.models.viterbi_training import Decoder, run_viterbi_training
from diarlib.pipelines import aronowitz
from diarlib.pipelines.outputs import Clustering, FrontEndOutput, Segmentation
from diarlib.pipelines.pipeline import make_turns, require_speech
from diarlib.types import Array, Count, GmmOrder, PositiveCount, Range, Seconds

type Penalty = Annotated[float, Range(0)]  # β

CHANGE_HOP = 0.1  # seconds between candidate change points
# These limit the time and memory of a long recording. Step 5a is skipped while there are too many
# clusters, or cells (clusters × frames). Step 5b compares clusters only within consecutive groups.
MAX_CLUSTERS, MAX_TRELLIS_CELLS, MAX_GROUP_SIZE = 100, 20_000_000, 200
DECODER = Decoder(frame_weight=0.15)  # low, because a small cluster's GMM overfits


@dataclass(frozen=True)
class GmmTraining:
    """The settings of EM for each cluster's GMM."""

    iterations: PositiveCount = 4
    seed: Count = 0


def embed(
    frames: FrontEndOutput,
    *,
    warping: bool = False,  # Table 2
    fnap: bool = False,  # compensate the features first, as §6 proposes
) -> SegmentEmbeddings:
    """BIC models the frames themselves, so each speech frame is its own embedding."""
    if fnap:
        x = aronowitz.embed(frames, warping=warping, fnap=True).features
        return embed_frames(x, frames.speech)
    x = frames.select_speech_features()
    return embed_frames(warp_features(x) if warping else x, frames.speech)


def cluster(
    embeddings: SegmentEmbeddings,
    *,
    speakers: Count = 0,  # 0 lets BIC decide
    window: Annotated[float, Range(0.2)] = 3.0,  # seconds on each side of a candidate change
    growing_window: bool = False,  # detect changes as Chen and Gopalakrishnan do
    change_penalty: Penalty = 1.0,  # in step 3
    merge_penalty: Penalty = 1.5,  # in step 5
    stop_penalty: Penalty = 5.5,  # in step 5, when it decides the count
    cluster_order: GmmOrder = 16,
    training: GmmTraining = GmmTraining(),
    decoder: Decoder = DECODER,
) -> Clustering:
    """Steps 3 to 5: detect speaker changes, and cluster the segments between them."""
    window_length, hop_length = map(embeddings.count_frames, (window, CHANGE_HOP))
    require_speech(len(x := embeddings.vectors), 2 * window_length)
    # 3. A change is a peak of ΔBIC between two sliding windows, or within a growing one.
    candidates, scores = bic.compute_change_scores(
        x, window_length=window_length, hop_length=hop_length, beta=change_penalty
    )
    if growing_window:
        changes = bic.find_changes_by_growing_window(x, hop_length=hop_length, beta=change_penalty)
    else:
        changes = candidates[bic.mask_peaks(scores, window_length // hop_length // 2)]
    # 4. Each segment starts as a cluster of its own.
    labels = np.searchsorted(changes, np.arange(len(x)), "right")
    # 5. Resegment and merge, until a round merges nothing.
    history, rounds = [], []
    while True:
        history.append(labels)
        if len(np.unique(labels)) <= min(MAX_CLUSTERS, MAX_TRELLIS_CELLS / len(x)):
            labels = resegment_with_em(embeddings, labels, cluster_order, 1, training, decoder)
        labels, merges = run_merge_round(x, labels, speakers, merge_penalty, stop_penalty)
        rounds.append(merges)
        if not merges or len(np.unique(labels)) <= speakers:
            break
    intermediates = {
        "candidates": candidates,
        "change_scores": scores,
        "changes": changes,
        "merges": rounds,
    }
    return Clustering(labels, history=tuple(history), intermediates=intermediates)


def resegment(
    frames: FrontEndOutput,
    embeddings: SegmentEmbeddings,
    clustering: Clustering,
    *,
    final_order: GmmOrder = 64,
    passes: Count = 2,  # the maximum
    training: GmmTraining = GmmTraining(),
    decoder: Decoder = DECODER,
    snap: Seconds = 0.25,
) -> Segmentation:
    """Step 6: resegment with larger models."""
    labels = resegment_with_em(
        embeddings, clustering.labels, final_order, passes, training, decoder
    )
    turns = make_turns(embeddings.expand_to_frames(labels, frames.speech), frames, snap)
    return Segmentation(turns, {"labels": [*clustering.history, clustering.labels, labels]})


def resegment_with_em(
    embeddings: SegmentEmbeddings,
    labels: Array,
    order: int,
    passes: int,
    training: GmmTraining,
    decoder: Decoder,
) -> Array:
    """Steps 5a and 6: resegment, with a GMM trained from scratch on each cluster."""
    x, decode = embeddings.vectors, partial(decoder, frame_rate=embeddings.frame_rate)

    def fit_model(_: int, mask: Array) -> gmm.GMM:
        return gmm.train_gmm(x[mask], order, iterations=training.iterations, seed=training.seed)[0]

    return run_viterbi_training(x, labels, fit_model, decode, passes=passes)[-1]


def run_merge_round(
    x: Array, labels: Array, speakers: int, merge_penalty: float, stop_penalty: float
) -> tuple[Array, list[bic.Merge]]:
    """Step 5b: merge clusters while ΔBIC allows. Return the new labels, and the merges.

    With `speakers` given, a round at least halves the clusters, whatever ΔBIC is. Without it, a
    round that merges nothing tries again with `stop_penalty`, on up to a quarter of the clusters.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    clusters = np.split(x[np.argsort(labels, kind="stable")], np.cumsum(sizes)[:-1])
    merges, group_count = [], math.ceil(len(clusters) / MAX_GROUP_SIZE)
    for group in np.array_split(np.arange(len(clusters)), group_count):
        M, K = np.array([bic.compute_moments(clusters[k]) for k in group]), len(group)
        max_clusters = min((K + 1) // 2 if speakers else K, MAX_CLUSTERS)
        pairs = bic.find_merges(
            M, merge_penalty, min_clusters=speakers or 1, max_clusters=max_clusters
        )
        if not pairs and not speakers:
            pairs = bic.find_merges(M, stop_penalty, min_clusters=3 * K // 4 or 1, max_clusters=K)
        merges += [(int(group[i]), int(group[j]), delta_bic) for i, j, delta_bic in pairs]
    return bic.apply_merges(labels, merges), merges


BIC = replace(
    aronowitz.NAP,
    name="bic",
    summary="the BIC baseline, for any number",
    embed=embed,
    cluster=cluster,
    resegment=resegment,
)
