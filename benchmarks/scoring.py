"""Time diarlib, pyannote.metrics and md-eval as they score all of AMI's references.

    python -m benchmarks.scoring

The hypothesis is the reference with jittered boundaries, and a random speaker in one turn in ten.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import diarlib
from benchmarks.timing import DIARLIB_COMMAND, run_single_threaded
from data_scripts.corpora.paths import RESULTS_DIRECTORY, find_corpus
from data_scripts.experiments.results import Row, write_results
from diarlib import Diarization, Turn

COLLAR = 0.25  # seconds on each side of a boundary; pyannote's collar is the total width
BOUNDARY_JITTER = 0.3  # the standard deviation, in seconds
RELABEL_PROBABILITY = 0.1
PYANNOTE_SCRIPT = f"""
import sys
from pyannote.database.util import load_rttm, load_uem
from pyannote.metrics.diarization import DiarizationErrorRate
reference, hypothesis, uem = load_rttm(sys.argv[1]), load_rttm(sys.argv[2]), load_uem(sys.argv[3])
metric = DiarizationErrorRate(collar={2 * COLLAR})
for name in reference:
    metric(reference[name], hypothesis[name].support(), uem=uem[name])
print(100 * abs(metric))
"""


def perturb_reference(reference: Diarization, rng: np.random.Generator) -> list[Turn]:
    """Return a hypothesis for one recording, with misses, false alarms and confusion."""
    turns, speakers = [], reference.speakers
    for turn in reference:
        boundaries = np.array([turn.start, turn.end]) + rng.normal(0, BOUNDARY_JITTER, 2)
        start, end = sorted(np.abs(boundaries).tolist())
        is_relabelled = rng.random() < RELABEL_PROBABILITY
        index = rng.integers(len(speakers)) if is_relabelled else speakers.index(turn.speaker)
        turns.append(Turn(start, end + 0.01, f"speaker_{index}", turn.recording))
    return turns


def _measure_scorers(reference: Path, hypothesis: Path, uem: Path) -> list[Row]:
    """Return each scorer's wall time, start-up included, and the DER that it prints."""
    diarlib_options = "--ref", reference, "--hyp", hypothesis, "--uem", uem, "--collar", COLLAR
    md_eval_options = "-r", reference, "-s", hypothesis, "-u", uem, "-c", COLLAR
    pyannote_command = [sys.executable, "-c", PYANNOTE_SCRIPT, reference, hypothesis, uem]
    rows = []
    for tool, command, der_pattern in (
        ("diarlib", [*DIARLIB_COMMAND, "score", *diarlib_options], r"total.*?([\d.]+)%"),
        ("md-eval", ["sctk", "md-eval", *md_eval_options], r"DIARIZATION ERROR = ([\d.]+)"),
        ("pyannote.metrics", pyannote_command, r"([\d.]+)"),
    ):
        start = time.perf_counter()
        output = run_single_threaded(*command).stdout
        seconds, der = time.perf_counter() - start, float(re.findall(der_pattern, output)[-1])
        rows.append({"tool": tool, "seconds": round(seconds, 2), "DER": round(der, 2)})
        print(rows[-1], flush=True)
    return rows


def main() -> None:
    """Write book/results/scoring_speed.csv."""
    rttm_paths, rng = find_corpus("ami/only_words").rglob("*.rttm"), np.random.default_rng(0)
    reference = Diarization(turn for path in rttm_paths for turn in diarlib.read(path))
    meetings = reference.by_recording().values()
    hypothesis = Diarization(turn for turns in meetings for turn in perturb_reference(turns, rng))
    uem_text = "".join(path.read_text() for path in find_corpus("ami/uems").rglob("*.uem"))
    with tempfile.TemporaryDirectory() as directory:
        reference.write(reference_path := Path(directory, "reference.rttm"))
        hypothesis.write(hypothesis_path := Path(directory, "hypothesis.rttm"))
        (uem_path := Path(directory, "all.uem")).write_text(uem_text)
        rows = _measure_scorers(reference_path, hypothesis_path, uem_path)
    settings = {"meetings": len(meetings), "turns": len(reference), "collar": COLLAR}
    write_results(RESULTS_DIRECTORY / "scoring_speed", rows, settings)


if __name__ == "__main__":
    main()
