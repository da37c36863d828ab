"""Write simulated meetings.

python -m data_scripts.simulate_meetings test data/meetings --meetings 4
"""

from pathlib import Path
from typing import Any

from data_scripts.simulation.command_line import create_parser, run_simulator
from data_scripts.simulation.meetings import MeetingConditions, write_simulated_meeting


def _write_recording(index: int, split: str, output_directory: Path, **options: Any) -> Path:
    return write_simulated_meeting(index, split, MeetingConditions(**options), output_directory)


def main() -> None:
    """Parse the arguments, and write the meetings."""
    parser = create_parser("Simulate meetings recorded by a microphone array.", "--meetings", 20)
    add = parser.add_argument
    add("--seconds", type=int, nargs=2, help="the range of durations (600 900)")
    add("--people", type=int, nargs=2, help="the range of speaker counts (4 7)")
    add("--microphones", type=int, help="the microphone count (4)")
    add("--rt60", type=float, nargs=2, help="the range of reverberation times (0.3 0.55)")
    add("--snr-db", type=float, nargs=2, help="the range of signal-to-noise ratios (15 22)")
    add("--head-movement", type=float, help="a mouth position's standard deviation in m (0.12)")
    run_simulator(parser, _write_recording)


if __name__ == "__main__":
    main()
