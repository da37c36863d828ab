"""The systems and the call sets of Aronowitz's diarization experiments (§4)."""

import sys
from pathlib import Path

from data_scripts.corpora.recording_sets import SIDES_FILE, RecordingSet, Side, read_sides
from data_scripts.corpora.speakers import list_audio_files, list_speakers
from data_scripts.corpora.turn_timing import load_call_timings
from data_scripts.experiments.cache import Cache, hash_inputs
from data_scripts.experiments.runner import System
from data_scripts.simulation.calls import CallConditions, format_call_id, simulate_call, write_call
from diarlib.errors import DiarlibError
from diarlib.evaluation.corpus import load_corpus
from diarlib.pipelines.aronowitz import AS_PUBLISHED

LOPSIDED = CallConditions(seconds=180, share=0.1, one_chapter=True)
PROPOSED: System = {"method": "nap", **AS_PUBLISHED}
SYSTEMS: dict[str, System] = {
    "proposed": PROPOSED,
    "no NAP": PROPOSED | {"method": "pca"},
    "BIC": {"method": "bic"},
    "warping": PROPOSED | {"warping": True},
    "deltas": PROPOSED | {"deltas": True},
    "reference speech": PROPOSED | {"speech": "reference"},
    **{f"GMM order {order}": PROPOSED | {"gmm_order": order} for order in (8, 16, 32, 128)},
    **{f"NAP order {order}": PROPOSED | {"nap_order": order} for order in (2, 5, 10, 45, 100)},
    "no resegmentation": PROPOSED | {"passes": 0},
    "no NAP, no resegmentation": PROPOSED | {"method": "pca", "passes": 0},
    "fNAP in resegmentation": PROPOSED | {"fnap": True},
    "fNAP before BIC": {"method": "bic", "fnap": True},
    "repair alone": PROPOSED | {"exclude_changes": True},
    "default, no repair": {"method": "nap", "exclude_changes": False},
    "default, no drift removal": {"method": "nap", "drift": 0},
    "default, b = 0": {"method": "nap", "calibrate": False},
    "BIC, growing window": {"method": "bic", "growing_window": True, "change_penalty": 2},
    "default nap": {"method": "nap"},
    "default pca": {"method": "pca"},
    "BIC, count not given": {"method": "bic", "speakers": None},
    "one speaker": {"method": "bic", "speakers": 1},
}
MAIN_SYSTEMS = "proposed", "BIC", "default pca", "default nap", "default, b = 0", "one speaker"


def load_call_directory(directory: Path) -> RecordingSet:
    """Return a directory's two-speaker recordings, with their sides if it has a `sides.csv`."""
    recordings = load_corpus(directory)
    calls = [recording for recording in recordings if len(recording.reference.speakers) == 2]
    if not calls:
        raise DiarlibError(f"{directory}: no recording has exactly 2 speakers")
    if skipped_count := len(recordings) - len(calls):
        message = f"skipped {skipped_count} recordings that do not have exactly 2 speakers"
        print(f"{directory}: {message}", file=sys.stderr)
    sides_path = directory / SIDES_FILE
    return RecordingSet(calls, read_sides(sides_path, calls) if sides_path.exists() else {})


def simulate_call_set(
    set_name: str, split: str, count: int, conditions: CallConditions, cache: Cache
) -> RecordingSet:
    """Return a split's first `count` calls, as files in the cache."""
    timings = [timing.turns for timing in load_call_timings(split)]
    input_hash = hash_inputs(list_audio_files(list_speakers(split)), timings, conditions)
    directory = cache.directory / input_hash
    names = [format_call_id(index, split, conditions) for index in range(count)]
    jobs = [(name, split, conditions, directory) for name in names]
    sides = cache.run_jobs(f"simulate {set_name}", _write_simulated_call, jobs, input_hash)
    recordings = [recording for recording in load_corpus(directory) if recording.name in names]
    return RecordingSet(recordings, dict(zip(names, sides, strict=True)))


def _write_simulated_call(
    name: str, split: str, conditions: CallConditions, directory: Path
) -> list[Side]:
    """Write one call, and return its sides. The session is the first chapter used."""
    call = simulate_call(name, split, conditions)
    write_call(call, directory)
    return [
        Side(speaker.name, speaker.name, speaker.files[0].parent.name, speaker.sex)
        for speaker in call.speakers
    ]
