"""Locate the repository, the data directory and the corpora in it."""

import os
from pathlib import Path

from diarlib.errors import DiarlibError

REPOSITORY_ROOT = Path(__file__).parents[2]
RESULTS_DIRECTORY = REPOSITORY_ROOT / "book/results"
CACHE_DIRECTORY = REPOSITORY_ROOT / "data/cache"


def get_data_directory() -> Path:
    """Return the value of DIARLIB_DATA, or `data/` in the repository if it is unset."""
    return Path(os.environ.get("DIARLIB_DATA") or REPOSITORY_ROOT / "data").absolute()


def find_corpus(relative_path: str) -> Path:
    """Return the path of a corpus, or of a part of one, in the data directory."""
    path = get_data_directory() / relative_path
    if not path.exists():
        raise DiarlibError(
            f"{path}: not found. Run `make data` or `make training-data`, or set DIARLIB_DATA"
        )
    return path
