"""Aronowitz's speaker recognition in summed calls (§5, Table 5).

A trial asks whether one side of an enrollment call is present in a test call. Each call has two
supervectors, sorted by the label of their side, so side j of call i has the index 2i + j.
"""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import diarlib
from data_scripts.corpora.harper_valley import load_calls
from data_scripts.corpora.recording_sets import RecordingSet, Side
from data_scripts.corpora.speakers import Speaker, list_audio_files, list_background_speakers
from data_scripts.experiments.cache import Cache, hash_inputs, hash_values
from data_scripts.experiments.calls import SYSTEMS
from data_scripts.experiments.results import Row, pool_scores, write_results
from data_scripts.experiments.runner import (
    diarize_set,
    evaluate_systems,
    hash_recordings,
    resolve_settings,
)
from data_scripts.simulation import audio
from data_scripts.simulation.audio import SPEECH_LEVEL_DB
from diarlib.annotation import Turns
from diarlib.errors import DiarlibError
from diarlib.evaluation.corpus import Recording
from diarlib.io.audio import open_audio
from diarlib.models.gmm import GMM
from diarlib.pipelines import recognition
from diarlib.pipelines.pipeline import run_front_end
from diarlib.types import Array

# The settings, and the use of simulated sessions, were chosen on held-out development speakers.
SETTINGS = {"gmm_order": 256, "nap_order": 50}
BACKGROUND_SPEAKER_STRIDE = 4  # every fourth speaker of the background split is used
SESSIONS_PER_SPEAKER = 4  # simulated, for each of those speakers

CALLS_PER_SESSION = 7  # sampled for each person in each session
# The trials sampled for each enrolled side, by (confound, is_target).
TRIAL_COUNTS = {
    ("none", True): 4,
    ("none", False): 7,
    **dict.fromkeys(itertools.product(["session", "partner"], [True, False]), 1),
}
# The diarization of the enrollment call and of the test call: Table 5's rows, then two more.
CONDITIONS = [
    ("reference", "reference"),
    ("reference", "BIC"),
    ("reference", "proposed"),
    ("BIC", "BIC"),
    ("proposed", "proposed"),
    ("default nap", "default nap"),
    ("one speaker", "one speaker"),
]
SYSTEM_NAMES = [name for name in dict.fromkeys(itertools.chain(*CONDITIONS)) if name != "reference"]


class Trial(NamedTuple):
    """One side of the enrollment call, against both clusters of the test call.

    `confound` names what else the calls share: "none", a "session", the enrolled person's
    "partner" in the enrollment call, or "both".
    """

    enrollment_index: int
    side_index: int
    test_index: int
    is_target: bool
    confound: str


def run_experiment(calls: RecordingSet | None, results_directory: Path, cache: Cache) -> None:
    """Write recognition.csv and .json, for `calls` or else a sample of Harper Valley's test set."""
    settings: Row = {"code": cache.code_hash, "set": "own" if calls else "harper-valley-test"}
    if calls is None:
        calls = sample_calls(load_calls("test"))
        trials = sample_trials(calls)
    elif not (trials := list_trials(calls)):
        raise DiarlibError("speaker recognition has no trials: all the calls share a session")
    model = train_background_model(cache)
    supervectors = {
        name: _extract_set_supervectors(calls.recordings, name, model.ubm, cache)
        for name in ["reference", *SYSTEM_NAMES]
    }
    rows = score_trials(calls, trials, compute_score_matrices(model, supervectors))
    settings |= {"calls": len(calls.recordings), "cohort speakers": len(model.cohort), **SETTINGS}
    settings["systems"] = {name: resolve_settings(SYSTEMS[name]) for name in SYSTEM_NAMES}
    settings["speaker error"] = {name: _score_system(calls, name, cache) for name in SYSTEM_NAMES}
    write_results(results_directory / "recognition", rows, settings)


def sample_calls(calls: RecordingSet, seed: int = 0) -> RecordingSet:
    """Return the union of CALLS_PER_SESSION random calls of each person in each session."""
    counts: Counter[tuple[str, str]] = Counter()
    indices = set()
    for index in np.random.default_rng(seed).permutation(len(calls.recordings)).tolist():
        for side in _get_sides(calls, index):
            counts[side.person, side.session] += 1
            if counts[side.person, side.session] <= CALLS_PER_SESSION:
                indices.add(index)
    return replace(calls, recordings=[calls.recordings[index] for index in sorted(indices)])


def list_trials(calls: RecordingSet, *, with_shared_sessions: bool = False) -> list[Trial]:
    """Return a trial for each side, and each other call that has someone of its group.

    Calls that share a person's session form no trial, unless `with_shared_sessions` is set.
    """
    sides = [_get_sides(calls, index) for index in range(len(calls.recordings))]
    sessions = [{(side.person, side.session) for side in pair} for pair in sides]
    return [
        Trial(enrollment, index, test, *_classify_trial(sides[enrollment], index, sides[test]))
        for enrollment, test in itertools.permutations(range(len(sides)), 2)
        if with_shared_sessions or sessions[enrollment].isdisjoint(sessions[test])
        for index, side in enumerate(sides[enrollment])
        if side.group in [other.group for other in sides[test]]
    ]


def sample_trials(calls: RecordingSet, seed: int = 0) -> list[Trial]:
    """Return up to TRIAL_COUNTS random trials for each side with an unconfounded target trial."""
    trials = list_trials(calls, with_shared_sessions=True)
    counts: Counter[tuple[int, int, str, bool]] = Counter()
    sample = []
    for index in np.random.default_rng(seed).permutation(len(trials)):
        trial = trials[index]
        key = trial.enrollment_index, trial.side_index, trial.confound, trial.is_target
        counts[key] += 1
        if counts[key] <= TRIAL_COUNTS.get((trial.confound, trial.is_target), 0):
            sample.append(trial)
    return sorted(t for t in sample if counts[t.enrollment_index, t.side_index, "none", True])


def train_background_model(cache: Cache) -> recognition.RecognitionModel:
    """Train on each side of Harper Valley's development calls, and on simulated sessions."""
    recordings = load_calls("development").recordings
    speakers = list_background_speakers()[::BACKGROUND_SPEAKER_STRIDE]
    input_hash = hash_inputs(list_audio_files(speakers), hash_recordings(recordings))
    call_jobs = [(recording, recording.reference) for recording in recordings]
    speaker_jobs = [(speaker,) for speaker in speakers]
    real = cache.run_jobs("development sides", _extract_cluster_features, call_jobs, input_hash)
    simulated = cache.run_jobs("background", _simulate_session_features, speaker_jobs, input_hash)

    def train_model() -> recognition.RecognitionModel:
        sessions = [x for sides in real for x in sides.values()]
        labels = [f"harper-valley-{person}" for sides in real for person in sides]
        sessions += itertools.chain(*simulated)
        labels += [speaker.name for speaker in speakers for _ in range(SESSIONS_PER_SPEAKER)]
        return recognition.train_recognition_model(sessions, labels, **SETTINGS)

    return cache.run_jobs("train", train_model, [()], hash_values(input_hash, SETTINGS))[0]


def extract_side_supervectors(recording: Recording, hypothesis: Turns, ubm: GMM) -> Array:
    """Return the supervector of each side's cluster, sorted by the side's label: shape (2, D).

    A side's cluster is the one that the scorer maps to it, as the paper selects the enrollment
    cluster by its match with the reference. A single cluster serves for both sides.
    """
    features = _extract_cluster_features(recording, hypothesis)
    mapping = diarlib.score(recording.reference, hypothesis).mapping if hypothesis else {}
    cluster_by_side = {side: cluster for cluster, side in mapping.items()}
    unmapped = [cluster for cluster in features if cluster not in mapping] or list(features)
    sides = sorted(recording.reference.speakers)
    clusters = [cluster_by_side.get(side, unmapped[0]) for side in sides]
    return np.array([recognition.extract_session_supervector(ubm, features[k]) for k in clusters])


def compute_score_matrices(
    model: recognition.RecognitionModel, supervectors: Mapping[str, Array]
) -> dict[str, Array]:
    """Score every side against every side, in each of CONDITIONS and in two ablations."""
    scores = {
        f"{enrollment}/{test}": recognition.score_trials(
            model, supervectors[enrollment], supervectors[test]
        )
        for enrollment, test in CONDITIONS
    }
    oracle = supervectors["reference"]
    scores["no NAP"] = recognition.score_trials(replace(model, U=model.U[:, :0]), oracle, oracle)
    scores["no normalisation"] = recognition.score_trials(model, oracle, oracle, s_norm=False)
    return scores


def score_trials(
    calls: RecordingSet, trials: list[Trial], score_matrices: Mapping[str, Array]
) -> list[Row]:
    """Return a row for each trial. Its score is the maximum over the test call's two clusters."""
    rows = []
    for enrollment, side_index, test, _, confound in trials:
        side = _get_sides(calls, enrollment)[side_index]
        test_roles = {other.person: other.role for other in _get_sides(calls, test)}
        row: Row = {"train": calls.recordings[enrollment].name, "person": side.person}
        row |= {"test": calls.recordings[test].name, "people": " ".join(test_roles)}
        for condition, matrix in score_matrices.items():
            pair = matrix[2 * enrollment + side_index, 2 * test : 2 * test + 2]
            row[condition] = round(float(pair.max()), 3)
        row |= {"confound": confound, "role": side.role}
        rows.append(row | {"test_role": test_roles.get(side.person, "")})
    return rows


def _get_sides(calls: RecordingSet, index: int) -> list[Side]:
    """Return the sides of the call at `index`, sorted by label."""
    return sorted(calls.sides[calls.recordings[index].name], key=lambda side: side.speaker)


def _classify_trial(enrollment: list[Side], side_index: int, test: list[Side]) -> tuple[bool, str]:
    """Return a trial's `is_target` and `confound`, from the sides of its two calls."""
    side, partner = enrollment[side_index], enrollment[1 - side_index]
    test_persons = [other.person for other in test]
    if side.session in [other.session for other in test]:
        confound = "both" if partner.person in test_persons else "session"
    else:
        confound = "partner" if partner.person in test_persons else "none"
    return side.person in test_persons, confound


def _score_system(calls: RecordingSet, system_name: str, cache: Cache) -> float:
    """Return the pooled speaker error of one of SYSTEMS, as a fraction."""
    rows = evaluate_systems(f"by {system_name}", calls, {system_name: SYSTEMS[system_name]}, cache)
    return round(pool_scores(rows).speaker_error, 4)


def _simulate_session_features(speaker: Speaker) -> list[Array]:
    """Return each session's features: a random half of the utterances, over a random line."""
    rng = np.random.default_rng(list(speaker.name.encode()))
    utterances = [audio.concatenate_utterances([path], np.inf)[0].ravel() for path in speaker.files]
    sessions = []
    for _ in range(SESSIONS_PER_SPEAKER):
        indices = rng.permutation(len(utterances))[: (len(utterances) + 1) // 2]
        speech = audio.apply_random_channel(np.concatenate([utterances[i] for i in indices]), rng)
        speech = audio.apply_band_pass(speech)
        speech = audio.scale_to_level(speech, SPEECH_LEVEL_DB, speech)
        speech += audio.generate_line_noise(len(speech), rng.uniform(15, 35), rng)
        speech = audio.apply_codec(speech.clip(-1, 1), rng.choice(list(audio.CODECS)))
        sessions.append(_extract_speech_features(speech))
    return sessions


def _extract_speech_features(samples: Array) -> Array:
    """Return the warped features of the speech in mono `samples` at 8 kHz."""
    frames = run_front_end(recognition.FRONT_END, lambda _: [samples[None].astype(np.float32)])
    return recognition.select_speaker_features(frames)


def _extract_cluster_features(recording: Recording, turns: Turns) -> dict[str, Array]:
    """Return the warped features of each label in `turns`. No turns give one empty cluster."""
    frames = run_front_end(recognition.FRONT_END, open_audio(recording.audio).read_chunks)
    return {
        label: recognition.select_speaker_features(frames, [t for t in turns if t.speaker == label])
        for label in turns.speakers or [""]
    }


def _extract_set_supervectors(
    recordings: list[Recording], system_name: str, ubm: GMM, cache: Cache
) -> Array:
    """Return two supervectors for each call, from one of SYSTEMS or from the "reference"."""

    def extract_supervectors(recording: Recording, turns: tuple[diarlib.Turn, ...]) -> Array:
        return extract_side_supervectors(recording, Turns(turns), ubm)

    hypotheses = [recording.reference for recording in recordings]
    if system_name != "reference":
        [hypotheses] = diarize_set(f"by {system_name}", recordings, [SYSTEMS[system_name]], cache)
    jobs = list(zip(recordings, (hypothesis.turns for hypothesis in hypotheses), strict=True))
    input_hash = hash_values(hash_recordings(recordings), ubm.means.tolist())
    description = f"supervectors, {system_name}"
    return np.concatenate(cache.run_jobs(description, extract_supervectors, jobs, input_hash))
