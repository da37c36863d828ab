"""The command line that the experiments share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from data_scripts.corpora.paths import CACHE_DIRECTORY, REPOSITORY_ROOT, RESULTS_DIRECTORY
from data_scripts.experiments.cache import Cache
from diarlib.errors import DiarlibError

# The arguments are: the user's recordings or None, the recording count, the results' directory.
type Experiments = Callable[[Path | None, int, Path, Cache], None]


def run_command(
    run_experiments: Experiments, description: str, count_flag: str, default_count: int
) -> None:
    """Parse the arguments, and run. `count_flag` sets the recording count of a simulated set."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--folder", type=Path, help="a directory of audio and RTTM files, in place of the corpora")
    add(count_flag, dest="count", type=int, default=default_count, help="per set (%(default)s)")
    add("--results", type=Path, help="(book/results for the full run, otherwise data/results)")
    add("--cache", type=Path, default=CACHE_DIRECTORY, help="(data/cache)")
    add("--jobs", type=int, default=-1, help="the process count (one per core)")
    args = parser.parse_args()
    if args.count < 1:
        parser.error(f"{count_flag} must be >= 1, got {args.count}")
    if args.jobs == 0:
        parser.error("--jobs must be >= 1, or -1 for one per core, got 0")
    is_full_run = args.count == default_count and not args.folder
    default_directory = RESULTS_DIRECTORY if is_full_run else REPOSITORY_ROOT / "data/results"
    input_directory = args.folder and args.folder.absolute()
    try:
        cache = Cache(args.cache, args.jobs)
        run_experiments(input_directory, args.count, args.results or default_directory, cache)
    except (DiarlibError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to resume.")
