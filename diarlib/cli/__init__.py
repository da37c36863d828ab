"""The `diarlib` command."""

import logging
import signal
import sys
from collections.abc import Sequence

from diarlib.cli.parser import build_parser
from diarlib.cli.streams import flush_stderr
from diarlib.errors import DiarlibError

log = logging.getLogger("diarlib")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 on success, 1 after an invalid file or option, 130 on Ctrl-C."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # runs the cleanup
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("diarlib"))  # other libraries' failures arrive as exceptions
    logging.basicConfig(format="diarlib: %(message)s", handlers=[handler])
    try:
        arguments = build_parser().parse_args(argv)
        return int(arguments.run(arguments))
    except BrokenPipeError:  # the reader, such as `head`, has all that it needs
        pass
    except DiarlibError as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        log.error("out of memory")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        flush_stderr()
    return 1
