"""Run a batch: into an output directory that a rerun completes, or into a single output."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diarlib.annotation import Turns
from diarlib.batch.discovery import discover_jobs
from diarlib.batch.jobs import Job, JobResult, Request, log
from diarlib.batch.manifest import Manifest, OutputFile, OutputWriter, Provenance
from diarlib.batch.parallel import run_jobs
from diarlib.batch.planning import attach_inputs
from diarlib.errors import DiarlibError
from diarlib.io.files import convert_os_errors
from diarlib.io.formats import format_turns
from diarlib.io.text import convert_to_path
from diarlib.pipelines.pipeline import Pipeline
from diarlib.pipelines.registry import DEFAULT_METHOD, get_pipeline
from diarlib.types import PathLike


@dataclass
class Batch:
    """The outcome of each recording, by file name.

    Attributes:
        done: The recordings that this run diarized.
        skipped: Those whose outputs were up to date.
        failed: The others, each with a one-line error message.
    """

    done: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def diarize_all(
    audio: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    formats: str | Sequence[str] = "rttm",
    jobs: int | None = None,
    overwrite: bool = False,
    speakers: int | None = None,
    method: str | Pipeline = DEFAULT_METHOD,
    model: PathLike | None = None,
    channel: int | None = None,
    track: int | None = None,
    speech: PathLike | None = None,
    transcript: PathLike | None = None,
    reference: PathLike | None = None,
    uem: PathLike | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    **settings: Any,
) -> Batch:
    """Diarize many files, and write `folder/<id>.<suffix>` for each. A rerun does what is missing.

    An invalid file does not stop the batch: it is logged at the end, and listed in `failed`.

    `speakers`, `model`, `channel`, `track` and the settings are as for `diarize`. `speech`,
    `transcript`, and the report's `reference` and `uem` each name a file or a directory, in which
    recordings are matched by id. `collar` and `skip_overlap` apply to the report's score.

    Args:
        audio: Files, or directories that are searched at any depth.
        folder: The output directory.
        formats: Any of `as_text`'s, and `html` for the report.
        jobs: The number of workers, or -1 for one on each core. By default, that of
            `joblib.parallel_config`, which also selects a Dask cluster.
        overwrite: Recompute every recording, and replace outputs that differ. An input, a
            reference beside the audio and another recording's output are never replaced.
        method: A name in `diarlib.METHODS`, or a `Pipeline`. The outputs of a pipeline that is not
            built in are always recomputed, because a change to its code can't be detected.

    Example:
        >>> files = [diarlib.example("call.wav"), diarlib.example("similar.wav")]
        >>> len(diarlib.diarize_all(files, "results", formats="csv").done)
        2
        >>> len(diarlib.diarize_all(files, "results", formats="csv").skipped)
        2
    """
    request = Request(
        formats=_convert_to_list(formats),
        pipeline=get_pipeline(method),
        settings=settings,
        speakers=speakers,
        model=model,
        channel=channel,
        track=track,
        speech=speech,
        transcript=transcript,
        reference=reference,
        uem=uem,
        collar=collar,
        skip_overlap=skip_overlap,
        overwrite=overwrite,
        worker_count=jobs,
    )
    directory = convert_to_path(folder, "folder")
    return diarize_to_directory(discover_jobs(_convert_to_list(audio), request), request, directory)


def _convert_to_list(value: object) -> list[Any]:
    """Return the items of an argument that may be one item or several."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [value]


def diarize_to_directory(jobs: Sequence[Job], request: Request, directory: Path) -> Batch:
    """Write each job's outputs to `directory`, unless they are up to date."""
    manifest = Manifest(directory)
    for job in jobs:  # a recording keeps its id, whichever other stems collide with it
        job.recording_id = manifest.get_recording_id(job.source) or job.recording_id
    writer = OutputWriter(attach_inputs(jobs, request), request.overwrite, manifest)
    with convert_os_errors(f"{directory}: can't create the directory"):
        directory.mkdir(parents=True, exist_ok=True)
    for job in jobs:
        files = [job.describe_output(format, directory) for format in request.formats]
        if not (request.overwrite or job.error):
            job.skipped_formats = [file.format for file in files if manifest.is_up_to_date(file)]
        job.outputs = [file for file in files if file.format not in job.skipped_formats]
    batch = Batch(skipped=[job.audio.name for job in jobs if not job.outputs])
    if batch.skipped and len(jobs) > 1:
        log.warning("%d of %d were done already", len(batch.skipped), len(jobs))
    with _log_failures(batch):
        pending = [job for job in jobs if job.outputs]
        for job, result in run_jobs(pending, request.worker_count, ordered=False):
            _finish_job(batch, job, result, writer)
    return batch


def diarize_to_single_output(
    jobs: Sequence[Job],
    request: Request,
    output: Path | Callable[[str], None],
    report_path: Path | None,
) -> Batch:
    """Write all results, in order and in the request's first format, to a file or a function.

    A second format is the report. It goes to `report_path`, or else to `<id>.html` in the output's
    directory. A partial result does not replace an existing file.
    """
    format, *report_formats = request.formats
    writer = OutputWriter(attach_inputs(jobs, request), request.overwrite)
    directory = output.parent if isinstance(output, Path) else Path()
    for job in jobs:
        job.outputs = [job.describe_output(name, directory, report_path) for name in report_formats]
    with _log_failures(batch := Batch()):
        results = _run_in_order(batch, jobs, writer)
        if isinstance(output, Path):
            _save_combined(results, jobs, output, writer)
        elif format == "rttm":  # a pipe gets each recording as soon as it is done
            for result in results:
                output(result.texts[format])
        elif collected := list(results):
            output(_join_results(collected, format))
    return batch


@contextlib.contextmanager
def _log_failures(batch: Batch) -> Iterator[None]:
    """Log the failures of `batch` on exit, even after Ctrl-C."""
    try:
        yield
    finally:
        for message in batch.failed.values():
            log.error("%s", message)


def _finish_job(batch: Batch, job: Job, result: JobResult, writer: OutputWriter) -> None:
    """Save the job's outputs, and record it in `batch` as done or failed."""
    try:
        if result.error:
            raise DiarlibError(result.error)
        writer.save_files(job.outputs, result.texts)
        batch.done.append(job.audio.name)
    except DiarlibError as error:
        batch.failed[job.audio.name] = str(error)


def _run_in_order(batch: Batch, jobs: Sequence[Job], writer: OutputWriter) -> Iterator[JobResult]:
    """Yield the successful results in the order of `jobs`, and save their reports."""
    for job, result in run_jobs(jobs, jobs[0].request.worker_count, ordered=True):
        _finish_job(batch, job, result, writer)
        if not result.error:
            yield result


def _save_combined(
    results: Iterable[JobResult], jobs: Sequence[Job], path: Path, writer: OutputWriter
) -> None:
    """Write `results` as one file. They are computed as they are iterated over."""
    format = jobs[0].request.formats[0]
    if len(jobs) == 1:
        file = jobs[0].describe_output(format, path.parent, path)
    else:  # no recording owns the file. Fail before the work if it can't be replaced.
        audio_paths = [audio_path for job in jobs for audio_path in job.audio.paths]
        file = OutputFile(path, format, Provenance("", "", ""), audio_paths)
        writer.check_replaceable(file)
    if collected := list(results):
        if len(collected) < len(jobs) and path.exists():
            raise DiarlibError(f"{path}: was not replaced, because some recordings failed")
        writer.save_files([file], {format: _join_results(collected, format)})


def _join_results(results: Sequence[JobResult], format: str) -> str:
    if format == "rttm" or len(results) == 1:
        return "".join(result.texts[format] for result in results)
    return format_turns(Turns(turn for result in results for turn in result.turns), format)
