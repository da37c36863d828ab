"""The command's standard streams."""

import sys

from diarlib.errors import DiarlibError
from diarlib.io.audio import Audio, AudioStream
from diarlib.io.files import convert_os_errors


def read_stdin() -> Audio:
    """Return the audio on standard input, with the id `stdin`."""
    if sys.stdin is None or sys.stdin.isatty():
        raise DiarlibError("AUDIO '-' requires audio on standard input, got a terminal or nothing")
    with convert_os_errors("the temporary copy of stdin"):
        return AudioStream(sys.stdin.buffer, "stdin", "stdin", original="/dev/stdin")


def write_stdout(text: str) -> None:
    """Write all of `text` as UTF-8, or raise an `OSError` whose file name is `stdout`.

    It bypasses the interpreter's own stream. Unbuffered, that ignores a partial write. Buffered, it
    retries a failed write at exit, which changes the exit status to 120.
    """
    if (stdout := sys.stdout) is None:
        raise DiarlibError("stdout: is closed")
    if sys.stdout is not sys.__stdout__:  # redirected by the Python code that called `main`
        stdout.write(text)
        return
    try:
        with open(stdout.fileno(), "wb", closefd=False) as stream:
            stream.write(text.encode(errors="backslashreplace"))
    except OSError as error:
        error.filename = "stdout"
        raise


def flush_stderr() -> None:
    """Flush standard error, or discard it if that fails, so that the exit status is not 120."""
    try:
        print(end="", file=sys.stderr, flush=True)
    except OSError:
        sys.stderr = None
