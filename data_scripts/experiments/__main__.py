"""Run the experiments of Aronowitz's paper. A rerun computes only what is missing.

python -m data_scripts.experiments                  the book's results
python -m data_scripts.experiments --folder DIR     the same, on your own calls
"""

from data_scripts.experiments.aronowitz import SIMULATED_CALL_COUNT, run_experiments
from data_scripts.experiments.command_line import run_command

if __name__ == "__main__":
    run_command(
        run_experiments,
        "Repeat the experiments of Aronowitz (2010).",
        "--calls",
        SIMULATED_CALL_COUNT,
    )
