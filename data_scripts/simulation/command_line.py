"""The command-line handling that the two simulators share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from joblib import Parallel, delayed

from data_scripts.corpora.speakers import LIBRISPEECH_SUBSETS


def create_parser(description: str, count_flag: str, count: int) -> argparse.ArgumentParser:
    """Return a parser with the common arguments. An option that is not given is left unset."""
    parser = argparse.ArgumentParser(description=description, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("split", choices=LIBRISPEECH_SUBSETS)
    add("output_directory", type=Path)
    add(count_flag, dest="count", type=int, default=count, help=f"the recording count ({count})")
    add("--seed", type=int, help="the random seed (0)")
    return parser


def run_simulator(parser: argparse.ArgumentParser, write_recording: Callable[..., Path]) -> None:
    """Call `write_recording(index, **arguments)` in parallel, for each recording index."""
    arguments = vars(parser.parse_args())
    indices = range(arguments.pop("count"))
    try:
        Parallel(n_jobs=-1)(delayed(write_recording)(index, **arguments) for index in indices)
    except ValueError as error:
        sys.exit(str(error))
