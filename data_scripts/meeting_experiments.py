"""Run the experiments of Tomasek et al. A rerun computes only what is missing.

python -m data_scripts.meeting_experiments                  the book's results
python -m data_scripts.meeting_experiments --folder DIR     Tables 1 to 5, on your own meetings
"""

from data_scripts.experiments.command_line import run_command
from data_scripts.experiments.meetings import SIMULATED_MEETING_COUNT, run_experiments

if __name__ == "__main__":
    description = "Repeat the experiments of Tomasek et al. (2010)."
    run_command(run_experiments, description, "--meetings", SIMULATED_MEETING_COUNT)
