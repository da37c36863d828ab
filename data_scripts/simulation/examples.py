"""Assemble the embedded recordings from the telephone prompts that Debian packages.

The voices are real, and the conversations are not: each turn is one or more phrases of a prompt.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_scripts.simulation import audio
from data_scripts.simulation.audio import FRAME_RATE, FRAME_SAMPLES, SPEECH_LEVEL_DB, TELEPHONE_RATE
from data_scripts.simulation.meetings import SimulatedMeeting, render_meeting
from data_scripts.simulation.rooms import ROOM_FRAME_SAMPLES, ROOM_RATE, Acoustics, Utterance
from diarlib.annotation import Turn
from diarlib.io.audio import open_audio
from diarlib.models.labels import fill_gaps, run_length_encode
from diarlib.types import Array

SPEAKER_DIRECTORIES = {
    "Allison": "en_US_f_Allison",
    "Carlo": "it_IT_m_Carlo",
    "June": "fr_CA_f_June",
    "Ivrvoice": "ru_RU_f_IvrvoiceRU",
    "Paola": "it_IT_f_Menardi",
}
SOUND_EFFECT_NAME = re.compile("^tt-|tone|beep")
MIN_PROMPT_FRAMES = 250
MIN_PHRASE_FRAMES = 30
PHRASE_MARGIN_FRAMES = 3
PHRASE_PAUSE_FRAMES = 15  # between the phrases of one turn
MEETING_SECONDS = 170


@dataclass(frozen=True)
class CallSpecification:
    """A call's duration and each speaker's median turn duration, in seconds."""

    seconds: int
    median_turn_seconds: dict[str, float]


EXAMPLE_CALLS = {
    "call": CallSpecification(120, {"Allison": 3.0, "Carlo": 3.0}),
    "similar": CallSpecification(120, {"June": 3.0, "Ivrvoice": 3.0}),
    "lopsided": CallSpecification(60, {"Allison": 9.0, "June": 0.5}),
}


def assemble_call(name: str, prompt_directory: Path) -> tuple[Array, list[Turn]]:
    """Return one of EXAMPLE_CALLS: alternating turns of log-normal duration, with some overlap."""
    specification, rng = EXAMPLE_CALLS[name], np.random.default_rng(list(name.encode()))
    phrases = {
        speaker: _iterate_phrases(prompt_directory / SPEAKER_DIRECTORIES[speaker], rng)
        for speaker in specification.median_turn_seconds
    }
    samples = audio.generate_line_noise(specification.seconds * TELEPHONE_RATE, 35, rng)
    turns: list[Turn] = []
    start = margin = TELEPHONE_RATE // 2
    while True:
        for speaker, median_seconds in specification.median_turn_seconds.items():
            remaining_seconds = (len(samples) - start) / TELEPHONE_RATE - 2
            seconds = min(median_seconds * rng.lognormal(0, 0.7), remaining_seconds)
            speech = audio.apply_band_pass(_concatenate_phrases(phrases[speaker], seconds))
            end = start + len(speech)
            if end > len(samples):
                return samples[: round(turns[-1].end * TELEPHONE_RATE) + margin], turns
            samples[start:end] += audio.scale_to_level(speech, SPEECH_LEVEL_DB, speech)
            turns.append(Turn(start / TELEPHONE_RATE, end / TELEPHONE_RATE, speaker, name))
            start = end + FRAME_SAMPLES * int(rng.integers(-20, 90))


def assemble_meeting(prompt_directory: Path) -> SimulatedMeeting:
    """Return all five speakers in a room. The one with the fewest turns is likeliest to be next."""
    rng = np.random.default_rng(list(b"meeting"))
    phrases = {
        name: _iterate_phrases(prompt_directory / directory, rng, _load_wideband_frames)
        for name, directory in SPEAKER_DIRECTORIES.items()
    }
    utterances: dict[str, list[Utterance]] = {name: [] for name in SPEAKER_DIRECTORIES}
    position, speaker = FRAME_RATE, ""
    while position < FRAME_RATE * MEETING_SECONDS:
        candidates = [name for name in utterances if name != speaker]
        speaker = min(candidates, key=lambda name: len(utterances[name]) + 2 * rng.random())
        speech = _concatenate_phrases(phrases[speaker], rng.uniform(2, 9))
        utterances[speaker].append((position, speech))
        position += len(speech) // ROOM_FRAME_SAMPLES + int(rng.integers(-20, 160))
    return render_meeting("meeting", utterances, position + FRAME_RATE, Acoustics(), rng)


def _load_wideband_frames(path: Path) -> Array:
    """Read a prompt at 16 kHz. Every speaker but Paola has a G.722 copy."""
    g722_path = path.with_suffix(".g722")
    chunks = open_audio(g722_path if g722_path.exists() else path).read_chunks(ROOM_RATE)
    return audio.split_into_frames(np.hstack(list(chunks))[0], ROOM_RATE)


def _iterate_phrases(
    directory: Path,
    rng: np.random.Generator,
    load_frames: Callable[[Path], Array] = audio.load_frames,
) -> Iterator[Array]:
    """Shuffle a speaker's prompts, split them at pauses, and yield each phrase's frames."""
    paths = sorted(directory.glob("*.wav"))
    paths = [path for path in paths if not SOUND_EFFECT_NAME.search(path.stem)]
    for index in rng.permutation(len(paths)):
        frames = load_frames(paths[index])
        if len(frames) > MIN_PROMPT_FRAMES:
            is_active = fill_gaps(audio.detect_active_frames(frames), 20)
            for start, length in zip(*run_length_encode(is_active), strict=True):
                if is_active[start] and length > MIN_PHRASE_FRAMES:
                    first = max(start - PHRASE_MARGIN_FRAMES, 0)
                    yield frames[first : start + length + PHRASE_MARGIN_FRAMES]


def _concatenate_phrases(phrases: Iterator[Array], seconds: float) -> Array:
    """Concatenate phrases, with pauses between, until they last about `seconds`."""
    parts = [next(phrases)]
    while sum(map(len, parts)) < FRAME_RATE * (seconds - 0.75):  # half of a typical phrase
        parts += [np.zeros((PHRASE_PAUSE_FRAMES, parts[0].shape[1])), next(phrases)]
    return np.concatenate(parts).ravel()
