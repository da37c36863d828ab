"""Turns as rows, with unmodified names: JSON, which diarlib reads back, and CSV."""

import csv
import io
import json
import reprlib
from pathlib import Path

from diarlib.annotation import Turn, Turns
from diarlib.errors import DiarlibError, check_type
from diarlib.io.subtitles import Line
from diarlib.io.text import check_characters, read_bytes
from diarlib.types import PathLike

_FORMAT_VERSION = 1
_TURN_COLUMNS = "recording", "start", "end", "speaker", "confidence"
_REQUIRED_COLUMNS = "start", "end", "speaker"

type _Value = str | float | None


def get_column_names(turns: Turns) -> list[str]:
    """Return the names of the fields. Only a transcript has `text`."""
    has_text = any(isinstance(turn, Line) for turn in turns)
    return [*_TURN_COLUMNS, "text"] if has_text else [*_TURN_COLUMNS]


def _convert_to_rows(turns: Turns) -> list[dict[str, _Value]]:
    names = get_column_names(turns)
    return [{name: _round_number(getattr(turn, name, "")) for name in names} for turn in turns]


def _round_number(value: _Value) -> _Value:
    return value if value is None or isinstance(value, str) else round(float(value), 3)


def format_json(turns: Turns) -> str:
    """Format turns as one JSON object, with one turn in each line."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    body = ",".join(f"\n  {encode(row)}" for row in _convert_to_rows(turns))
    return f'{{"diarlib_format": {_FORMAT_VERSION}, "turns": [{body}\n]}}\n'


def read_json(path: PathLike) -> Turns:
    """Read the output of `format_json`. JSON is Unicode by specification."""
    data = read_bytes(Path(path))
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DiarlibError(f"{path}: not JSON in UTF-8: {error}") from None
    if not isinstance(content, dict) or not isinstance(content.get("turns"), list):
        raise DiarlibError(f'{path}: not diarlib\'s JSON, which has a list named "turns"')
    if (version := content.get("diarlib_format", _FORMAT_VERSION)) != _FORMAT_VERSION:
        raise DiarlibError(
            f"{path}: diarlib_format must be {_FORMAT_VERSION}, got {reprlib.repr(version)}"
        )
    turns = []
    for number, row in enumerate(content["turns"], start=1):
        try:
            check_type("a turn", row, dict, "a JSON object")
            names = {*_REQUIRED_COLUMNS, *row} & {*_TURN_COLUMNS, "text"}
            turns.append((Line if "text" in row else Turn)(**{x: row.get(x) for x in names}))
            check_characters(turns[-1:], allow_controls=True)
        except DiarlibError as error:
            raise DiarlibError(f"{path}, turn {number}: {error}") from None
    return Turns(turns)


def format_csv(turns: Turns) -> str:
    """Format turns as CSV, with a header."""
    file = io.StringIO()
    rows = (map(escape_csv_formula, row.values()) for row in _convert_to_rows(turns))
    csv.writer(file).writerows([get_column_names(turns), *rows])
    return file.getvalue()


def escape_csv_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
