"""NIST's formats: RTTM for speaker turns, and UEM for the regions to score.

SPEAKER <recording> <channel> <start> <duration> <NA> <NA> <speaker> <confidence> <NA>
<recording> <channel> <start> <end>
"""

from collections.abc import Collection, Iterable
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from diarlib.annotation import Event, Turn, Turns, check_seconds, normalize_id
from diarlib.errors import DiarlibError
from diarlib.io.files import AUDIO_SUFFIXES, list_files, write_text
from diarlib.io.rttm_speakers import EMPTY_FIELD, NUMBER_FIELD, parse_speaker_fields
from diarlib.io.text import read_records
from diarlib.types import PathLike, Region

_EVENT_TYPES = {
    "NOSCORE",
    "NON-LEX",
    "LEXEME",
    "SEGMENT",
    "SU",
    "EDIT",
    "FILLER",
    "IP",
    "CB",
    "A/P",
}
_IGNORED_TYPES = {"SPKR-INFO", "NO_RT_METADATA", "NON-SPEECH"}
_RTTM_REQUIRED_FIELD_COUNT = 8
_UEM_FIELD_COUNT = 4
_ORTHOGRAPHY_INDEX = 5  # the field after the duration, unless the recording id has spaces


class _Record(NamedTuple):
    """One RTTM line."""

    kind: str
    recording: str
    start: float
    end: float
    speaker_fields: tuple[str, ...]  # the name, the confidence and the lookahead time


def read_rttm(path: PathLike) -> Turns:
    """Read the turns and events of an RTTM file, or of every RTTM file in a directory."""
    turns, events = list[Turn](), list[Event]()
    for file in _find_files(path, ".rttm"):
        records = read_records(file, _parse_rttm_line, _RTTM_REQUIRED_FIELD_COUNT)
        speakers = parse_speaker_fields(
            {x.speaker_fields for x in records if x.kind == "SPEAKER"}, file
        )
        for kind, recording, start, end, speaker_fields in records:
            if kind == "SPEAKER":
                speaker, confidence = speakers[speaker_fields]
                turns.append(Turn(start, end, speaker, recording, confidence))
            else:
                events.append(Event(start, end, kind, recording))
    return Turns(turns, events)


def read_uem(path: PathLike, recordings: Collection[str] = ()) -> dict[str, list[Region]]:
    """Read each recording's scored regions from a UEM file, or from a directory of them.

    As in md-eval, an id may be a file path, such as `audio/call.sph` for `call`. `recordings`
    are the ids to match, if they are known, since an id can itself contain dots or slashes.
    """
    files = _find_files(path, ".uem")
    lines = [x for file in files for x in read_records(file, _parse_uem_line, _UEM_FIELD_COUNT)]
    unmatched = set(recordings) - {line.recording for line in lines}
    regions: dict[str, list[Region]] = {}
    for line in lines:
        name = line.recording
        recording = name if name in recordings else _convert_path_to_id(name, unmatched)
        regions.setdefault(recording, []).append((line.start, line.end))
    return regions


def format_rttm(turns: Iterable[Turn]) -> str:
    """Format turns as RTTM, to the millisecond. A space in a name becomes an underscore."""
    lines, original_names = [], dict[tuple[str, str], str]()
    for turn in turns:
        recording = normalize_id(turn.recording) or "audio"
        speaker = normalize_id(turn.speaker) or "<NA>"
        if (other := original_names.setdefault((recording, speaker), turn.speaker)) != turn.speaker:
            raise DiarlibError(f"{other!r} and {turn.speaker!r} would be one speaker in RTTM")
        start, end = round(turn.start, 3), round(turn.end, 3)
        times = f"{start:.3f} {end - start:.3f}"
        confidence = "<NA>" if turn.confidence is None else f"{turn.confidence:.3f}"
        lines.append(f"SPEAKER {recording} 1 {times} <NA> <NA> {speaker} {confidence} <NA>\n")
    return "".join(lines)


def write_rttm(turns: Iterable[Turn], path: PathLike) -> None:
    """Write turns to an RTTM file."""
    write_text(format_rttm(turns), path)


def _find_files(path: PathLike, suffix: str) -> list[Path]:
    if not (files := list_files(Path(path), suffix)):
        raise DiarlibError(f"{path}: no {suffix} file in this directory")
    return files


def _convert_path_to_id(name: str, recordings: Collection[str]) -> str:
    path = PureWindowsPath(name)  # accepts both kinds of separator
    default = path.stem if path.suffix.lower() in AUDIO_SUFFIXES else name.rpartition("/")[2]
    return next((x for x in (path.name, path.stem) if x in recordings), default)


def _parse_rttm_line(fields: list[str]) -> _Record | None:
    kind = fields[0].upper()
    if kind in _IGNORED_TYPES:
        return None
    if kind != "SPEAKER" and kind not in _EVENT_TYPES:
        raise DiarlibError(
            f"the first field must be an RTTM type such as SPEAKER, got {fields[0][:30]!r}"
        )
    required_count = _RTTM_REQUIRED_FIELD_COUNT if kind == "SPEAKER" else _ORTHOGRAPHY_INDEX
    if len(fields) < required_count:
        raise DiarlibError(f"a {kind} line needs {required_count} fields, got {len(fields)}")
    index = _find_orthography_index(fields)
    recording = normalize_id(" ".join(fields[1 : index - 3]))
    start_field, duration_field = fields[index - 2 : index]
    if kind != "SPEAKER" and EMPTY_FIELD.fullmatch(start_field):
        return None
    start = _parse_seconds(start_field, "start")
    is_point = kind != "SPEAKER" and EMPTY_FIELD.fullmatch(duration_field)
    end = start if is_point else round(start + _parse_seconds(duration_field, "duration"), 9)
    check_seconds("end", end)
    return _Record(kind, recording, start, end, tuple(fields[index + 2 :]))


def _find_orthography_index(fields: list[str]) -> int:
    """Return the index of the field after the duration, which spaces in the id increase."""
    is_word = fields[0].upper() == "LEXEME"  # its orthography may be a number
    if is_word and len(fields) <= _RTTM_REQUIRED_FIELD_COUNT + 2:
        return _ORTHOGRAPHY_INDEX
    for index in range(_ORTHOGRAPHY_INDEX, len(fields) - 2):
        if fields[index] == "<NA>" or (
            not NUMBER_FIELD.fullmatch(fields[index])
            and all(map(NUMBER_FIELD.fullmatch, fields[index - 2 : index]))
        ):
            return index
    return _ORTHOGRAPHY_INDEX


def _parse_uem_line(fields: list[str]) -> Turn:
    if len(fields) < _UEM_FIELD_COUNT:
        raise DiarlibError("a UEM line needs a recording, a channel, a start and an end")
    start, end = _parse_seconds(fields[-2], "start"), _parse_seconds(fields[-1], "end")
    return Turn(start, end, "", normalize_id(" ".join(fields[:-3])))


def _parse_seconds(field: str, name: str) -> float:
    try:
        seconds = float(field.rstrip("*"))  # NIST marks an estimated time with an asterisk
    except ValueError:
        raise DiarlibError(f"{name} must be a number, such as 1.25, got {field[:30]!r}") from None
    check_seconds(name, seconds)
    return seconds
