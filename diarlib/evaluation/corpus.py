"""A directory of audio with references, such as simulated calls or a corpus of your own."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from diarlib.annotation import Event, Turns, normalize_id
from diarlib.errors import DiarlibError
from diarlib.io.files import AUDIO_SUFFIXES
from diarlib.io.rttm import read_rttm, read_uem
from diarlib.io.text import convert_to_path
from diarlib.types import PathLike, Region


@dataclass(frozen=True)
class Recording:
    """An audio file, its reference turns, and the regions to score if a UEM gives them."""

    name: str
    audio: Path
    reference: Turns
    uem: list[Region] | None


def load_corpus(directory: PathLike) -> list[Recording]:
    """Pair each recording in a directory's RTTM files with the audio file of that name.

    The search is recursive, and an RTTM or UEM file may hold many recordings. Audio that no
    RTTM file mentions is ignored.
    """
    root = convert_to_path(directory, "directory")
    if not root.is_dir():
        raise DiarlibError(f"{directory}: not a directory")
    paths = sorted(root.rglob("[!.]*"))
    references = _read_references(path for path in paths if path.suffix.lower() == ".rttm")
    if not references:
        raise DiarlibError(f"{directory}: no RTTM file with turns, at any depth")
    audio: dict[str, list[Path]] = {}
    uems: dict[str, list[Region]] = {}
    for path in paths:
        if (suffix := path.suffix.lower()) in AUDIO_SUFFIXES:
            audio.setdefault(normalize_id(path.stem), []).append(path)
        elif suffix == ".uem":
            uems |= read_uem(path, references)
    for name in references:
        if (count := len(audio.get(name, []))) != 1:
            raise DiarlibError(
                f"{directory}: {name} needs one audio file of that name, got {count}"
            )
    return [Recording(n, audio[n][0], references[n], uems.get(n)) for n in sorted(references)]


def _read_references(paths: Iterable[Path]) -> dict[str, Turns]:
    """Read each recording's turns, which one file must hold, and its events from every file."""
    references: dict[str, Turns] = {}
    events: list[Event] = []
    for path in paths:
        content = read_rttm(path)
        events += content.events
        for name, turns in content.by_recording().items():
            if references.setdefault(name, turns) != turns:
                raise DiarlibError(f"{path}: another file has different turns for {name}")
    return Turns(itertools.chain(*references.values()), events).by_recording()
