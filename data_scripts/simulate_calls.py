"""Write simulated telephone calls.

python -m data_scripts.simulate_calls test data/calls --calls 40
"""

from pathlib import Path
from typing import Any

from data_scripts.simulation.audio import CODECS
from data_scripts.simulation.calls import CallConditions, format_call_id, simulate_call, write_call
from data_scripts.simulation.command_line import create_parser, run_simulator


def _write_recording(
    index: int, split: str, output_directory: Path, sides: bool = False, **options: Any
) -> Path:
    conditions = CallConditions(**options)
    call = simulate_call(format_call_id(index, split, conditions), split, conditions)
    return write_call(call, output_directory, sides=sides)


def main() -> None:
    """Parse the arguments, and write the calls."""
    parser = create_parser("Simulate two-speaker telephone calls.", "--calls", 40)
    add = parser.add_argument
    add("--sides", action="store_true", help="also write each call in stereo, in sides/")
    add("--seconds", type=int, help="the duration of a call (300)")
    add("--no-overlap", dest="overlap", action="store_false", help="one speaker at a time")
    add("--share", type=float, help="the minor side's fraction of the speech, such as 0.1")
    add("--level-db", type=float, help="the maximum deviation of a side's level (3)")
    add("--snr-db", type=float, nargs=2, help="the range of signal-to-noise ratios (25 35)")
    add("--band", type=float, nargs=2, help="the pass band in Hz (300 3400)")
    add("--codec", choices=CODECS, help="(none)")
    add("--equalise", action="store_true", help="give both sides one long-term spectrum")
    add("--one-chapter", action="store_true", help="take each side from one recording session")
    add("--channel-change", type=float, help="the probability that a side's channel changes (0)")
    run_simulator(parser, _write_recording)


if __name__ == "__main__":
    main()
