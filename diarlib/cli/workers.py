"""Configure joblib's backend for `--jobs` and `--cluster`."""

import contextlib
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator

from diarlib.errors import DiarlibError

CONNECT_TIMEOUT_SECONDS = 10
PARENT_POLL_SECONDS = 0.5


@contextlib.contextmanager
def configure_workers(count: int | None, cluster: str | None, job_count: int) -> Iterator[int]:
    """Select a backend, and yield the number of workers to request from it."""
    if not cluster and (count in (None, 1) or job_count < 2):
        yield 1
        return
    from joblib import parallel_config

    warnings.filterwarnings("ignore", module="joblib")  # such as on tasks that Ctrl-C cancels
    if cluster:
        with _connect_cluster(cluster), parallel_config("dask"):
            yield -1 if count in (None, 1) else count
    else:
        with parallel_config("loky", initializer=_initialize_worker, initargs=(os.getpid(),)):
            yield _start_workers(min(count or 1, job_count))


def _start_workers(count: int) -> int:
    """Start `count` workers that inherit an ignored SIGINT: only the parent handles Ctrl-C."""
    from joblib import Parallel, delayed

    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    results = Parallel(count, return_as="generator")([delayed(int)()])
    signal.signal(signal.SIGINT, handler)
    list(results)
    return count


def _initialize_worker(parent_pid: int) -> None:
    """Make this worker ignore SIGINT, and exit when its parent process has died."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a replacement worker does not inherit this
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _connect_cluster(address: str) -> contextlib.AbstractContextManager[object]:
    """Return a client of the Dask scheduler at `address`."""
    try:
        from distributed import Client

        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS)
    except ImportError:
        raise DiarlibError("--cluster requires Dask: pip install distributed") from None
    except (OSError, ValueError) as error:
        raise DiarlibError(f"{address}: can't connect to a Dask scheduler: {error}") from None
