"""Harper Valley: two-speaker telephone calls at 8 kHz (Wu et al., arXiv:2010.13929).

A call is the sum of its two sides. A long call concatenates the calls of one pair of speakers in
one session, and lasts about five minutes, as Aronowitz's calls do.

`manifests/harper_valley.csv` lists the calls in chronological order. It omits calls between a
development speaker and a test speaker, so that the two splits share no speaker.
"""

import json
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from data_scripts.corpora.paths import find_corpus
from data_scripts.corpora.recording_sets import (
    SIDES_FILE,
    RecordingSet,
    Side,
    read_sides,
    write_recording,
    write_sides,
)
from data_scripts.corpora.sources import GITHUB_URL, Corpus, RemoteFile, read_manifest
from diarlib.annotation import Turn, Turns
from diarlib.errors import DiarlibError
from diarlib.evaluation.corpus import load_corpus
from diarlib.io.rttm import write_rttm
from diarlib.types import Array

COMMIT = "0bd721e877c4a85d8c13ff837e68661ea6200a98"
BASE_URL = f"{GITHUB_URL}cricketclub/gridspace-stanford-harper-valley/{COMMIT}/data/"
DIRECTORY = "harper-valley-calls"
SUBSETS = "development", "development-long", "test", "test-long", "test-long-sample"
DEVELOPMENT_SPEAKERS = frozenset(
    {0, 2, 4, 10, 12, 15, 17, 18, 31, 33, 35, 36, 38, 40, 42, 45, 48, 53, 55, 56, 57, 58, 59, 60}
)
ROLES = "agent", "caller"
SAMPLE_RATE = 8000
MIN_CALLS_PER_LONG_CALL = 4
STEREO_CALL_ID = "0002f70f7386445b"
NON_SPEECH_TAG = re.compile(r"\[[^\]]*\]")  # such as [noise] or [cough]


@dataclass(frozen=True)
class Call:
    """One call of the corpus. `speakers` and `audio_files` are in the order of ROLES."""

    name: str
    session: str
    speakers: tuple[int, int]
    audio_files: tuple[RemoteFile, RemoteFile]
    transcript_file: RemoteFile

    @property
    def split(self) -> str:
        """Either "development" or "test"."""
        return "development" if self.speakers[0] in DEVELOPMENT_SPEAKERS else "test"

    @property
    def files(self) -> list[RemoteFile]:
        """The agent's audio, the caller's audio and the transcript."""
        return [*self.audio_files, self.transcript_file]


def load_calls(subset: str) -> RecordingSet:
    """Return one of SUBSETS. A reference label is the speaker's id in the corpus."""
    _check_subset(subset)
    directory = find_corpus(f"{DIRECTORY}/{subset}")
    recordings = load_corpus(directory)
    return RecordingSet(recordings, read_sides(directory / SIDES_FILE, recordings))


def group_calls(subset: str) -> dict[str, list[Call]]:
    """Return the calls of each recording of a subset, in chronological order, by recording id."""
    _check_subset(subset)
    split, *variants = subset.split("-")
    calls = [call for call in _list_calls() if call.split == split]
    if "long" not in variants:
        return {call.name: [call] for call in calls}
    groups: dict[str, list[Call]] = {}
    for call in calls:
        first, second = sorted(call.speakers)
        groups.setdefault(f"session{call.session}-{first:02}-{second:02}", []).append(call)
    names = sorted(name for name in groups if len(groups[name]) >= MIN_CALLS_PER_LONG_CALL)
    return {name: groups[name] for name in (names[::2] if "sample" in variants else names)}


def describe_subset(subset: str) -> Corpus:
    """Return the downloads of one of SUBSETS."""
    groups = group_calls(subset)
    files = [file for calls in groups.values() for call in calls for file in call.files]
    return Corpus(f"{DIRECTORY}/{subset}", files, partial(write_calls, groups))


def describe_stereo_call() -> Corpus:
    """Return the downloads of the one call that is kept in stereo."""
    call = next(call for call in _list_calls() if call.name == STEREO_CALL_ID)
    return Corpus("harper-valley", call.files, partial(_write_stereo_call, call))


def write_calls(
    groups: dict[str, list[Call]], download_directory: Path, output_directory: Path
) -> None:
    """Write each group of calls as one mono recording, and write their `sides.csv`."""
    for name, calls in groups.items():
        samples, reference = _concatenate_calls(name, calls, download_directory)
        write_recording(samples[None], SAMPLE_RATE, reference, output_directory)
    sides = {name: _list_sides(calls) for name, calls in groups.items()}
    write_sides(sides, output_directory / SIDES_FILE)


def _check_subset(subset: str) -> None:
    if subset not in SUBSETS:
        raise DiarlibError(f"subset must be one of {SUBSETS}, got {subset!r}")


def _list_calls() -> list[Call]:
    return [_parse_call(row) for row in read_manifest("harper_valley")]


def _parse_call(row: dict[str, str]) -> Call:
    def describe_file(column: str, path: str) -> RemoteFile:
        byte_count, checksum = 1000 * int(row[f"{column}_kb"]), f"md5:{row[f'{column}_md5']}"
        return RemoteFile(BASE_URL + path, f"harper-valley/{path}", byte_count, checksum)

    name, speakers = row["id"], (int(row["agent"]), int(row["caller"]))
    agent, caller = (describe_file(role, f"audio/{role}/{name}.wav") for role in ROLES)
    transcript = describe_file("transcript", f"transcript/{name}.json")
    return Call(name, row["session"], speakers, (agent, caller), transcript)


def _list_sides(calls: list[Call]) -> list[Side]:
    """Return both sides. The role is "both" if the speakers swap roles between the calls."""
    sides = []
    for speaker in calls[0].speakers:
        roles = {ROLES[call.speakers.index(speaker)] for call in calls}
        role = roles.pop() if len(roles) == 1 else "both"
        sides.append(Side(str(speaker), str(speaker), calls[0].session, role=role))
    return sides


def _concatenate_calls(name: str, calls: list[Call], directory: Path) -> tuple[Array, Turns]:
    """Return the summed samples and the reference. Both sides start at 0 on the start_ms clock."""
    waveforms: list[Array] = []
    turns = []
    for call in calls:
        offset = sum(map(len, waveforms)) / SAMPLE_RATE
        for segment in json.loads((directory / call.transcript_file.path).read_bytes()):
            if NON_SPEECH_TAG.sub("", segment["human_transcript"]).strip():
                start = offset + segment["start_ms"] / 1000
                speaker = call.speakers[ROLES.index(segment["speaker_role"])]
                turns.append(Turn(start, start + segment["duration_ms"] / 1000, str(speaker), name))
        summed = _stack_sides(_read_audio(call, directory)).sum(axis=1)
        waveforms.append(summed / max(1, np.abs(summed).max()))  # the sum must not clip
    return np.concatenate(waveforms), Turns(turns)


def _read_audio(call: Call, directory: Path) -> list[Array]:
    return [soundfile.read(directory / file.path)[0] for file in call.audio_files]


def _stack_sides(sides: list[Array]) -> Array:
    """Pad the shorter side with zeros. Return shape (samples, 2)."""
    sample_count = max(map(len, sides))
    return np.column_stack([np.pad(side, (0, sample_count - len(side))) for side in sides])


def _write_stereo_call(call: Call, download_directory: Path, output_directory: Path) -> None:
    """Write the agent left and the caller right, with audio and turns on the offset_ms clock."""
    segments = json.loads((download_directory / call.transcript_file.path).read_bytes())
    sides = []
    for role, samples in zip(ROLES, _read_audio(call, download_directory), strict=True):
        first = next(segment for segment in segments if segment["speaker_role"] == role)
        delay_samples = (first["offset_ms"] - first["start_ms"]) * SAMPLE_RATE // 1000
        sides.append(np.pad(samples, (delay_samples, 0)))
    soundfile.write(output_directory / f"{call.name}.wav", _stack_sides(sides), SAMPLE_RATE)
    turns = []
    for segment in segments:
        if NON_SPEECH_TAG.sub("", segment["human_transcript"]).strip():
            start_ms, end_ms = segment["offset_ms"], segment["offset_ms"] + segment["duration_ms"]
            turns.append(Turn(start_ms / 1000, end_ms / 1000, segment["speaker_role"], call.name))
    write_rttm(turns, output_directory / f"{call.name}.rttm")
