"""Separate the speaker's name from the confidence at the end of RTTM lines.

A name may contain spaces, and the two fields after it are optional. One line alone is therefore
ambiguous: the integer is a confidence in `Ann 1 <NA>`, and part of the name in `Speaker 1 <NA>`.
"""

import logging
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

EMPTY_FIELD = re.compile(r"<[Nn]/?[Aa]>|NA|na")
NUMBER_FIELD = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|nan|-?inf", re.ASCII)
_INTEGER_FIELD = re.compile(r"\d{1,9}", re.ASCII)
_GENERIC_NAME = re.compile(r"speaker|spkr?", re.IGNORECASE)
_OPTIONAL_FIELD_COUNT = 2
_MAX_SPEAKER_NUMBER = 49  # a higher integer is more probably a confidence in percent

logger = logging.getLogger("diarlib")

type _Fields = tuple[str, ...]
type _Layout = tuple[str, int]  # a name, and the number of fields after it


def parse_speaker_fields(
    lines: set[_Fields], path: Path
) -> dict[_Fields, tuple[str, float | None]]:
    """Return the name and confidence for each line of a file, given its fields from the name on."""
    splits = {fields: _split_name(fields) for fields in sorted(lines)}
    numbered_layouts = _find_numbered_layouts(splits.values(), path)
    speakers = {}
    for fields, (name, optional) in splits.items():
        if (name, len(optional)) in numbered_layouts and _INTEGER_FIELD.fullmatch(optional[0]):
            name, optional = f"{name} {optional[0]}", optional[1:]
        is_probability = (
            optional and NUMBER_FIELD.fullmatch(optional[0]) and 0 <= float(optional[0]) <= 1
        )
        speakers[fields] = name, float(optional[0]) if is_probability else None
    return speakers


def _split_name(fields: _Fields) -> tuple[str, _Fields]:
    """Return the shortest possible name, and the optional fields after it."""
    end = fields.index("<NA>", 1) if "<NA>" in fields[1:] else len(fields)
    fields = fields[: end + _OPTIONAL_FIELD_COUNT]  # some tools append further columns
    while end > max(1, len(fields) - _OPTIONAL_FIELD_COUNT) and (
        NUMBER_FIELD.fullmatch(fields[end - 1]) or EMPTY_FIELD.fullmatch(fields[end - 1])
    ):
        end -= 1
    return unicodedata.normalize("NFC", " ".join(fields[:end])), fields[end:]


def _find_numbered_layouts(splits: Iterable[tuple[str, _Fields]], path: Path) -> set[_Layout]:
    """Return the layouts in which an integer after the name belongs to it, and log any guess."""
    integers, unambiguous, numbered = dict[_Layout, set[int]](), set[_Layout](), set[_Layout]()
    for name, optional in splits:
        if optional and _INTEGER_FIELD.fullmatch(optional[0]):
            integers.setdefault((name, len(optional)), set()).add(int(optional[0]))
        else:
            unambiguous.add((name, len(optional)))
    max_field_count = max((count for _, count in unambiguous), default=_OPTIONAL_FIELD_COUNT)
    is_single_name = len(integers) == 1 and not unambiguous
    for name, field_count in sorted(integers.keys() - unambiguous):
        values = integers[name, field_count]
        is_certain = field_count > max_field_count or _GENERIC_NAME.fullmatch(name)
        is_probable = 1 < max(values) <= _MAX_SPEAKER_NUMBER or (is_single_name and len(values) > 1)
        if is_certain or is_probable:
            numbered.add((name, field_count))
        if len(values) > 1 and not is_certain:
            role = "part of the name" if is_probable else "a confidence"
            logger.warning("%s: the integer after the speaker %r was read as %s", path, name, role)
    return numbered
