"""Simulate meetings: LibriSpeech speech in a room, with the turn timing of AMI.

The defaults of `MeetingConditions` were fixed before any system was tuned. Do not make them easier.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_scripts.corpora.recording_sets import write_recording
from data_scripts.corpora.speakers import (
    Speaker,
    compute_total_duration,
    list_speakers,
    sort_chapters_by_duration,
    split_by_chapter,
)
from data_scripts.corpora.turn_timing import load_meeting_timings
from data_scripts.simulation import audio, turn_taking
from data_scripts.simulation.audio import FRAME_RATE
from data_scripts.simulation.rooms import (
    ROOM_FRAME_SAMPLES,
    ROOM_RATE,
    Acoustics,
    Utterance,
    render_room,
)
from data_scripts.simulation.turn_taking import Intervals
from diarlib.annotation import Turn, Turns
from diarlib.errors import DiarlibError
from diarlib.types import Array

MIN_SPEECH_FRACTION = 0.02  # of the meeting's duration, for each speaker
USABLE_AUDIO_FRACTION = 0.8  # of a speaker's audio; the rest allows for trimmed silence


@dataclass(frozen=True, kw_only=True)
class MeetingConditions(Acoustics):
    """The parameters of a simulated meeting. The names are those of the command-line options."""

    seconds: tuple[int, int] = (600, 900)
    people: tuple[int, int] = (4, 7)  # successive meetings cycle through these speaker counts
    seed: int = 0


@dataclass(frozen=True)
class SimulatedMeeting:
    """A meeting at 16 kHz."""

    samples: Array  # (microphones, samples)
    reference: Turns


def simulate_meeting(index: int, split: str, conditions: MeetingConditions) -> SimulatedMeeting:
    """Return a split's meeting number `index`. The acoustics affect neither speech nor turns."""
    name = f"{split}-meeting-{index:03}"
    rng = np.random.default_rng([*name.encode(), conditions.seed])
    min_speakers, max_speakers = conditions.people
    speaker_count = min_speakers + index % (max_speakers - min_speakers + 1)
    seconds = int(rng.integers(*conditions.seconds, endpoint=True))
    for _ in range(turn_taking.MAX_SAMPLING_ATTEMPTS):
        roles = turn_taking.sample_intervals(load_meeting_timings(split), seconds, rng)
        roles = turn_taking.split_roles(roles, speaker_count, rng)[:speaker_count]
        speakers = _sample_speakers(list_speakers(split), speaker_count, rng)
        assignment = list(zip(speakers, roles, strict=True))
        if all(_is_feasible(speaker, intervals, seconds) for speaker, intervals in assignment):
            break
    else:
        raise DiarlibError(
            f"no {speaker_count} {split} speakers have enough speech for {seconds} s"
        )
    utterances = {}
    for speaker, intervals in assignment:
        speech_seconds = turn_taking.count_frames(intervals) / FRAME_RATE
        speech, is_active = audio.concatenate_utterances(speaker.files, speech_seconds, ROOM_RATE)
        utterances[speaker.name] = fill_intervals(intervals, speech, is_active)
    return render_meeting(name, utterances, FRAME_RATE * seconds, conditions, rng)


def fill_intervals(intervals: Intervals, speech: Array, is_active: Array) -> list[Utterance]:
    """Assign consecutive frames of `speech` to `intervals`, and trim pauses at their ends."""
    utterances, offset = [], 0
    for interval in intervals:
        span = audio.find_active_span(is_active[offset : offset + len(interval)])
        if span.stop:
            utterances.append((interval.start + int(span.start), speech[offset:][span].ravel()))
        offset += len(interval)
    return utterances


def render_meeting(
    name: str,
    utterances: dict[str, list[Utterance]],
    frame_count: int,
    acoustics: Acoustics,
    rng: np.random.Generator,
) -> SimulatedMeeting:
    """Render each speaker's `utterances` in one room, and derive the reference from them."""
    turns = []
    for speaker, speaker_utterances in utterances.items():
        for start, samples in speaker_utterances:
            end = start + len(samples) // ROOM_FRAME_SAMPLES
            turns.append(Turn(start / FRAME_RATE, end / FRAME_RATE, speaker, name))
    mixture = render_room(list(utterances.values()), frame_count, acoustics, rng)
    return SimulatedMeeting(mixture, Turns(turns))


def write_simulated_meeting(
    index: int, split: str, conditions: MeetingConditions, directory: Path
) -> Path:
    """Simulate a meeting, and write it as WAV, RTTM and UEM."""
    meeting = simulate_meeting(index, split, conditions)
    return write_recording(meeting.samples, ROOM_RATE, meeting.reference, directory)


def _sample_speakers(
    speakers: list[Speaker], count: int, rng: np.random.Generator
) -> list[Speaker]:
    """Return `count` speakers, in decreasing order of their longest chapter's duration."""

    def measure_first_chapter(speaker: Speaker) -> float:
        return compute_total_duration(split_by_chapter([speaker])[0].files)

    indices = rng.permutation(len(speakers))[:count]
    selected = [sort_chapters_by_duration(speakers[index]) for index in indices]
    return sorted(selected, key=measure_first_chapter, reverse=True)


def _is_feasible(speaker: Speaker, intervals: Intervals, meeting_seconds: int) -> bool:
    """Return whether the role is long enough to count, and the speaker can fill it."""
    speech_seconds = turn_taking.count_frames(intervals) / FRAME_RATE
    available_seconds = USABLE_AUDIO_FRACTION * compute_total_duration(speaker.files)
    return MIN_SPEECH_FRACTION * meeting_seconds < speech_seconds < available_seconds
