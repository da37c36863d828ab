"""Download corpora into DIARLIB_DATA, or into `data/` if it is unset.

python -m data_scripts.download                the evaluation corpora
python -m data_scripts.download --training     the training and tuning corpora
python -m data_scripts.download NAME...        only these
python -m data_scripts.download --list         every corpus's name, size and status
"""

import argparse
import sys
from collections.abc import Mapping

import pooch

from data_scripts.corpora.catalog import CORPORA, EVALUATION_CORPORA, TRAINING_CORPORA
from data_scripts.corpora.installer import install_corpora
from data_scripts.corpora.paths import get_data_directory
from data_scripts.corpora.sources import Corpus


def install_or_exit(corpora: Mapping[str, Corpus], *, dry_run: bool) -> None:
    """Install `corpora` in the data directory. Exit with one line for each that failed."""
    pooch.get_logger().setLevel("WARNING")
    try:
        errors = install_corpora(corpora, get_data_directory(), dry_run=dry_run)
    except KeyboardInterrupt:
        errors = ["Interrupted. Run the same command to resume."]
    if errors:
        sys.exit("\n".join(errors))


def main() -> None:
    """Parse the arguments, and download."""
    parser = argparse.ArgumentParser(description="Download the corpora that are missing.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="corpora from --list (the evaluation corpora)")
    add("--training", action="store_true", help="select the training and tuning corpora")
    add("--list", action="store_true", help="print sizes and status, and download nothing")
    args = parser.parse_args()
    if unknown := set(args.names) - CORPORA.keys():
        parser.error(f"NAME must be one of {', '.join(CORPORA)}, got {min(unknown)!r}")
    names = [*args.names, *TRAINING_CORPORA] if args.training else args.names
    names = names or (CORPORA if args.list else EVALUATION_CORPORA)
    install_or_exit({name: CORPORA[name] for name in names}, dry_run=args.list)


if __name__ == "__main__":
    main()
