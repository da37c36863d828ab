"""The turn timing of real conversations, without audio. No conversation is in two splits."""

import functools
from pathlib import Path

from praatio import textgrid

from data_scripts.corpora.paths import find_corpus
from diarlib.annotation import Turn, Turns
from diarlib.io.rttm import read_rttm

PRIMOCK_DAYS = {"development": "12", "test": "345"}
AMI_SUBSETS = {"background": "train", "development": "dev", "test": "test"}


def load_call_timings(split: str) -> list[Turns]:
    """Return the turns of each of a split's two-speaker PriMock57 consultations."""
    directory = find_corpus("primock57/transcripts")
    return _read_textgrids(*sorted(directory.glob(f"day[{PRIMOCK_DAYS[split]}]_*.TextGrid")))


def load_meeting_timings(split: str) -> list[Turns]:
    """Return the turns of each of a split's AMI meetings."""
    return _read_rttm_directory(find_corpus(f"ami/only_words/rttms/{AMI_SUBSETS[split]}"))


@functools.cache
def _read_rttm_directory(directory: Path) -> list[Turns]:
    return list(read_rttm(directory).by_recording().values())


@functools.cache
def _read_textgrids(*paths: Path) -> list[Turns]:
    """Read files named `<conversation>_<side>.TextGrid`. A non-empty interval is speech."""
    turns = []
    for path in paths:
        name, side = path.stem.rsplit("_", 1)
        tier = textgrid.openTextgrid(str(path), includeEmptyIntervals=False).tiers[0]
        turns += [Turn(entry.start, entry.end, side, name) for entry in tier.entries]
    return list(Turns(turns).by_recording().values())
