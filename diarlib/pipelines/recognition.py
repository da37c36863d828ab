"""Speaker recognition by GMM supervectors, NAP and a linear kernel (Aronowitz 2010, §5).

Here the nuisance is what changes *between* a speaker's sessions, and it is learnt from labelled
background speakers. Shapes: T frames, F = 26 features, D = G·F, n sessions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from diarlib.annotation import Turn
from diarlib.embedding import nap
from diarlib.embedding.supervectors import extract_supervectors
from diarlib.features.transforms import warp_features
from diarlib.models import gmm, pca
from diarlib.models.labels import mask_regions
from diarlib.pipelines import aronowitz
from diarlib.pipelines.outputs import FrontEndOutput
from diarlib.pipelines.settings import apply_settings
from diarlib.types import Array

FRONT_END = apply_settings(aronowitz.NAP, {"deltas": True})  # to pass to `run_front_end`
RELEVANCE = 16.0
FRAMES_PER_COMPONENT = 1000  # on which the UBM is trained


@dataclass(frozen=True, repr=False)
class RecognitionModel:
    """What is learnt from the background speakers."""

    ubm: gmm.GMM
    mean: Array  # the mean supervector, (D,)
    U: Array  # the directions of inter-session variability, (D, d)
    cohort: Array  # one session of each background speaker, before NAP, (speakers, D)


def select_speaker_features(frames: FrontEndOutput, turns: Iterable[Turn] | None = None) -> Array:
    """Return the speech frames within `turns`, or all of them, after feature warping: (T, F)."""
    mask: Array = frames.speech
    if turns is not None:
        mask = mask & mask_regions([(turn.start, turn.end) for turn in turns], len(mask))
    return warp_features(frames.features[mask]) if mask.any() else frames.features[:0]


def extract_session_supervector(ubm: gmm.GMM, x: Array) -> Array:
    """Return one supervector for all the frames of a session, shape (D,). No frames give zeros."""
    if len(x) == 0:
        return np.zeros(ubm.means.size, dtype=x.dtype)
    posteriors, _ = gmm.compute_posteriors(ubm, x)
    return extract_supervectors(ubm, x, posteriors, relevance=RELEVANCE, length=len(x))[0]


def estimate_inter_session_axes(s: Array, speakers: Array, order: int) -> Array:
    """Return the top eigenvectors of the within-speaker covariance: (D, order), from s, (n, D).

    With residuals R, shape (n, D), an eigenvector e of the small RRᵀ gives Rᵀe for RᵀR.
    """
    R = np.concatenate([s[speakers == k] - s[speakers == k].mean(0) for k in np.unique(speakers)])
    U = R.T @ pca.compute_principal_axes(R @ R.T, order)
    return U / np.linalg.norm(U, axis=0)


def train_recognition_model(
    sessions: Sequence[Array], speakers: Sequence[str], *, gmm_order: int = 256, nap_order: int = 50
) -> RecognitionModel:
    """Train on background sessions, each of shape (T, F), and the speaker of each."""
    stride = max(1, sum(map(len, sessions)) // (FRAMES_PER_COMPONENT * gmm_order))
    ubm, _ = gmm.train_gmm(
        np.concatenate([x[::stride] for x in sessions]), gmm_order, iterations=20
    )
    s = np.array([extract_session_supervector(ubm, x) for x in sessions])
    _, first_sessions, labels = np.unique(speakers, return_index=True, return_inverse=True)
    U = estimate_inter_session_axes(s, labels, nap_order)
    return RecognitionModel(ubm, s.mean(axis=0), U, s[first_sessions])


def normalize_supervectors(model: RecognitionModel, s: Array) -> Array:
    """Centre, compensate and length-normalise supervectors, shape (n, D)."""
    c = nap.compensate_supervectors(s - model.mean, model.U)
    return c / np.linalg.norm(c, axis=1, keepdims=True)


def score_trials(
    model: RecognitionModel, enrollment: Array, test: Array, *, s_norm: bool = True
) -> Array:
    """Score each enrollment supervector, (m, D), against each test one, (n, D): shape (m, n).

    The kernel is the dot product. Symmetric normalisation (S-norm) then standardises it by how
    each of the two scores against the cohort, who are known to be impostors.
    """
    a, b, cohort = (normalize_supervectors(model, s) for s in (enrollment, test, model.cohort))
    scores = a @ b.T
    if not s_norm:
        return scores
    a_impostor_scores, b_impostor_scores = cohort @ a.T, cohort @ b.T
    z_norm = (scores.T - a_impostor_scores.mean(axis=0)) / a_impostor_scores.std(axis=0)
    t_norm = (scores - b_impostor_scores.mean(axis=0)) / b_impostor_scores.std(axis=0)
    return (z_norm.T + t_norm) / 2
