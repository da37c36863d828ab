"""Run jobs through joblib, with a progress bar, and recover from the death of a worker."""

import contextlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor

from diarlib.batch.jobs import Job, JobResult, log, run_job
from diarlib.errors import DiarlibError
from diarlib.io.text import collapse_whitespace

CLUSTER_POLL_SECONDS = 1.0

type IndexedResults = Iterator[tuple[int, JobResult]]


def run_jobs(
    jobs: Sequence[Job], worker_count: int | None, ordered: bool
) -> Iterator[tuple[Job, JobResult]]:
    """Yield each job and its result, and log its notices. Unless `ordered`, as each completes."""
    from tqdm import tqdm

    if worker_count == 1:  # saves the time that importing joblib takes
        results: IndexedResults = enumerate(map(run_job, jobs))
    else:
        results = _run_with_worker_recovery(jobs, worker_count, ordered)
    with tqdm(total=len(jobs), unit="file", leave=False, disable=len(jobs) < 2 or None) as bar:
        for index, result in results:
            bar.update()
            with bar.external_write_mode():
                for notice in result.notices:
                    log.warning("%s", notice)
                yield jobs[index], result


def _run_with_worker_recovery(
    jobs: Sequence[Job], worker_count: int | None, ordered: bool
) -> IndexedResults:
    """Run `jobs`. If a worker dies, retry the dispatched ones singly to isolate the cause."""
    import multiprocessing

    from joblib import effective_n_jobs

    pending = dict(enumerate(jobs))
    retry_indices: list[int] = []
    while pending:
        indices = retry_indices[:1] or list(pending)
        try:
            for index, result in _dispatch_jobs(
                {i: jobs[i] for i in indices}, worker_count, ordered
            ):
                del pending[index]
                yield index, result
        except (TimeoutError, multiprocessing.TimeoutError):
            raise DiarlibError("the Dask cluster has no workers: start some, and rerun") from None
        except Exception as error:
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                cause = collapse_whitespace(f"{type(error).__name__}: {error}")
                raise DiarlibError(f"the workers failed: {cause}") from error
            if not retry_indices:  # joblib dispatches two jobs for each worker
                retry_indices = list(pending)[: 2 * effective_n_jobs(worker_count)]
                continue
            name = pending.pop(indices[0]).audio.name
            yield indices[0], JobResult(error=f"{name}: its process died, perhaps out of memory")
        retry_indices = retry_indices[1:]


def _dispatch_jobs(
    jobs: Mapping[int, Job], worker_count: int | None, ordered: bool
) -> IndexedResults:
    """Run `jobs` on joblib's active backend. A cluster without workers causes a timeout."""
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        worker_count, return_as="generator" if ordered else "generator_unordered", batch_size=1
    )
    finished = threading.Event()

    def watch_cluster() -> None:
        # Dask queues tasks indefinitely without workers. A fixed timeout would end long jobs too.
        with contextlib.suppress(Exception):  # joblib itself reports a lost scheduler
            try:
                while not finished.wait(CLUSTER_POLL_SECONDS):
                    backend.client.wait_for_workers(1, backend.wait_for_workers_timeout)
            except TimeoutError:
                parallel.timeout = 0

    if hasattr(backend, "wait_for_workers_timeout"):
        threading.Thread(target=watch_cluster, daemon=True).start()
    try:
        yield from parallel(joblib.delayed(_run_indexed_job)(*item) for item in jobs.items())
    finally:
        finished.set()


def _run_indexed_job(index: int, job: Job) -> tuple[int, JobResult]:
    return index, run_job(job)
