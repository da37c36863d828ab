"""The experiments of Tomasek et al. on AMI's meetings, and two more in simulated rooms."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from data_scripts.corpora.ami import load_meetings
from data_scripts.corpora.speakers import list_audio_files, list_speakers
from data_scripts.corpora.turn_timing import load_meeting_timings
from data_scripts.experiments import runner
from data_scripts.experiments.cache import Cache, hash_inputs
from data_scripts.experiments.results import Row, print_summary, write_results
from data_scripts.experiments.runner import System
from data_scripts.simulation.meetings import MeetingConditions, write_simulated_meeting
from data_scripts.simulation.rooms import ROOM_RATE
from data_scripts.train import prepare_meetings
from diarlib.annotation import Turns, convert_to_regions
from diarlib.api import configure_pipeline
from diarlib.evaluation.corpus import Recording, load_corpus
from diarlib.features import beamforming
from diarlib.io.audio import open_audio
from diarlib.models.trained import MIN_SEGMENT_DURATIONS
from diarlib.pipelines.pipeline import Pipeline, run_pipeline
from diarlib.resources import load_meeting_model
from diarlib.training.meetings import train_subspaces

REPORTED_SPLITS = "development-report", "test"
SIMULATED_MEETING_COUNT = 4
NOISY_SNR_DB = (0.0, 7.0)

EHMM: System = {"method": "ehmm", "speakers": None}
EHMM_FA: System = {"method": "ehmm-fa", "speakers": None}
AS_PUBLISHED: System = {"quiet_fraction": 0, "merge_threshold": 1}
BASELINE = EHMM | AS_PUBLISHED
FA_ONLY = EHMM_FA | AS_PUBLISHED | {"final_resegmentation": False}
TABLE_SYSTEMS: dict[str, System] = {
    "baseline": BASELINE,
    "speaker, keep": FA_ONLY | {"variability": "speaker", "iterations": 1},
    "speaker, discard": FA_ONLY | {"variability": "speaker", "iterations": 1, "keep_ux": False},
    "segment, keep": FA_ONLY | {"iterations": 1},
    "segment, discard": FA_ONLY | {"iterations": 1, "keep_ux": False},
    **{f"{seconds} s": FA_ONLY | {"min_segment": seconds} for seconds in MIN_SEGMENT_DURATIONS},
    "FA + resegmentation": EHMM_FA | AS_PUBLISHED,
}
SYSTEMS: dict[str, System] = TABLE_SYSTEMS | {
    "per segment": FA_ONLY | {"per_segment": True},
    "baseline, seed 1": BASELINE | {"seed": 1},
    "E-HMM alone": BASELINE | {"passes": 0},
    "no quiet frames": EHMM | {"merge_threshold": 1},
    "ehmm": EHMM,
    "ehmm-fa": EHMM_FA,
    "ehmm-fa, seed 1": EHMM_FA | {"seed": 1},
    "oracle count": EHMM_FA | {"speakers": "reference"},
    "oracle VAD": EHMM_FA | {"speech": "reference"},
}
HEAD_SYSTEMS = {name: SYSTEMS[name] for name in ("segment, keep", "segment, discard")}
MICROPHONE_SYSTEMS = {"ehmm": EHMM}


def run_experiments(
    input_directory: Path | None, meeting_count: int, results_directory: Path, cache: Cache
) -> None:
    """Diarize each set with its systems, and write `meetings.csv`."""
    settings: Row = {"code": cache.code_hash, "scoring": runner.SCORING}
    settings["systems"] = {name: runner.resolve_settings(SYSTEMS[name]) for name in SYSTEMS}
    rows = []
    if input_directory:
        rows += evaluate_set("own meetings", load_corpus(input_directory), SYSTEMS, cache)
    else:
        for split in REPORTED_SPLITS:
            rows += evaluate_set(split, load_meetings(split).recordings, SYSTEMS, cache)
        simulated_rows, settings["simulation"] = _run_simulations(meeting_count, cache)
        rows += simulated_rows
    write_results(results_directory / "meetings", rows, settings)
    print_summary(rows, "der")


def evaluate_set(
    set_name: str, meetings: list[Recording], systems: Mapping[str, System], cache: Cache
) -> list[Row]:
    """Return a row for each meeting and system. A meeting is one job."""
    jobs, input_hash = [(m, systems) for m in meetings], runner.hash_recordings(meetings)
    results = cache.run_jobs(f"diarize {set_name}", evaluate_meeting, jobs, input_hash)
    return [{"set": set_name, **row} for rows in results for row in rows]


def evaluate_meeting(meeting: Recording, systems: Mapping[str, System]) -> list[Row]:
    """Diarize one meeting with each system, and score it. Systems share equal stages' outputs."""
    outputs: dict[str, object] = {}
    rows = []
    for name, system in systems.items():
        options: System = {**system}
        regions = (
            convert_to_regions(meeting.reference, meeting.name)
            if options.pop("speech", None)
            else None
        )
        if options["speakers"] == "reference":
            options["speakers"] = len(meeting.reference.speakers)
        pipeline = _share_stages(configure_pipeline(**options), outputs, regions is not None)
        turns = run_pipeline(pipeline, open_audio(meeting.audio).read_chunks, regions).turns
        hypothesis = Turns(replace(turn, recording=meeting.name) for turn in turns)
        strict = runner.score_hypothesis(meeting, hypothesis, collar=0, skip_overlap=False)
        row: Row = {"system": name, "recording": meeting.name}
        row |= {"people": len(meeting.reference.speakers), "found": len(hypothesis.speakers)}
        row |= runner.score_hypothesis(meeting, hypothesis)
        rows.append(row | {f"strict_{key}": seconds for key, seconds in strict.items()})
    return rows


def compute_ux_variance(meetings: list[Recording]) -> float:
    """Train the inter-segment U on `meetings`. Return Ux's variance, as a fraction of the UBM's."""
    ubm = load_meeting_model().second_ubm
    U = train_subspaces(ubm, prepare_meetings(meetings))[0]["segment_1"]
    return float(ubm.weights @ np.sum(U**2, axis=2).mean(axis=1))


def _share_stages(pipeline: Pipeline, outputs: dict[str, object], oracle_vad: bool) -> Pipeline:
    """Memoize the slow stages in `outputs`, by their settings and those of the earlier stages.

    The model is not part of the key, so the systems' models may differ only in U.
    """

    def run_stage(stage: Callable[[object], object], key: str, stage_input: object) -> object:
        if key not in outputs:
            outputs[key] = stage(stage_input)
        return outputs[key]

    stages: dict[str, Any] = {}
    key = ""
    for name in "extract_features", "detect_speech", "embed", "cluster":
        stage = getattr(pipeline, name)
        settings = {k: v for k, v in stage.keywords.items() if k != "model"}
        key += repr((name, settings, name == "embed" and oracle_vad))
        stages[name] = partial(run_stage, stage, key)
    return replace(pipeline, **stages)


def _run_simulations(count: int, cache: Cache) -> tuple[list[Row], Row]:
    """Compare moving heads with still ones, and an array with one of its microphones."""
    moving, still, noisy = (
        _simulate_meetings(count, MeetingConditions(**changes), cache)
        for changes in ({}, {"head_movement": 0}, {"snr_db": NOISY_SNR_DB})
    )
    convert = partial(_convert_to_mono, cache=cache)
    beams = {"moving": convert(moving, beamform=True), "still": convert(still, beamform=True)}
    sets = {
        "beam": (beams["moving"], HEAD_SYSTEMS | MICROPHONE_SYSTEMS),
        "still heads": (beams["still"], HEAD_SYSTEMS),
        "one microphone": (convert(moving, beamform=False), MICROPHONE_SYSTEMS),
        "noisy beam": (convert(noisy, beamform=True), MICROPHONE_SYSTEMS),
        "noisy microphone": (convert(noisy, beamform=False), MICROPHONE_SYSTEMS),
    }
    rows = [row for name in sets for row in evaluate_set(name, *sets[name], cache)]
    return rows, {
        "LibriSpeech files": list_speakers("test")[0].files[0].suffix,
        "conditions": asdict(MeetingConditions()) | {"noisy snr_db": NOISY_SNR_DB},
        "variance of Ux": {name: compute_ux_variance(beams[name]) for name in beams},
    }


def _simulate_meetings(count: int, conditions: MeetingConditions, cache: Cache) -> list[Recording]:
    """Return the test speakers' first `count` meetings, as files in the cache."""
    timings = [timing.turns for timing in load_meeting_timings("test")]
    input_hash = hash_inputs(list_audio_files(list_speakers("test")), timings, conditions)
    jobs = [(index, "test", conditions, cache.directory / input_hash) for index in range(count)]
    cache.run_jobs("simulate meetings", write_simulated_meeting, jobs, input_hash)
    return load_corpus(cache.directory / input_hash)[:count]


def _convert_to_mono(meetings: list[Recording], cache: Cache, *, beamform: bool) -> list[Recording]:
    """Cache each meeting's beamformer output or first microphone."""
    input_hash = hash_inputs((meeting.audio for meeting in meetings), beamform)
    paths = [cache.directory / input_hash / f"{index}.wav" for index in range(len(meetings))]
    pairs = list(zip(meetings, paths, strict=True))
    jobs = [(meeting.audio, beamform, path) for meeting, path in pairs]
    cache.run_jobs("beamform" if beamform else "select a microphone", _write_mono, jobs, input_hash)
    return [replace(meeting, audio=path) for meeting, path in pairs]


def _write_mono(input_path: Path, beamform: bool, output_path: Path) -> None:
    read_chunks = open_audio(input_path).read_chunks
    chunks = beamforming.beamform(read_chunks)[0] if beamform else read_chunks(ROOM_RATE)
    output_path.parent.mkdir(exist_ok=True)
    soundfile.write(output_path, np.concatenate([chunk[0] for chunk in chunks]), ROOM_RATE, "FLOAT")
