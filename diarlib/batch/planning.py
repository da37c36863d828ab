"""Match each recording with its speech regions, reference, UEM and transcript."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from diarlib.annotation import normalize_id
from diarlib.batch.jobs import Job, Request, capture_notices, log
from diarlib.batch.manifest import Manifest
from diarlib.errors import DiarlibError
from diarlib.io import files, formats, outputs, rttm, subtitles
from diarlib.types import PathLike

LANGUAGE_SUFFIX = re.compile(r"\.[a-z]{2}(-\w+)?$")  # of the stem of talk.en.srt or talk.pt-BR.vtt


def attach_inputs(jobs: Sequence[Job], request: Request) -> outputs.InputFiles:
    """Give each job its inputs, or an error if one is missing. Return all input files."""
    ids = [job.recording_id for job in jobs]
    read_turns = functools.cache(lambda path: formats.read_turns(path).by_recording())
    find_speech = _build_lookup(request.speech, read_turns, ids)
    find_uem = _build_lookup(request.uem, lambda path: rttm.read_uem(path, ids), ids)
    # The report compares the reference's id with the recording's, and logs that notice itself.
    find_reference = _build_lookup(request.reference, read_turns, ids, quiet=True)
    if request.transcript is not None and Path(request.transcript).is_dir():
        transcripts = _list_transcripts(Path(request.transcript))
        find_transcript = _build_transcript_lookup(request.transcript, transcripts)
    else:
        transcripts = files.collect_paths(request.transcript)
        find_transcript = _build_lookup(
            request.transcript, lambda path: _index_transcript(path, ids), ids
        )
    for job in jobs:
        try:
            job.speech, job.transcript = find_speech(job), find_transcript(job)
            job.reference, job.uem = find_reference(job), find_uem(job)
        except DiarlibError as error:
            job.error = job.error or str(error)
    paths = files.collect_paths(request.speech, request.reference, request.uem, request.model)
    return outputs.InputFiles([*paths, *transcripts, *(p for job in jobs for p in job.audio.paths)])


def _build_lookup[Entry](
    path: PathLike | None,
    read_entries: Callable[[Path], Mapping[str, Entry]],
    ids: Sequence[str],
    quiet: bool = False,
) -> Callable[[Job], Entry | None]:
    """Read `path`, and return a function that finds a job's entry in it by recording id.

    A batch's only recording also takes a file's only entry under another id, with a notice.
    """
    if path is None:
        return lambda _: None
    entries = read_entries(Path(path))
    if len(ids) == len(entries) == 1 and ids[0] not in entries and not Path(path).is_dir():
        [(other_id, entry)] = entries.items()
        entries = {ids[0]: entry}
        if not quiet:
            log.warning("%s: has the id %r, and is used for recording %r", path, other_id, ids[0])

    def find_entry(job: Job) -> Entry:
        if job.recording_id not in entries:
            raise DiarlibError(
                f"{path}: has nothing for the id {job.recording_id!r} of {job.audio.name}"
            )
        return entries[job.recording_id]

    return find_entry


def _index_transcript(path: Path, ids: Sequence[str]) -> dict[str, Path]:
    """Validate a transcript before any recording is decoded, and map its recording id to it."""
    with capture_notices():  # the job reads it again, and logs them
        subtitles.read_lines(path.absolute())
    stem = normalize_id(path.stem)
    base_stem = Path(stem).stem  # x, for x.wav.srt and x.en.srt
    return {base_stem if base_stem in ids and stem not in ids else stem: path.absolute()}


def _list_transcripts(directory: Path) -> list[Path]:
    """Return the SRT and WebVTT files at any depth, except diarlib's own outputs."""
    load_manifest = functools.cache(Manifest)
    return sorted(
        path
        for path in directory.absolute().rglob("[!.]*")
        if path.suffix.lower() in (".srt", ".vtt")
        and not load_manifest(path.parent).get_provenance(path)
    )


def _build_transcript_lookup(
    directory: PathLike, transcripts: Sequence[Path]
) -> Callable[[Job], Path | None]:
    """Return a function that finds the transcript beside a job's audio, or else with its id.

    For `x.wav` that is `x.srt`, `x.wav.srt`, or else `x.en.srt`. SRT precedes WebVTT.
    """
    by_stem, by_base_stem = defaultdict(list), defaultdict(list)
    for path in transcripts:
        by_stem[normalize_id(path.stem)].append(path)
        by_base_stem[normalize_id(LANGUAGE_SUFFIX.sub("", path.stem))].append(path)

    def find_transcript(job: Job) -> Path:
        name, audio_path = job.audio.name, next(iter(job.audio.paths), Path("-"))
        stem = normalize_id(audio_path.stem)
        exact = by_stem[stem] + by_stem[normalize_id(audio_path.name)]
        if not exact and len({path.stem for path in by_base_stem[stem]}) > 1:
            raise DiarlibError(f"{directory}: has transcripts of {name} in several languages")
        by_name = exact or by_base_stem[stem]
        by_id = by_stem[job.recording_id] + (by_name if job.recording_id == stem else [])
        sidecars = [p for p in by_name if p.parent.resolve() == audio_path.parent.resolve()]
        if not (matches := sidecars or by_id):
            raise DiarlibError(
                f"{directory}: has no transcript {job.recording_id}.srt or .vtt for {name}"
            )
        if len({path.parent for path in matches}) > 1:
            raise DiarlibError(
                f"{directory}: has several transcripts for {name}, such as {matches[0]}"
            )
        return matches[0]

    return find_transcript
