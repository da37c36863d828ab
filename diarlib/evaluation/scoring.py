"""The public scoring function, which accepts turns or paths."""

import os
from collections.abc import Iterable, Mapping, Sequence

from diarlib.annotation import Turn, Turns, convert_to_regions
from diarlib.errors import check_type
from diarlib.evaluation.der import Score
from diarlib.evaluation.matching import score_recordings
from diarlib.io.formats import read_turns
from diarlib.io.rttm import read_uem
from diarlib.io.text import convert_to_path
from diarlib.types import PathLike, Region

type Uem = PathLike | Mapping[str, Sequence[Region]] | Sequence[Region]


def load_turns(turns: Iterable[Turn] | PathLike, name: str = "turns") -> Turns:
    """Convert the parameter `name`, which is turns or the path of a file or directory, to Turns."""
    if isinstance(turns, str | os.PathLike):
        return read_turns(turns)
    check_type(name, turns, Iterable, "a path or an iterable of Turn objects")
    return turns if isinstance(turns, Turns) else Turns(turns)


def score(
    reference: Iterable[Turn] | PathLike,
    hypothesis: Iterable[Turn] | PathLike,
    *,
    uem: Uem | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
) -> Score:
    """Compare a hypothesis with a reference, as NIST's md-eval does.

    Args:
        reference: The reference turns of one or more recordings, or a path that `read` takes.
            Its NOSCORE and NON-LEX lines exclude time from scoring.
        hypothesis: The turns to evaluate, in the same forms.
        uem: The regions to score: a UEM file or directory, (start, end) pairs, or such pairs by
            recording id. By default, from the first reference turn to the last.
        collar: Seconds excluded on each side of every boundary of a reference turn.
        skip_overlap: Exclude the time in which reference turns overlap.

    Returns:
        The pooled score, with each recording's own under `recordings`.

    Example:
        >>> from diarlib import Turn
        >>> diarlib.score([Turn(0, 6, "Ann"), Turn(6, 10, "Bob")], [Turn(0, 10, "x")]).der
        0.4
    """
    reference, hypothesis = load_turns(reference, "reference"), load_turns(hypothesis, "hypothesis")
    regions = None if uem is None else _load_uem(uem, {turn.recording for turn in reference})
    return score_recordings(
        reference, hypothesis, regions, collar=collar, skip_overlap=skip_overlap
    )


def _load_uem(uem: Uem, recordings: set[str]) -> dict[str, list[Region]]:
    if isinstance(uem, str | os.PathLike):
        return read_uem(convert_to_path(uem, "uem"), recordings)
    check_type("uem", uem, Iterable, "a path, (start, end) pairs, or such pairs by recording id")
    if not isinstance(uem, Mapping):
        uem = dict.fromkeys(recordings, tuple(uem))  # an iterator can be consumed only once
    for recording in uem:
        check_type("each key of uem", recording, str, "a recording id")
    return {recording: convert_to_regions(regions, recording) for recording, regions in uem.items()}
