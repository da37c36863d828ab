"""Read and write directories of labelled recordings: WAV, RTTM, UEM and `sides.csv`."""

import csv
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, fields
from pathlib import Path

import soundfile

from diarlib.annotation import Turns, normalize_id
from diarlib.errors import DiarlibError
from diarlib.evaluation.corpus import Recording
from diarlib.io.rttm import write_rttm
from diarlib.io.text import read_text
from diarlib.types import Array

SIDES_FILE = "sides.csv"


@dataclass(frozen=True)
class Side:
    """One speaker of one recording.

    `speaker` is the label in the reference, and `person` is the same in every recording.
    Speaker recognition compares only sides of one `group`, such as a sex.
    """

    speaker: str
    person: str
    session: str
    group: str = ""
    role: str = ""


@dataclass(frozen=True)
class RecordingSet:
    """Recordings, and their sides by recording id if the speakers' identities are known."""

    recordings: list[Recording]
    sides: Mapping[str, list[Side]] = field(default_factory=dict)


def label_sides_by_speaker(recordings: list[Recording]) -> RecordingSet:
    """Add sides to recordings whose reference labels identify persons across recordings."""
    sides = {
        recording.name: [Side(label, label, recording.name) for label in labels]
        for recording in recordings
        if (labels := recording.reference.speakers)
    }
    return RecordingSet(recordings, sides)


def read_sides(path: Path, recordings: list[Recording]) -> dict[str, list[Side]]:
    """Read a `sides.csv`, which must have one row for each speaker of each recording."""
    reader = csv.DictReader(read_text(path).splitlines(), restval="", skipinitialspace=True)
    if not {"recording", "speaker", "person"}.issubset(reader.fieldnames or []):
        raise DiarlibError(
            f"{path}: expected the columns recording,speaker,person, got {reader.fieldnames}"
        )
    sides: dict[str, list[Side]] = {}
    for row in reader:
        person, session = normalize_id(row["person"]), row.get("session") or row["recording"]
        side = Side(row["speaker"], person, session, row.get("group", ""), row.get("role", ""))
        sides.setdefault(normalize_id(row["recording"]), []).append(side)
    for recording in recordings:
        expected = sorted(recording.reference.speakers)
        actual = sorted(side.speaker for side in sides.get(recording.name, []))
        if actual != expected:
            raise DiarlibError(
                f"{path}: recording {recording.name!r} has rows for {actual}, expected {expected}"
            )
    return sides


def write_sides(sides: Mapping[str, list[Side]], path: Path) -> None:
    """Write a `sides.csv`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["recording", *(column.name for column in fields(Side))])
        writer.writerows([name, *astuple(side)] for name in sides for side in sides[name])


def write_recording(samples: Array, sample_rate: int, reference: Turns, directory: Path) -> Path:
    """Write `samples`, shape (channels, samples), as WAV, RTTM and UEM. Return the WAV's path."""
    name = reference[0].recording
    directory.mkdir(parents=True, exist_ok=True)
    soundfile.write(directory / f"{name}.wav", samples.T, sample_rate)
    write_rttm(reference, directory / f"{name}.rttm")
    uem_line = f"{name} 1 0 {samples.shape[1] / sample_rate:g}\n"
    (directory / f"{name}.uem").write_text(uem_line, encoding="utf-8")
    return directory / f"{name}.wav"
