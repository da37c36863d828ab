"""Codecs, timestamps and truncated files."""

import io

import numpy as np
import pytest
import soundfile

from diarlib import DiarlibError

VIDEO = "-f lavfi -i color=size=32x32:rate=2:duration={seconds}"
VIDEO_CODECS = {
    "webm": "-c:v libvpx -c:a libopus",
    "mkv": "-c:v mpeg4 -c:a pcm_u8",
    "mp4": "-c:v mpeg4 -c:a aac",
    "ts": "-c:v mpeg2video -c:a mp2",
    "mpg": "-c:v mpeg2video -r 25 -c:a mp2",
    "flv": "-c:v flv -c:a aac",
    "ogv": "-c:v libtheora -c:a libvorbis",
    "wmv": "-c:v wmv2 -c:a wmav2",
}


def truncate_file(path):
    return io.BytesIO(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("x.wav", "-c:a pcm_u8"),
        ("x.wav", "-c:a pcm_s24le -ar 96000"),
        ("x.wav", "-c:a pcm_f32le -ar 44100"),
        ("x.wav", "-c:a pcm_alaw"),
        ("x.wav", "-c:a g722 -ar 16000"),
        ("x.flac", "-ar 16000"),
        ("x.mp3", "-ar 44100"),
        ("x.m4a", "-ar 16000"),
        ("x.aac", "-ar 16000"),
        ("x.opus", ""),
        ("x.caf", ""),
        ("x.w64", ""),
        ("x.wv", ""),
        ("x.ac3", "-ar 48000"),
    ],
)
def test_format_is_read_completely(speech, encode_speech, read_audio, find_delay, name, options):
    (samples,), notices = read_audio(encode_speech(name, options))
    assert len(samples) / 8000 == pytest.approx(10, abs=0.15)
    assert find_delay(samples, speech) == pytest.approx(0, abs=0.1)
    assert notices == []


@pytest.mark.parametrize("options", ["wav", "flac", "mp3 -ar 22050", "webm", "ogg", "asf", "caf"])
def test_file_without_stated_length_is_read_completely(
    run_ffmpeg, speech_path, read_audio, options
):
    content = run_ffmpeg("-i", speech_path, "-f", *options.split(), "-")
    (samples,), notices = read_audio(io.BytesIO(content))
    assert len(samples) / 8000 == pytest.approx(10, abs=0.15)
    assert notices == []


@pytest.mark.parametrize("suffix", ["opus", "ogg", "oga", "flac", "webm", "m4a", "ts", "wma"])
def test_second_segment_starts_at_zero(speech, encode_speech, read_audio, find_delay, suffix):
    pattern = encode_speech(f"%d.{suffix}", "-ar 16000 -f segment -segment_time 4")
    (samples,), notices = read_audio(pattern.with_stem("1"))
    assert len(samples) / 8000 == pytest.approx(4, abs=0.2)
    assert find_delay(speech, samples) == pytest.approx(4, abs=0.2)
    assert notices == []


@pytest.mark.parametrize("options", ["-t 4", "-ss 3 -t 4", "-ss 6"])
def test_trimmed_flac_is_not_reported_as_damaged(
    run_ffmpeg, encode_speech, read_audio, tmp_path, options
):
    run_ffmpeg("-i", encode_speech("x.flac"), *options.split(), "-c", "copy", tmp_path / "y.flac")
    (samples,), notices = read_audio(tmp_path / "y.flac")
    assert len(samples) / 8000 == pytest.approx(4, abs=0.15)
    assert notices == []


@pytest.mark.parametrize(("suffix", "delay"), [*((s, 12) for s in VIDEO_CODECS), ("ts", 100)])
def test_delayed_track_keeps_video_time(
    speech, encode_speech, read_audio, find_delay, suffix, delay
):
    inputs = f"{VIDEO.format(seconds=delay + 18)} -itsoffset {delay}"
    path = encode_speech(f"x.{suffix}", f"-ar 16000 {VIDEO_CODECS[suffix]}", inputs)
    (samples,), notices = read_audio(path)
    assert find_delay(samples, speech) == pytest.approx(delay, abs=0.1)
    assert notices == []


@pytest.mark.parametrize(("suffix", "gap"), [*((s, 12) for s in VIDEO_CODECS), ("ts", 100)])
def test_gap_is_filled_with_silence(speech, encode_speech, read_audio, find_delay, suffix, gap):
    options = f"-af asetpts='PTS+gte(T,4)*{gap}/TB' -ar 16000 {VIDEO_CODECS[suffix]}"
    (samples,), notices = read_audio(
        encode_speech(f"x.{suffix}", options, VIDEO.format(seconds=gap + 18))
    )
    assert find_delay(samples, speech[: 8000 * 4]) == pytest.approx(0, abs=0.1)
    assert find_delay(samples, speech[8000 * 5 :]) == pytest.approx(5 + gap, abs=0.1)
    assert not samples[8000 * 5 : 8000 * (3 + gap)].any()
    assert notices[0].startswith("has gaps in its sound, first at 4.")


@pytest.mark.parametrize("offsets", [(0, 5000), (5000, 0)])
def test_clock_reset_in_transport_stream_adds_no_silence(encode_speech, read_audio, offsets):
    paths = [encode_speech(f"{x}.ts", f"-ar 16000 -output_ts_offset {x}") for x in offsets]
    (samples,), _ = read_audio(io.BytesIO(b"".join(path.read_bytes() for path in paths)))
    assert len(samples) / 8000 == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("x.flac", ""),
        ("x.mp3", ""),
        ("x.webm", ""),
        ("x.aiff", ""),
        ("x.m4a", "-movflags faststart"),
        ("x.mkv", f"{VIDEO.format(seconds=10)} -c:v mpeg4 -c:a flac"),
    ],
)
def test_truncated_file_error_gives_both_durations(encode_speech, read_audio, name, options):
    with pytest.raises(
        DiarlibError, match=r"only [45]\.\d s could be decoded, of the (9|10)\.\d s"
    ):
        read_audio(truncate_file(encode_speech(name, options)))


@pytest.mark.parametrize("suffix", ["wav", "ogg", "opus", "caf", "avi", "wma"])
def test_truncated_file_without_duration_gives_notice(encode_speech, read_audio, suffix):
    (samples,), notices = read_audio(truncate_file(encode_speech(f"x.{suffix}")))
    assert len(samples) / 8000 == pytest.approx(4, abs=1.5)
    assert f"the file is truncated: its sound stops at {len(samples) / 8000:.1f} s" in notices


def test_overstated_duration_in_intact_file_gives_notice(run_ffmpeg, speech_path, read_audio):
    content = run_ffmpeg("-i", speech_path, "-t", 30, "-c:a", "flac", "-f", "matroska", "-")
    _, notices = read_audio(io.BytesIO(content))
    assert notices == ["only 10.0 s could be decoded, of the 30.0 s that its header states"]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "the file is empty"), (b"not sound\n" * 50, "not audio")]
)
def test_invalid_file_error_names_file_and_cause(read_audio, tmp_path, content, cause):
    (tmp_path / "invalid.wav").write_bytes(content)
    with pytest.raises(DiarlibError, match=rf"invalid\.wav: {cause}"):
        read_audio(tmp_path / "invalid.wav")


@pytest.mark.parametrize(("samples", "cause"), [([], "no audio samples"), ([0.1, np.nan], "NaN")])
def test_invalid_samples_error_names_file_and_cause(read_audio, tmp_path, samples, cause):
    soundfile.write(tmp_path / "invalid.wav", samples, 8000, "FLOAT")
    with pytest.raises(DiarlibError, match=rf"invalid\.wav: .*{cause}"):
        read_audio(tmp_path / "invalid.wav")


def test_video_without_sound_is_refused(run_ffmpeg, read_audio, tmp_path):
    run_ffmpeg(*VIDEO.format(seconds=1).split(), tmp_path / "x.mp4")
    with pytest.raises(DiarlibError, match="has no sound track"):
        read_audio(tmp_path / "x.mp4")
