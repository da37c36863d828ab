"""Parse a SubRip (SRT) or WebVTT transcript into lines of plain text."""

import html
import itertools
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from diarlib.annotation import Turn
from diarlib.errors import DiarlibError, check_type
from diarlib.io.text import CONTROL_CHARACTER, convert_to_path, read_text
from diarlib.types import PathLike

_TIMESTAMP = r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d?)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"\s*{_TIMESTAMP}\s*-->\s*{_TIMESTAMP}(?:\s.*)?")
# Also matches a malformed timing row, which must be an error and not text.
_TIMING_CANDIDATE = re.compile(r"\s*(?:[^\s:]+:\d\S*\s*-->|\S+\s*-[- ]?>\s*\d+:\d\d:\d)")
_VTT_METADATA_BLOCK = re.compile(r"\n\n(?:NOTE(?!\S)|(?:STYLE|REGION)(?!.)).*(?:\n.+)*")
_MARKUP = re.compile(
    r"<v ([^<>]*)>\1(?:: |$)"  # a voice tag and its visible label, as format_vtt writes them
    r"|</?(?:[biuc]|ruby|rt)(?:\.[^<>\s]*)?>|</?(?:v|lang|font)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
_UNPRINTABLE = re.compile(rf"\x1b\[[\d;]*m|\ufeff|{CONTROL_CHARACTER.pattern}")  # ANSI colours too
_MAX_TRANSITION_SECONDS = 0.05  # YouTube scrolls its rolling captions with cues of 10 ms
_MAX_ROLLING_ROWS = 4  # the largest roll-up window of broadcast captions (CEA-608)

logger = logging.getLogger("diarlib")


@dataclass(frozen=True, slots=True)
class Line(Turn):
    """A turn with its words, as `text`. Its speaker is "" if no turn was near it."""

    text: str = ""

    def __post_init__(self) -> None:
        Turn.__post_init__(self)
        check_type("text", self.text, str, "a string")


def read_lines(path: PathLike) -> list[Line]:
    """Read the cues of an SRT or WebVTT file as plain text, without speakers."""
    content = _UNPRINTABLE.sub("", read_text(convert_to_path(path, "transcript")))
    rows = re.split(r"\r{0,2}\n|\r", content)
    is_vtt = next(filter(str.strip, rows), "").lstrip().startswith("WEBVTT")
    timing_indices = [index for index, row in enumerate(rows) if _TIMING_CANDIDATE.match(row)]
    if not timing_indices and not is_vtt and any(map(str.strip, rows)):
        raise DiarlibError(f"{path}: not an SRT or WebVTT transcript: no line holds two times")
    is_unpadded = _has_unpadded_milliseconds(rows[index] for index in timing_indices)
    is_numbered = bool(timing_indices) and "".join(rows[: timing_indices[0]]).strip()[-1:] == "1"
    lines, reversed_indices = list[Line](), list[int]()
    for index, next_index in itertools.pairwise([*timing_indices, len(rows)]):
        body = [row.strip() for row in rows[index + 1 : next_index]]
        if next_index < len(rows):
            body = _remove_next_identifier(body, is_vtt, len(lines) + 2 if is_numbered else None)
        try:
            start, end = _parse_timing(rows[index], is_unpadded)
            lines.append(Line(start, max(start, end), "", text=_extract_text(body, is_vtt)))
        except ValueError as error:  # html.unescape raises one too, for a very long number
            raise DiarlibError(f"{path}, line {index + 1}: {error}") from None
        if end < start:
            reversed_indices.append(index)
    if reversed_indices:
        logger.warning(
            "%s, line %d: a cue ends before it starts, so its end was set to its start (%d in all)",
            *(path, reversed_indices[0] + 1, len(reversed_indices)),
        )
    return _collapse_rolling_captions(lines)


def _remove_next_identifier(body: list[str], is_vtt: bool, next_number: int | None) -> list[str]:
    """Remove the next cue's number or name from the rows between two timing rows."""
    if body and body[-1] and (body[-2:-1] == [""] if is_vtt else body[-1].isdigit()):
        return body[:-1]
    *text, last_row = "\n".join(body).rstrip().split("\n")  # blank rows may be missing or doubled
    return text if next_number and last_row == str(next_number) else body


def _extract_text(body: list[str], is_vtt: bool) -> str:
    """Join a cue's rows, without blank rows, markup, or the WebVTT comments that follow it."""
    text = "\n".join(["", *body])
    if is_vtt:
        text = _VTT_METADATA_BLOCK.sub("", text)
    rows = _MARKUP.sub("", text.strip()).split("\n")
    text = "\n".join(filter(None, map(str.strip, rows)))
    return html.unescape(text) if is_vtt else text


def _has_unpadded_milliseconds(timing_rows: Iterable[str]) -> bool:
    """Detect the timestamps of older Microsoft Teams, in which `0:0:4.60` is 4.060 s.

    The evidence is an unpadded minute or second, or else fractions of several widths that have
    trailing zeros but no leading ones, which no decimal format produces.
    """
    timestamps = re.findall(_TIMESTAMP, " ".join(timing_rows))
    if any(
        len(seconds) == 1 or (hours and len(minutes) == 1)
        for hours, minutes, seconds, _ in timestamps
    ):
        return True
    fractions = {fraction for *_, fraction in timestamps} - {"", "0"}
    return (
        len(set(map(len, fractions))) > 1
        and any(fraction.endswith("0") for fraction in fractions)
        and not any(fraction.startswith("0") for fraction in fractions)
    )


def _parse_timing(row: str, is_unpadded: bool) -> list[float]:
    """Return the start and the end of a row such as `00:01:02,500 --> 00:01:04,000`."""
    if not (match := _TIMING.fullmatch(row)):
        raise DiarlibError(f"{row[:40]!r} is not two times, as in 00:01:02,500 --> 00:01:04,000")
    times = []
    for hours, minutes, seconds, fraction in itertools.batched(match.groups("0"), 4, strict=True):
        digits = fraction.zfill(3) if is_unpadded and not fraction.startswith("0") else fraction
        times.append(float(f"{3600 * int(hours) + 60 * int(minutes) + int(seconds)}.{digits}"))
    return times


def _collapse_rolling_captions(lines: Sequence[Line]) -> list[Line]:
    """Keep each row once if the cues scroll: each starts with the last rows of the one before.

    Scrolling must account for half of the cues, so an ordinary transcript keeps its repetitions.
    """
    collapsed, evidence = list(lines[:1]), 0
    for previous, line in itertools.pairwise(lines):
        repeated_count = _count_repeated_rows(previous, line)
        collapsed.append(replace(line, text="\n".join(line.text.split("\n")[repeated_count:])))
        if repeated_count and line.start - previous.end <= _MAX_TRANSITION_SECONDS:
            evidence += 2 if line.duration <= _MAX_TRANSITION_SECONDS else 1
    is_rolling = evidence >= max(2, len(lines) / 2)
    return [line for line in collapsed if line.text] if is_rolling else list(lines)


def _count_repeated_rows(previous: Line, line: Line) -> int:
    """Count the first rows of a cue that are the last rows of the previous cue.

    An identical cue is a repetition in the speech, unless it is as short as a transition.
    """
    previous_rows, rows = previous.text.splitlines(), line.text.splitlines()
    if rows == previous_rows and line.duration > _MAX_TRANSITION_SECONDS:
        return 0
    max_count = min(len(rows), _MAX_ROLLING_ROWS)
    return max((n for n in range(1, max_count + 1) if rows[:n] == previous_rows[-n:]), default=0)
