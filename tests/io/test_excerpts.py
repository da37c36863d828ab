"""Extracting regions, and writing them to WAV and FLAC."""

import _thread
import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from diarlib import DiarlibError
from diarlib.io.audio import open_audio
from diarlib.io.excerpts import extract_excerpts, write_audio_file


@given(
    boundaries=st.lists(st.integers(0, 100)),
    spans=st.lists(st.tuples(st.integers(0, 120), st.integers(0, 120)), max_size=5),
)
def test_excerpts_are_independent_of_chunk_size(boundaries, spans):
    chunks = np.hsplit(np.arange(100)[None], sorted(boundaries))
    regions = [(start / 10, end / 10) for start, end in spans]
    expected = [i for i in range(100) if any(start <= i < end for start, end in spans)]
    assert np.hstack(list(extract_excerpts(chunks, regions, 10))).tolist() == [expected]


@pytest.mark.parametrize(
    ("name", "channel_count"),
    [("x.wav", 1), ("x.WAV", 2), ("x.wav", 11), ("x.wav", 64)]
    + [("x.flac", count) for count in range(1, 9)],
)
def test_written_file_holds_same_samples(rng, tmp_path, caplog, name, channel_count):
    samples = rng.uniform(-1, 1, (channel_count, 9999))
    write_audio_file(iter(np.hsplit(samples, [0, 10, 10, 5000])), 11025, tmp_path / name)
    actual, rate = soundfile.read(tmp_path / name, always_2d=True)
    np.testing.assert_allclose(actual.T, samples, atol=2**-15)
    assert rate == 11025
    assert caplog.messages == []


def test_empty_excerpt_gives_empty_wav(tmp_path):
    write_audio_file(iter([np.zeros((1, 0))]), 8000, tmp_path / "x.wav")
    assert soundfile.info(tmp_path / "x.wav").frames == 0


@pytest.mark.parametrize("name", ["x.wav", "x.flac"])
def test_keyboard_interrupt_stops_write_and_leaves_no_file(rng, tmp_path, name):
    # After the first chunk the iterator runs no Python code, so the signal arrives in the writer.
    def start_timer():
        threading.Timer(0.01, _thread.interrupt_main).start()
        yield chunk

    chunk = rng.uniform(-1, 1, (1, 8000))
    with pytest.raises(KeyboardInterrupt):
        chunks = itertools.chain(start_timer(), itertools.repeat(chunk, 50_000))
        write_audio_file(chunks, 8000, tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "channel_count", "cause"),
    [("x.mp3", 1, "must end in"), ("missing/x.wav", 1, "No such file"), ("x.flac", 9, "got 9")],
)
def test_write_error_names_output_file(tmp_path, name, channel_count, cause):
    with pytest.raises(DiarlibError, match=f"{name}: .*{cause}"):
        write_audio_file(iter([np.zeros((channel_count, 99))]), 8000, tmp_path / name)


def test_read_error_during_write_names_input_file(speech, tmp_path):
    soundfile.write(tmp_path / "input.wav", np.append(speech, np.float32("nan")), 8000, "FLOAT")
    chunks = open_audio(tmp_path / "input.wav").read_chunks(8000)
    with pytest.raises(DiarlibError, match=r"^[^:]*input\.wav: .*NaN"):
        write_audio_file(chunks, 8000, tmp_path / "output.wav")


@pytest.mark.parametrize("name", ["x.wav", "x.flac"])
def test_file_size_limit_gives_error_and_leaves_no_file(tmp_path, name):
    script = (
        "import resource, sys, numpy\n"
        "from diarlib.io.excerpts import write_audio_file\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))\n"
        "chunk = numpy.random.default_rng(0).uniform(-1, 1, (1, 5000))\n"
        "write_audio_file(iter([chunk]), 8000, sys.argv[1])"
    )
    command = [sys.executable, "-B", "-c", script, tmp_path / name]
    assert (
        f"{name}: File too large" in subprocess.run(command, capture_output=True, text=True).stderr
    )
    assert list(tmp_path.iterdir()) == []
