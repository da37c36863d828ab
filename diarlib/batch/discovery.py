"""Find the recordings of a batch, and assign each a unique id."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from diarlib.annotation import normalize_id
from diarlib.batch.jobs import Job, Request
from diarlib.io.audio import Audio, MicrophoneArray, open_audio
from diarlib.io.files import AUDIO_SUFFIXES
from diarlib.io.text import convert_to_path
from diarlib.types import PathLike


def discover_jobs(
    inputs: Iterable[PathLike | Audio], request: Request, is_array: bool = False
) -> list[Job]:
    """Return a job for each input. A directory expands to the audio files below it.

    With `is_array`, the files are the microphones of one recording.
    """
    sources: dict[str, PathLike | Audio] = {}
    invalid = []
    for item in inputs:
        if isinstance(item, Audio):
            sources[f"-/{item.name}"] = item
        elif not convert_to_path(item, "audio").is_dir():
            sources[str(item)] = item
        elif files := _find_audio_files(item):
            sources |= {file: file for file in files}
        else:
            invalid.append(
                Job(open_audio(item), "", request, f"{item}: holds no audio or video file")
            )
    ids = assign_recording_ids(sources)
    jobs = [Job(open_audio(sources[path]), ids[path], request) for path in ids]
    if not is_array:
        return invalid + jobs
    if invalid:
        return invalid
    array = MicrophoneArray([job.audio for job in jobs])
    return [Job(array, array.recording or jobs[0].recording_id, request)]


def _find_audio_files(directory: PathLike) -> list[str]:
    """Return the non-hidden audio and video files at any depth, selected by suffix.

    An unreadable subdirectory is returned too, so that it fails as a recording and is reported.
    """
    paths: list[str] = []
    walk = os.walk(directory, onerror=lambda error: paths.append(error.filename))
    for parent, subdirectories, names in walk:
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        files = (Path(parent, name) for name in names if not name.startswith("."))
        paths += [str(file) for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    return sorted(paths)


def assign_recording_ids(paths: Iterable[str]) -> dict[str, str]:
    """Map each distinct file to a unique id: its stem, qualified if stems collide.

    `a/x.wav` and `b/x.wav` become `a_x` and `b_x`. Ids that differ only in case collide, because
    some file systems ignore case.
    """
    files = {Path(os.path.normpath(Path(path).absolute())): path for path in paths}
    ids = {file: normalize_id(file.stem) or "audio" for file in files}
    groups: dict[str, list[Path]] = {}
    for file, stem in ids.items():
        groups.setdefault(stem.casefold(), []).append(file)
    used_ids = {stem for stem, group in groups.items() if len(group) == 1}
    for group in (group for group in groups.values() if len(group) > 1):
        for file, candidate in zip(group, _qualify_stems(group), strict=True):
            while candidate.casefold() in used_ids:
                candidate += "_"
            used_ids.add(candidate.casefold())
            ids[file] = candidate
    return {files[file]: recording_id for file, recording_id in ids.items()}


def _qualify_stems(files: Sequence[Path]) -> list[str]:
    """Prefix each stem with its directories below the common one. Siblings keep their suffix."""
    common_depth = len(Path(os.path.commonpath([file.parent for file in files])).parts)
    file_counts = Counter(file.parent for file in files)
    names = [file.name if file_counts[file.parent] > 1 else file.stem for file in files]
    return [
        normalize_id("_".join([*file.parts[common_depth:-1], name]))
        for file, name in zip(files, names, strict=True)
    ]
