"""Look up annotation formats by name and by suffix, and dispatch to their readers and writers."""

from diarlib.annotation import Turns
from diarlib.errors import DiarlibError, check_type
from diarlib.io import captions, labels, rttm, tables
from diarlib.io.text import check_characters, convert_to_path
from diarlib.types import PathLike

SUFFIXES = {
    "rttm": ".rttm",
    "json": ".json",
    "csv": ".csv",
    "audacity": ".txt",
    "textgrid": ".TextGrid",
    "vtt": ".vtt",
    "srt": ".srt",
    "html": ".html",  # the report, which `display` renders
}
_ALIASES = {"txt": "audacity", "webvtt": "vtt"}
MULTI_RECORDING_FORMATS = "rttm", "json", "csv"
_WRITERS = {
    "rttm": rttm.format_rttm,
    "json": tables.format_json,
    "csv": tables.format_csv,
    "audacity": labels.format_audacity,
    "vtt": captions.format_vtt,
    "srt": captions.format_srt,
}


def get_format_by_suffix(path: PathLike) -> str | None:
    """Return the format that a path's suffix denotes, if any."""
    suffix = convert_to_path(path).suffix.lower()
    return next((name for name, known in SUFFIXES.items() if known.lower() == suffix), None)


def get_format_by_name(name: str) -> str:
    """Return the canonical name of a format, given its name in any case or its suffix."""
    check_type("format", name, str, "a string")
    key = name.lower().lstrip(".")
    if (canonical_name := _ALIASES.get(key, key)) not in SUFFIXES:
        raise DiarlibError(f"format must be one of {', '.join(SUFFIXES)}, got {name!r}")
    return canonical_name


def format_turns(turns: Turns, name: str, duration: float = 0) -> str:
    """Format turns in any format except html. A TextGrid spans at least `duration` seconds."""
    check_characters(turns, allow_controls=name == "json")  # JSON escapes them
    if name not in MULTI_RECORDING_FORMATS and len({turn.recording for turn in turns}) > 1:
        raise DiarlibError(f"{name} holds one recording: write each of by_recording()")
    return labels.format_textgrid(turns, duration) if name == "textgrid" else _WRITERS[name](turns)


def read_turns(path: PathLike) -> Turns:
    """Read diarlib's JSON by its suffix, and anything else as RTTM."""
    is_json = get_format_by_suffix(path) == "json" and not convert_to_path(path).is_dir()
    return tables.read_json(path) if is_json else rttm.read_rttm(path)
