"""List files, and write them atomically."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from diarlib.errors import DiarlibError
from diarlib.types import PathLike

_AUDIO_AND_VIDEO_EXTENSIONS = (
    "wav wave bwf rf64 w64 flac sph nist mp3 mp2 ogg oga opus spx m4a m4b aac weba mka wma "
    "aif aiff aifc au caf amr awb 3ga gsm g722 ac3 wv ape dss voc "
    "mp4 m4v mov mkv webm avi wmv asf flv mpg mpeg mts m2ts ts 3gp 3g2 ogv mxf"
)
AUDIO_SUFFIXES = {f".{extension}" for extension in _AUDIO_AND_VIDEO_EXTENSIONS.split()}


def list_files(path: Path, *suffixes: str) -> list[Path]:
    """Return `[path]` for a file, or a directory's non-hidden children with one of `suffixes`."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in suffixes)


def collect_paths(*arguments: object) -> list[Path]:
    """Return the arguments that are paths. A directory expands to its RTTM and UEM files."""
    paths = [Path(x).absolute() for x in arguments if isinstance(x, str | os.PathLike)]
    return [file for path in paths for file in list_files(path, ".rttm", ".uem")]


@contextlib.contextmanager
def convert_os_errors(path: PathLike) -> Iterator[None]:
    """Raise a `DiarlibError` that names `path` in place of an `OSError`."""
    try:
        yield
    except OSError as error:
        raise DiarlibError(f"{path}: {error.strerror or error}") from None


def check_not_special(path: PathLike) -> None:
    """Reject a FIFO, device or socket, which an output file must not replace."""
    if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        raise DiarlibError(f"{path}: is not a regular file")


def write_text(text: str, path: PathLike) -> None:
    """Write `text` as UTF-8, atomically."""
    write_bytes(text.encode(), path)


def write_bytes(content: bytes, path: PathLike) -> None:
    """Write `content` atomically."""
    with write_atomically(path) as temporary:
        temporary.write_bytes(content)


@contextlib.contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a hidden temporary file, which replaces `path` if the block raises no exception.

    An existing file keeps its permissions, and its replacement is private until it is complete.
    """
    target = Path(path).resolve()
    temporary = target.with_name(f".diarlib-{os.urandom(6).hex()}")
    with convert_os_errors(path):
        check_not_special(path)
        try:
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield temporary
            if target.exists():
                _copy_permissions(target.stat(), temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def _copy_permissions(original: os.stat_result, path: Path) -> None:
    """Give `path` the original's mode, and its group and owner if this process may set them."""
    for owner in -1, original.st_uid:  # -1 sets the group alone, which needs no privilege
        with contextlib.suppress(OSError, AttributeError):  # Windows has no chown
            os.chown(path, owner, original.st_gid)
    revoked = 0 if path.stat().st_gid == original.st_gid else stat.S_IRWXG
    with contextlib.suppress(PermissionError):  # FAT has no modes
        path.chmod(stat.S_IMODE(original.st_mode) & ~revoked)
