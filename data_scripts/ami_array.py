"""Download the eight microphones of AMI's table array, with the references.

    python -m data_scripts.ami_array                    the 16 test meetings
    python -m data_scripts.ami_array ES2004a IS1009a    only these

Each meeting becomes one FLAC file under `ami/array` in the data directory.
"""

import argparse
import sys

from data_scripts.corpora.ami import describe_array_meeting
from data_scripts.corpora.turn_timing import load_meeting_timings
from data_scripts.download import install_or_exit
from diarlib.errors import DiarlibError


def main() -> None:
    """Parse the arguments, and download."""
    parser = argparse.ArgumentParser(description="Download AMI's microphone array.")
    parser.add_argument("names", nargs="*", metavar="MEETING", help="(the test meetings)")
    parser.add_argument("--list", action="store_true", help="print sizes, and download nothing")
    args = parser.parse_args()
    try:
        names = args.names or [turns[0].recording for turns in load_meeting_timings("test")]
        corpora = {name: describe_array_meeting(name) for name in names}
    except DiarlibError as error:
        sys.exit(str(error))
    install_or_exit(corpora, dry_run=args.list)


if __name__ == "__main__":
    main()
