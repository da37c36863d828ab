"""Non-speech sounds at 8 kHz, as negative examples for the speech detector.

Each function returns `sample_count` samples at an arbitrary level.
"""

import functools
from pathlib import Path

import numpy as np
from scipy import signal

from data_scripts.simulation.audio import TELEPHONE_RATE, apply_random_channel, load_frames
from diarlib.errors import DiarlibError
from diarlib.types import Array

MUSIC_DIRECTORY = Path("/usr/share/asterisk/moh")  # Debian's asterisk-moh-opsound-wav
COMPOSERS = {"background": "macroform", "development": "manolo_camp", "test": "reno_project"}
WAVETABLE_SIZE = 1024


def generate_noise(sample_count: int, rng: np.random.Generator) -> Array:
    """Return stationary noise with a random spectrum, between white and low-pass."""
    white = rng.standard_normal(sample_count, dtype=np.float32)
    return apply_random_channel(signal.lfilter([1], [1, -rng.uniform(-0.2, 0.99)], white), rng)


def generate_harmonics(sample_count: int, fundamental_hz: float, rng: np.random.Generator) -> Array:
    """Return a periodic signal whose harmonics have random amplitudes and phases."""
    count = min(int(rng.choice([1, 3, 8, 30])), int(TELEPHONE_RATE / 2 / fundamental_hz))
    amplitudes = rng.random(count) / np.arange(1, count + 1) ** rng.uniform(0, 2)
    spectrum = np.append(0, amplitudes * np.exp(2j * np.pi * rng.random(count)))
    wavetable = np.fft.irfft(spectrum, WAVETABLE_SIZE)
    phase = np.arange(sample_count) * (WAVETABLE_SIZE * fundamental_hz / TELEPHONE_RATE)
    return wavetable[phase.astype(int) % WAVETABLE_SIZE] / wavetable.std()


def generate_tones(sample_count: int, rng: np.random.Generator) -> Array:
    """Return one to three periodically gated sinusoids, like ringing, busy or DTMF tones."""
    times = np.arange(sample_count) / TELEPHONE_RATE
    min_hz, max_hz = rng.choice([(330, 630), (200, 2500)])
    frequencies = rng.uniform(min_hz, max_hz, size=int(rng.integers(1, 4)))
    on_seconds, off_seconds = np.exp(rng.uniform(np.log(0.08), np.log(4), size=2))
    gate = times % (on_seconds + off_seconds) < on_seconds
    return np.sin(2 * np.pi * frequencies[:, None] * times).sum(axis=0) * gate


def generate_melody(sample_count: int, rng: np.random.Generator) -> Array:
    """Return random notes, decaying or sustained, on one to four instruments."""
    samples = np.zeros(sample_count)
    beat_samples = int(rng.uniform(0.12, 0.5) * TELEPHONE_RATE)
    for _ in range(rng.integers(1, 5)):
        tonic_hz, decay_rate = 80 * 2 ** rng.uniform(0, 3), rng.choice([0, 3, 10])
        note_count = 1 + sample_count // (beat_samples * rng.choice([1, 2, 4]))
        for note in np.array_split(samples, note_count):
            envelope = np.exp(-decay_rate * np.arange(len(note)) / TELEPHONE_RATE)
            pitch_hz = tonic_hz * 2 ** (rng.integers(13) / 12)
            note += envelope * generate_harmonics(len(note), pitch_hz, rng)
    return samples


def generate_transients(sample_count: int, rng: np.random.Generator) -> Array:
    """Return bursts of resonant noise, like knocks, clicks, rustling and breaths."""
    samples = np.zeros(sample_count)
    burst_count = 1 + int(rng.uniform(0.3, 4) * sample_count / TELEPHONE_RATE)
    for start in rng.integers(sample_count, size=burst_count):
        burst = samples[start : start + int(TELEPHONE_RATE * 10 ** rng.uniform(-2, 0))]
        position = np.linspace(0, 1, len(burst))
        envelope = np.exp(-6 * position) if rng.random() < 0.5 else np.sin(np.pi * position) ** 2
        centre_hz = np.exp(rng.uniform(np.log(50), np.log(3500)))
        quality_factor = max(rng.uniform(0.3, 6), centre_hz / 1500)
        resonator = signal.iirpeak(centre_hz, quality_factor, fs=TELEPHONE_RATE)
        gain = rng.lognormal()
        burst += gain * signal.lfilter(*resonator, envelope * rng.standard_normal(len(burst)))
    return samples


def sample_music(sample_count: int, rng: np.random.Generator, split: str = "background") -> Array:
    """Return a random excerpt of real music. The background split has speed perturbation."""
    speed_tenths = int(rng.integers(6, 17)) if split == "background" else 10
    music, length = _load_music(split), sample_count * speed_tenths // 10 + 1
    start = rng.integers(len(music) - length)
    return signal.resample_poly(music[start : start + length], 10, speed_tenths)[:sample_count]


@functools.cache
def _load_music(split: str) -> Array:
    """Return a split's hold music, concatenated. No composer is in two splits."""
    pattern = f"{COMPOSERS[split]}*.wav"
    if not (files := sorted(MUSIC_DIRECTORY.glob(pattern))):
        raise DiarlibError(
            f"{MUSIC_DIRECTORY / pattern}: not found. Install the package asterisk-moh-opsound-wav"
        )
    return np.concatenate([load_frames(path).ravel() for path in files])
