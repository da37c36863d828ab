"""Simulate a microphone array on a table in a reverberant room. Distances are in metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyroomacoustics
from scipy import signal

from data_scripts.simulation.audio import FRAME_RATE, SPEECH_LEVEL_DB
from diarlib.types import Array

ROOM_RATE = 16000
ROOM_FRAME_SAMPLES = ROOM_RATE // FRAME_RATE
POSITIONS_PER_SPEAKER = 8  # each turn is spoken from one of these mouth positions
REVERBERATION_TAIL_FRAMES = 200

type Utterance = tuple[int, Array]  # the start frame, and the samples


@dataclass(frozen=True, kw_only=True)
class Acoustics:
    """The parameters of a simulated room. A pair is the range of a uniform distribution."""

    microphones: int = 4  # at random positions in the middle of the table
    rt60: tuple[float, float] = (0.3, 0.55)  # the reverberation time, in seconds
    snr_db: tuple[float, float] = (15.0, 22.0)
    level_db: float = 3.0  # the maximum deviation of a speaker's level from nominal
    head_movement: float = 0.12  # the standard deviation of the mouth position between turns


@dataclass(frozen=True)
class Room:
    """The geometry of a shoebox room with M microphones and K speakers."""

    dimensions: Array  # (3,)
    rt60: float
    microphone_positions: Array  # (M, 3)
    speaker_positions: Array  # the mean mouth positions, (K, 3)


def sample_room(speaker_count: int, acoustics: Acoustics, rng: np.random.Generator) -> Room:
    """Space the speakers evenly on an ellipse of 3 by 2 m, near the centre of a random room."""
    dimensions = rng.uniform([5, 4, 2.5], [8, 6, 3.2])
    table_centre = np.append(dimensions[:2] / 2 + rng.uniform(-0.3, 0.3, 2), 0.76)
    microphone_offsets = rng.uniform(-1, 1, (acoustics.microphones, 3)) * [0.5, 0.25, 0]
    angles = 2 * np.pi * (rng.permutation(speaker_count) + rng.random()) / speaker_count
    heights = rng.uniform(0.35, 0.5, speaker_count)
    speaker_offsets = np.column_stack([1.5 * np.cos(angles), np.sin(angles), heights])
    rt60 = rng.uniform(*acoustics.rt60)
    return Room(dimensions, rt60, table_centre + microphone_offsets, table_centre + speaker_offsets)


def compute_impulse_responses(room: Room, source_position: Array) -> Array:
    """Return each microphone's room impulse response, by the image method: shape (M, taps)."""
    absorption, order = pyroomacoustics.inverse_sabine(room.rt60, room.dimensions)
    shoebox = pyroomacoustics.ShoeBox(
        room.dimensions,
        fs=ROOM_RATE,
        materials=pyroomacoustics.Material(absorption),
        max_order=int(0.6 * order),  # a fifth of the images, and the same measured RT60
    )
    shoebox.add_source(np.clip(source_position, 0.1, room.dimensions - 0.1))
    shoebox.add_microphone_array(room.microphone_positions.T)
    shoebox.compute_rir()
    responses = [by_source[0] for by_source in shoebox.rir]
    tap_count = min(map(len, responses))
    return np.array([response[:tap_count] for response in responses], dtype=np.float32)


def render_room(
    utterances_by_speaker: Sequence[Sequence[Utterance]],
    frame_count: int,
    acoustics: Acoustics,
    rng: np.random.Generator,
) -> Array:
    """Return the microphone signals, shape (M, frame_count * ROOM_FRAME_SAMPLES)."""
    room = sample_room(len(utterances_by_speaker), acoustics, rng)
    padded_length = (frame_count + REVERBERATION_TAIL_FRAMES) * ROOM_FRAME_SAMPLES
    mixture = np.zeros((acoustics.microphones, padded_length), dtype=np.float32)
    energies_and_lengths = []
    for mean_position, utterances in zip(
        room.speaker_positions, utterances_by_speaker, strict=True
    ):
        offsets = acoustics.head_movement * rng.normal(size=(POSITIONS_PER_SPEAKER, 3))
        positions = mean_position + offsets * [1, 1, 0.5]
        responses = [compute_impulse_responses(room, position) for position in positions]
        anechoic = np.concatenate([samples for _, samples in utterances])
        gain = 10 ** (rng.uniform(-1, 1) * acoustics.level_db / 20) / float(anechoic.std())
        position_indices = rng.integers(POSITIONS_PER_SPEAKER, size=len(utterances))
        for (start, samples), index in zip(utterances, position_indices, strict=True):
            reverberant = signal.fftconvolve(gain * samples[None], responses[index], axes=1)
            mixture[:, start * ROOM_FRAME_SAMPLES :][:, : reverberant.shape[1]] += reverberant
            energies_and_lengths.append((np.sum(reverberant**2) / len(reverberant), len(samples)))
    energy, length = np.sum(energies_and_lengths, axis=0)
    mixture = mixture[:, : frame_count * ROOM_FRAME_SAMPLES] / float(np.sqrt(energy / length))
    noise_gain = 10 ** (-rng.uniform(*acoustics.snr_db) / 20)
    mixture += noise_gain * _generate_microphone_noise(mixture.shape, rng)
    return mixture * min(10 ** (SPEECH_LEVEL_DB / 20), 0.99 / float(np.abs(mixture).max()))


def _generate_microphone_noise(shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Return independent noise of unit power, which falls 6 dB per octave above 250 Hz."""
    white = rng.standard_normal(shape, dtype=np.float32)
    return signal.lfilter(
        np.array([0.19**0.5], white.dtype), np.array([1, -0.9], white.dtype), white
    )
