"""Checks that keep an output from replacing an input or a reference."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from diarlib.annotation import normalize_id
from diarlib.errors import DiarlibError
from diarlib.io.files import check_not_special, convert_os_errors
from diarlib.io.rttm import format_rttm, read_rttm
from diarlib.types import PathLike


class InputFiles:
    """A set of input files, identified by inode so that links and other spellings match."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self._inodes = set(map(_get_inode, paths)) - {None}

    def protect(self, path: PathLike) -> None:
        """Raise `DiarlibError` if `path` is one of the inputs."""
        if _get_inode(path) in self._inodes:
            raise DiarlibError(f"{path}: is an input, so it was not replaced. Choose another name")


def _get_inode(path: PathLike) -> tuple[int, int] | None:
    """Return the device and inode numbers, or None if `path` does not exist."""
    with contextlib.suppress(OSError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def read_existing(path: Path) -> bytes | None:
    """Return the content of `path`, or None if it does not exist."""
    with convert_os_errors(path):
        check_not_special(path)
        return path.read_bytes() if path.exists() else None


def protect_reference(path: Path, audio: Iterable[Path], remedy: str) -> None:
    """Reject a `path` with the audio's directory and stem, unless it is diarlib's own output."""
    is_sidecar = _get_sidecar_keys([path]) & _get_sidecar_keys(audio)
    if is_sidecar and path.suffix.lower() != ".html" and not _is_unedited_rttm(path):
        raise DiarlibError(
            f"{path}: has the audio's directory and stem and may be its reference, so it was not "
            f"replaced. Write elsewhere, or {remedy}"
        )


def _get_sidecar_keys(paths: Iterable[Path]) -> set[tuple[Path, str]]:
    """Return the directory and normalized stem of each path, and of its target if it is a link."""
    aliases = (alias for path in paths for alias in (path, Path(os.path.realpath(path))))
    return {(alias.parent.resolve(), normalize_id(alias.stem).casefold()) for alias in aliases}


def _is_unedited_rttm(path: Path) -> bool:
    """Return whether `path` is RTTM exactly as `diarize` writes it: speaker_1, speaker_2, …"""
    try:
        turns = read_rttm(path)
    except DiarlibError:
        return False
    is_numbered = all(name == f"speaker_{n}" for n, name in enumerate(turns.speakers, start=1))
    return is_numbered and format_rttm(turns).encode() == read_existing(path)
