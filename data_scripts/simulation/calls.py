"""Simulate telephone calls: LibriSpeech speech, with the turn timing of PriMock57.

The defaults of `CallConditions` were fixed before any system was tuned. Do not make them easier.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from data_scripts.corpora.recording_sets import write_recording
from data_scripts.corpora.speakers import Speaker, list_speakers, split_by_chapter
from data_scripts.corpora.turn_timing import load_call_timings
from data_scripts.simulation import audio, turn_taking
from data_scripts.simulation.audio import FRAME_RATE, FRAME_SAMPLES, SPEECH_LEVEL_DB, TELEPHONE_RATE
from data_scripts.simulation.turn_taking import Intervals
from diarlib.annotation import Turn, Turns
from diarlib.errors import DiarlibError
from diarlib.types import Array


@dataclass(frozen=True)
class CallConditions:
    """The parameters of a simulated call. The names are those of the command-line options."""

    seconds: int = 300
    overlap: bool = True  # if False, overlapped speech is removed from the second side
    share: float | None = None  # the minor side's fraction of the speech; None keeps the real one
    level_db: float = 3.0  # the maximum deviation of a side's level from nominal
    snr_db: tuple[float, float] = (25.0, 35.0)
    band: audio.Band = audio.TELEPHONE_BAND
    codec: str = "none"
    equalise: bool = False  # give both sides the same long-term spectrum
    one_chapter: bool = False  # if False, a side may span several recording sessions
    channel_change: float = 0.0  # the probability that a side's channel changes during the call
    seed: int = 0


@dataclass(frozen=True)
class SimulatedCall:
    """A call at 8 kHz."""

    sides: Array  # (2, samples), each with half of the noise
    reference: Turns
    speakers: list[Speaker]

    @property
    def samples(self) -> Array:
        """The sum of the two sides."""
        return self.sides.sum(axis=0)


def format_call_id(index: int, split: str, conditions: CallConditions) -> str:
    """Return the recording id of a split's call number `index`."""
    return f"{split}-{conditions.seconds}s-{index:03}"


def simulate_call(name: str, split: str, conditions: CallConditions) -> SimulatedCall:
    """Return a call of `split`. The recording id `name` and `conditions.seed` determine it."""
    rng = np.random.default_rng([*name.encode(), *filter(None, [conditions.seed])])
    candidates, timings = list_speakers(split), load_call_timings(split)
    candidates = split_by_chapter(candidates) if conditions.one_chapter else candidates
    for _ in range(turn_taking.MAX_SAMPLING_ATTEMPTS):
        speakers = _sample_speaker_pair(candidates, rng)
        first, second = turn_taking.sample_intervals(timings, conditions.seconds, rng)
        if not conditions.overlap:
            second = turn_taking.subtract_intervals(second, first)
        if conditions.share:
            first, second = turn_taking.reassign_intervals(first, second, conditions.share, rng)
        rendered = [
            render_side(speaker, intervals, conditions, rng)
            for speaker, intervals in zip(speakers, (first, second), strict=True)
        ]
        if all(rendered):
            break
    else:
        raise DiarlibError(f"no two {split} speakers have enough speech for {conditions.seconds} s")
    clean_sides, intervals_by_side = zip(*filter(None, rendered), strict=True)
    turns = [
        Turn(interval.start / FRAME_RATE, interval.stop / FRAME_RATE, speaker.name, name)
        for speaker, intervals in zip(speakers, intervals_by_side, strict=True)
        for interval in intervals
    ]
    sides = _apply_line(np.array(clean_sides), conditions, rng)
    return SimulatedCall(sides, Turns(turns), speakers)


def render_side(
    speaker: Speaker, intervals: Intervals, conditions: CallConditions, rng: np.random.Generator
) -> tuple[Array, Intervals] | None:
    """Fill one side's `intervals` with consecutive speech, with no repetition.

    Returns:
        The samples at the nominal level, and the intervals with leading and trailing pauses
        trimmed. None if the speaker has too little speech, or the side is silent.
    """
    speech_length = turn_taking.count_frames(intervals)
    first_file = rng.integers(len(speaker.files))
    files = speaker.files[first_file:] + speaker.files[:first_file]
    speech, is_active = audio.concatenate_utterances(files, speech_length / FRAME_RATE)
    if not 0 < speech_length <= len(speech) or not is_active[:speech_length].any():
        return None
    if conditions.channel_change and rng.random() < conditions.channel_change:
        tail = speech[rng.integers(speech_length) :]
        tail[:] = audio.apply_random_channel(tail.ravel(), rng).reshape(tail.shape)

    frames = np.zeros((FRAME_RATE * conditions.seconds, FRAME_SAMPLES))
    is_speech, indices = np.zeros(len(frames), dtype=bool), np.concatenate(intervals)
    frames[indices], is_speech[indices] = speech[:speech_length], is_active[:speech_length]
    trimmed = [interval[audio.find_active_span(is_speech[interval])] for interval in intervals]
    trimmed = list(filter(None, trimmed))
    frames[np.setdiff1d(indices, np.concatenate(trimmed))] = 0

    samples = frames.ravel()
    if conditions.equalise:
        samples = audio.equalise_spectrum(samples, frames[is_speech])
    samples = audio.apply_band_pass(samples, conditions.band)
    active_frames = audio.split_into_frames(samples)[is_speech]
    return audio.scale_to_level(samples, SPEECH_LEVEL_DB, active_frames), trimmed


def write_call(call: SimulatedCall, directory: Path, *, sides: bool = False) -> Path:
    """Write a call as WAV, RTTM and UEM. `sides` adds a stereo file in `sides/`."""
    path = write_recording(call.samples[None], TELEPHONE_RATE, call.reference, directory)
    if sides:
        stereo_path = directory / "sides" / f"{path.stem}.sides.flac"
        stereo_path.parent.mkdir(exist_ok=True)
        soundfile.write(stereo_path, call.sides.T, TELEPHONE_RATE)
    return path


def _sample_speaker_pair(speakers: list[Speaker], rng: np.random.Generator) -> list[Speaker]:
    """Return two different speakers of the same sex."""
    first = speakers[rng.integers(len(speakers))]
    others = [other for other in speakers if other.sex == first.sex and other.name != first.name]
    return [first, others[rng.integers(len(others))]]


def _apply_line(sides: Array, conditions: CallConditions, rng: np.random.Generator) -> Array:
    """Apply random gains, line noise and the codec to `sides`, shape (2, samples)."""
    snr_db = rng.uniform(*conditions.snr_db)
    noise = audio.generate_line_noise(sides.shape[1], snr_db, rng, conditions.band)
    gains = 10 ** (rng.uniform(-conditions.level_db, conditions.level_db, size=(2, 1)) / 20)
    sides = gains * sides + noise / 2
    sides /= max(1, np.abs(sides).sum(axis=0).max())
    return np.array([audio.apply_codec(side, conditions.codec) for side in sides])
