"""The files that come with diarlib: four recordings, and the trained models."""

import functools
from pathlib import Path

from diarlib.errors import DiarlibError
from diarlib.io.model_files import read_meeting_model, read_subspace_model
from diarlib.models.trained import MeetingModel, SubspaceModel

ASSETS = Path(__file__).parent / "assets"
MEETING_MODEL_FILE, SUBSPACE_MODEL_FILE = "meetings.npz", "subspace.npz"


def example(name: str = "call.wav") -> Path:
    """Return the path of an embedded recording or of its reference (`.rttm`).

    There are `call.wav`, `similar.wav`, `lopsided.wav` and `meeting.ogg`. Their voices are real,
    and each is assembled from telephone prompts: `CREDITS.md`, beside them, says whose.

    Example:
        >>> diarlib.example("meeting.ogg").is_file()
        True
    """
    names = sorted(path.name for path in ASSETS.iterdir() if path.suffix != ".npz")
    if name not in names:
        raise DiarlibError(f"name must be one of {', '.join(names)}, got {name!r}")
    return ASSETS / name


@functools.cache
def load_meeting_model() -> MeetingModel:
    """Return the shipped model of `ehmm` and `ehmm-fa`."""
    return read_meeting_model(ASSETS / MEETING_MODEL_FILE)


@functools.cache
def load_subspace_model() -> SubspaceModel:
    """Return the shipped model of `subspace`."""
    return read_subspace_model(ASSETS / SUBSPACE_MODEL_FILE)
