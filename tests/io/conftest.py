"""Fixtures for the tests of audio input."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal

import diarlib
from diarlib.io.audio import open_audio


@pytest.fixture(scope="session")
def call_result():
    """The result of the default method on the embedded call."""
    return diarlib.diarize(diarlib.example("call.wav"))


@pytest.fixture(scope="session")
def assert_same_turns():
    def assert_same_turns(actual, expected, max_der=0.03, delay=0):
        shifted = [
            replace(turn, start=turn.start + delay, end=turn.end + delay, recording="")
            for turn in expected
        ]
        assert len(actual.speakers) == len(expected.speakers)
        assert diarlib.score(shifted, actual, uem=[(0, 9999)], collar=0.25).der <= max_der

    return assert_same_turns


@pytest.fixture(scope="session")
def speech(call_samples):
    """The first 10 s of the embedded call, at 8 kHz."""
    return call_samples[: 8000 * 10]


@pytest.fixture(scope="session")
def speech_path(speech, tmp_path_factory):
    """`speech` as a 16-bit WAV."""
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    soundfile.write(path, speech, 8000)
    return path


@pytest.fixture
def encode_speech(run_ffmpeg, speech_path, tmp_path):
    """Encode `speech` with the ffmpeg program, and return the file's path."""

    def encode_speech(name, options="", input_options=""):
        run_ffmpeg(*input_options.split(), "-i", speech_path, *options.split(), tmp_path / name)
        return tmp_path / name

    return encode_speech


@pytest.fixture(scope="session")
def read_audio():
    """Return all the samples at 8 kHz, shape (channels, samples), and the notices."""

    def read_audio(source, **options):
        audio = open_audio(source, **options)
        return np.hstack(list(audio.read_chunks(8000))), list(audio.notices)

    return read_audio


@pytest.fixture(scope="session")
def find_delay():
    """Return the time in seconds at which `excerpt` occurs in `samples`, both at 8 kHz."""

    def find_delay(samples, excerpt):
        correlation = signal.correlate(samples, excerpt)
        assert correlation.max() > 0.5 * np.dot(excerpt, excerpt)
        return signal.correlation_lags(len(samples), len(excerpt))[correlation.argmax()] / 8000

    return find_delay
