"""Read text files, and parse those that hold one record in each line."""

import logging
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import chardet

from diarlib.annotation import Turn
from diarlib.errors import DiarlibError, check_type
from diarlib.types import PathLike

# C0 controls other than whitespace. A file that contains them is taken for binary.
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1b]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")  # UTF-8 cannot encode these
# The candidates for detection. ISO-2022, HZ and UTF-7 are absent because their bytes are also valid
# UTF-8, and Windows-1257 because Windows-1252 text with a lone ë or ï would be taken for it.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1258", "cp874"),
    *("iso8859-2", "koi8-r", "koi8-u", "gb18030", "big5", "cp932", "euc-jp", "cp949"),
)

logger = logging.getLogger("diarlib")


def convert_to_path(path: PathLike, name: str = "path") -> Path:
    """Validate the parameter `name` as a file system path."""
    check_type(name, path, str | os.PathLike, "a string or a path")
    try:
        os.path.realpath(path)
    except ValueError:  # NUL, or a surrogate that the file system cannot encode
        raise DiarlibError(f"{name} must be a valid file name, got {str(path)!r}") from None
    return Path(path)


def read_bytes(path: Path) -> bytes:
    """Read a file, and convert an operating system error to DiarlibError."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise DiarlibError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    """Decode a text file, and log the encoding unless the file is valid Unicode."""
    data = read_bytes(path)
    detection = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    if (encoding := detection["encoding"]) is None:
        raise DiarlibError(f"{path}: not a text file")
    text = data.decode(encoding, errors="replace")
    if text != data.decode(encoding, errors="ignore"):
        logger.warning(
            "%s: not valid UTF-8; read as %s, with U+FFFD for invalid bytes", path, encoding
        )
    elif not (data.isascii() or encoding.lower().startswith("utf")):
        logger.warning("%s: not valid UTF-8; read as %s", path, encoding)
    return text


def read_records[Record](
    path: Path, parse: Callable[[list[str]], Record | None], required_field_count: int
) -> list[Record]:
    """Parse the whitespace-separated fields of each line, and drop the results that are None.

    A line that starts with `;` or `#` is a comment. `;;` also starts one after the required
    fields, so that a name may start with `;;`.
    """
    records = []
    for line_number, line in enumerate(read_text(path).splitlines(), start=1):
        fields = line.lstrip("\ufeff").split()  # concatenated files have a BOM on later lines
        if not fields or fields[0].startswith((";", "#")):
            continue
        if ";;" in line:
            optional = f" {' '.join(fields[required_field_count:])}".partition(" ;;")[0]
            fields[required_field_count:] = optional.split()
        try:
            if record := parse(fields):
                records.append(record)
        except DiarlibError as error:
            raise DiarlibError(f"{path}, line {line_number}: {error}") from None
    return records


def check_characters(turns: Iterable[Turn], *, allow_controls: bool = False) -> None:
    """Raise DiarlibError if a name or text has a character that could not be read back."""
    for name in "recording", "speaker", "text":
        for value in {getattr(turn, name, "") for turn in turns}:
            control = None if allow_controls else CONTROL_CHARACTER.search(value)
            if match := control or _SURROGATE.search(value):
                raise DiarlibError(f"{name} must not contain {match[0]!r}, got {value[:40]!r}")


def collapse_whitespace(text: str) -> str:
    """Replace each run of spaces, tabs and line breaks by a single space."""
    return " ".join(text.split())
