"""The Audio classes: arguments, tracks, durations and limits."""

import gc
import io
import pickle
import struct
import tracemalloc

import numpy as np
import pytest
from scipy import signal

import diarlib
from diarlib import DiarlibError
from diarlib.io.audio import AudioChannel, MicrophoneArray, check_channel, check_track, open_audio

DAY = 24 * 3600
# Each function wraps a path in one of the Audio classes.
WRAPPERS = {
    "file": open_audio,
    "stream": lambda path: open_audio(io.BytesIO(path.read_bytes())),
    "channel": lambda path: AudioChannel(open_audio(path), 1),
    "microphones": lambda path: MicrophoneArray([path, path]),
}


@pytest.fixture
def two_track_path(encode_speech, speech_path):
    """Track 1 is 4 s long. Track 2 is 10 s long, and is the default."""
    options = "-map 0 -map 1 -disposition:0 0 -disposition:1 default -c:a flac"
    return encode_speech("tracks.mka", f"-i {speech_path} {options}", "-t 4")


def write_sparse_wav(path, channel_count, rate, seconds):
    size = channel_count * rate * seconds
    fields = struct.pack(
        "<IHHIIHH", 16, 1, channel_count, rate, rate * channel_count, channel_count, 8
    )
    header = struct.pack("<4sI8s20s4sI", b"RIFF", size + 36, b"WAVEfmt ", fields, b"data", size)
    with path.open("wb") as file:
        file.truncate(file.write(header) + size)
    return path


@pytest.fixture
def get_peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_default_track_is_used_with_notice(two_track_path, read_audio):
    samples, notices = read_audio(two_track_path)
    assert samples.shape[1] == 8000 * 10
    assert notices == ["has 2 sound tracks; track 2 was used (see --track)"]


@pytest.mark.parametrize("kind", WRAPPERS)
def test_selected_track_is_used_without_notice(speech, two_track_path, read_audio, kind):
    samples, notices = read_audio(WRAPPERS[kind](two_track_path), track=1)
    np.testing.assert_allclose(samples[0], speech[: 8000 * 4], atol=1e-4)
    assert notices == []


@pytest.mark.parametrize("kind", WRAPPERS)
def test_track_selection_does_not_modify_original(two_track_path, read_audio, kind):
    audio = WRAPPERS[kind](two_track_path)
    read_audio(audio, track=1)
    assert read_audio(audio)[0].shape[1] == 8000 * 10


def test_stream_track_survives_garbage_collection_and_pickling(two_track_path, read_audio):
    audio = open_audio(io.BytesIO(two_track_path.read_bytes()), track=1)
    gc.collect()
    assert read_audio(pickle.loads(pickle.dumps(audio)))[0].shape[1] == 8000 * 4


def test_absent_track_is_refused(two_track_path, read_audio):
    with pytest.raises(DiarlibError, match=r"tracks\.mka: track must be <= 2.*got 3"):
        read_audio(two_track_path, track=3)


def test_track_is_refused_for_array(speech):
    with pytest.raises(DiarlibError, match="array, got track=1"):
        open_audio(speech, 8000, track=1)


@pytest.mark.parametrize("value", [0, -1, True, "1", 1.0])
@pytest.mark.parametrize(
    ("check", "parameter"), [(check_channel, "channel"), (check_track, "track")]
)
def test_invalid_number_error_names_parameter_and_value(check, parameter, value):
    with pytest.raises(DiarlibError, match=f"{parameter} must be .*, got {value!r}"):
        check(value)


@pytest.mark.parametrize(
    "audio",
    [
        b"RIFF",
        bytearray(99),
        None,
        3,
        {},
        ["a.wav"],
        [[1], [1, 2]],
        np.zeros((2, 2, 99)),
        [1j] * 99,
    ],
    ids=lambda audio: type(audio).__name__,
)
def test_invalid_audio_type_is_refused(audio):
    with pytest.raises(DiarlibError, match=r"audio must be a path.*, got "):
        open_audio(audio, 8000)


@pytest.mark.parametrize("rate", [None, True, "8000", 0, float("nan")])
def test_invalid_rate_error_names_value(speech, rate):
    with pytest.raises(DiarlibError, match=f"rate.*got {rate!r}"):
        open_audio(speech, rate)


def test_path_with_nul_is_refused():
    with pytest.raises(DiarlibError, match="valid file name"):
        open_audio("x\0.wav")


@pytest.mark.parametrize("mode", ["r", "ab"])
def test_file_in_wrong_mode_is_refused(speech_path, mode):
    with speech_path.open(mode) as file, pytest.raises(DiarlibError, match=r"speech\.wav: .*'rb'"):
        open_audio(file)


def test_closed_file_is_refused(speech_path):
    (file := speech_path.open("rb")).close()
    with pytest.raises(DiarlibError, match="must be open"):
        open_audio(file)


def test_microphone_array_error_names_failed_file(speech_path, read_audio, tmp_path):
    with pytest.raises(DiarlibError, match=r"^[^:]*missing\.wav: No such file"):
        read_audio(MicrophoneArray([speech_path, tmp_path / "missing.wav"]))


@pytest.mark.parametrize("transpose", [False, True])
def test_array_in_either_orientation_is_resampled(speech, read_audio, transpose):
    samples = np.outer([1, -1, 1], signal.resample_poly(speech, 2, 1))
    actual, _ = read_audio(samples.T if transpose else samples, rate=16000)
    np.testing.assert_allclose(actual, [speech, -speech, speech], atol=0.02)


@pytest.mark.parametrize("kind", WRAPPERS)
def test_estimate_duration_reads_header(speech_path, kind):
    assert WRAPPERS[kind](speech_path).estimate_duration() == pytest.approx(10)


def test_estimate_duration_of_array_is_exact(speech):
    assert open_audio(speech, 16000).estimate_duration() == 5


def test_estimate_duration_is_zero_without_stated_length(run_ffmpeg, speech_path):
    content = run_ffmpeg("-i", speech_path, "-f", "flac", "-")
    assert open_audio(io.BytesIO(content)).estimate_duration() == 0


def assert_duration_between(audio, min_seconds, max_seconds):
    assert audio.exceeds_duration(min_seconds)
    assert not audio.exceeds_duration(max_seconds)


@pytest.mark.parametrize("kind", WRAPPERS)
def test_exceeds_duration_compares_with_length(speech_path, kind):
    assert_duration_between(WRAPPERS[kind](speech_path), 9.9, 10.1)


@pytest.mark.parametrize("suffix", ["mp3", "wav", "opus", "ts"])
def test_exceeds_duration_counts_all_joined_files(encode_speech, suffix):
    paths = [encode_speech(f"{x}.{suffix}", f"-ar 16000 -b:a {x}") for x in ("128k", "16k")]
    content = b"".join(path.read_bytes() for path in paths)
    assert_duration_between(open_audio(io.BytesIO(content)), 19.5, 20.5)


def test_exceeds_duration_ignores_overstated_header(run_ffmpeg, encode_speech, tmp_path):
    run_ffmpeg("-i", encode_speech("x.flac"), "-t", 4, "-c", "copy", tmp_path / "trimmed.flac")
    assert_duration_between(open_audio(tmp_path / "trimmed.flac"), 3.5, 4.5)


def test_exceeds_duration_counts_gaps(encode_speech):
    path = encode_speech("x.webm", "-af asetpts='PTS+gte(T,4)*1000/TB'")
    assert_duration_between(open_audio(path), 1009, 1011)


def test_long_file_is_read_in_bounded_memory(tmp_path, get_peak_memory):
    audio = open_audio(write_sparse_wav(tmp_path / "long.wav", 1, 8000, 600))
    assert sum(chunk.shape[1] for chunk in audio.read_chunks(8000)) == 8000 * 600
    assert get_peak_memory() < 2e6


@pytest.mark.parametrize(
    ("channel_count", "rate", "seconds", "cause"),
    [
        (1, 8000, DAY + 60, "limit of 24 hours"),
        (65, 8000, 1, "65 channels, and the limit is 64"),
        (1, 1, 80000, "Hz, got 1"),
    ],
)
def test_file_past_limit_is_refused_before_first_chunk(
    tmp_path, get_peak_memory, channel_count, rate, seconds, cause
):
    audio = open_audio(write_sparse_wav(tmp_path / "x.wav", channel_count, rate, seconds))
    with pytest.raises(DiarlibError, match=cause):
        next(audio.read_chunks(8000))
    assert get_peak_memory() < 1e7


def test_long_array_is_refused():
    with pytest.raises(DiarlibError, match="limit of 24 hours"):
        diarlib.diarize(np.broadcast_to(0.0, 8000 * (DAY + 60)), rate=8000)


def test_microphone_array_past_channel_limit_is_refused(speech_path):
    with pytest.raises(DiarlibError, match="65 channels"):
        next(diarlib.microphones(*[speech_path] * 65).read_chunks(8000))


def test_long_file_without_stated_length_is_refused_before_decoding(run_ffmpeg):
    options = "-f lavfi -i anullsrc=r=2000:cl=mono:n=60000:d=90000 -frame_size 60000 -f flac -"
    audio = open_audio(io.BytesIO(run_ffmpeg(*options.split())))
    with pytest.raises(DiarlibError, match="limit of 24 hours"):
        diarlib.diarize(audio)
    assert audio.duration == 0
