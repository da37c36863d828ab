"""The exceptions that diarlib raises."""

import reprlib
from types import UnionType


class DiarlibError(ValueError):
    """An invalid file or argument. The message is one line that names the cause."""


class InsufficientSpeechError(DiarlibError):
    """A stage has too little speech to work on. `diarize` then assigns it all to one speaker."""


def check_type(name: str, value: object, expected: type | UnionType, description: str) -> None:
    """Raise `DiarlibError` unless the parameter `name` has a value of the `expected` type."""
    if not isinstance(value, expected):
        shown = " ".join(reprlib.repr(value).split())
        raise DiarlibError(f"{name} must be {description}, got {shown}")
