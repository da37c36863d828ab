"""Evaluate the default system: its errors, speaker counts, confidence and ablations.

python -m data_scripts.subspace_experiments                  the book's results
python -m data_scripts.subspace_experiments --folder DIR     the same, on your own recordings
"""

from data_scripts.experiments.command_line import run_command
from data_scripts.experiments.subspace import MAX_RECORDING_COUNT, run_experiments

if __name__ == "__main__":
    run_command(run_experiments, "Evaluate the default system.", "--most", MAX_RECORDING_COUNT)
