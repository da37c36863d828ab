"""All of Aronowitz's experiments: diarization (§4), and then speaker recognition (§5)."""

from dataclasses import asdict
from pathlib import Path

from data_scripts.corpora.harper_valley import load_calls
from data_scripts.corpora.paths import find_corpus
from data_scripts.corpora.recording_sets import SIDES_FILE
from data_scripts.corpora.speakers import list_speakers
from data_scripts.experiments import calls, nap_study, recognition, runner
from data_scripts.experiments.cache import Cache
from data_scripts.experiments.results import Row, print_summary, write_results

SIMULATED_CALL_COUNT = 40


def run_experiments(
    input_directory: Path | None, call_count: int, results_directory: Path, cache: Cache
) -> None:
    """Run on the corpora, with `call_count` simulated calls, or on the user's own directory."""
    if input_directory:
        _run_on_directory(input_directory, results_directory, cache)
    else:
        run_on_corpora(call_count, results_directory, cache)
        recognition.run_experiment(None, results_directory, cache)


def run_on_corpora(call_count: int, results_directory: Path, cache: Cache) -> None:
    """Run every system and the NAP study on the long test calls, and the main ones elsewhere."""
    long_calls = load_calls("test-long")
    other_sets = {
        "short calls": load_calls("test"),
        "room": calls.load_call_directory(find_corpus("sarawakmalay")),
        "lopsided": calls.simulate_call_set("lopsided", "test", call_count, calls.LOPSIDED, cache),
    }
    rows = runner.evaluate_systems("long calls", long_calls, calls.SYSTEMS, cache)
    for name, recording_set in other_sets.items():
        systems = {system: calls.SYSTEMS[system] for system in calls.MAIN_SYSTEMS}
        rows += runner.evaluate_systems(name, recording_set, systems, cache)
    suffix = list_speakers("test")[0].files[0].suffix
    settings = {"LibriSpeech files": suffix, "lopsided": asdict(calls.LOPSIDED)}
    _write_call_results(rows, settings, results_directory, cache)
    rows = nap_study.run_study(long_calls.recordings, cache)
    write_results(results_directory / "nap_study", rows, {"code": cache.code_hash} | nap_study.GRID)


def _run_on_directory(input_directory: Path, results_directory: Path, cache: Cache) -> None:
    recording_set = calls.load_call_directory(input_directory)
    rows = runner.evaluate_systems("own", recording_set, calls.SYSTEMS, cache)
    _write_call_results(rows, {}, results_directory, cache)
    if recording_set.sides:
        recognition.run_experiment(recording_set, results_directory, cache)
    else:
        print(f"Speaker recognition skipped: {input_directory} has no {SIDES_FILE}.")


def _write_call_results(rows: list[Row], settings: Row, directory: Path, cache: Cache) -> None:
    systems = {name: runner.resolve_settings(system) for name, system in calls.SYSTEMS.items()}
    settings = {"code": cache.code_hash, "scoring": runner.SCORING, **settings, "systems": systems}
    write_results(directory / "calls", rows, settings)
    print_summary(rows, "speaker_error")
