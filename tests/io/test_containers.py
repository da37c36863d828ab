"""Playlists, joined files and wrong size fields."""

import io

import numpy as np
import pytest
import soundfile

from diarlib import DiarlibError
from diarlib.io.audio import open_audio

INVERTED_STEREO = "-af pan=stereo|c0=c0|c1=-1*c0"
HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:10,\n{path}\n"
PLAYLISTS = {
    "ffconcat": "ffconcat version 1.0\nfile {path.name}\n",
    "hls": HLS + "#EXT-X-ENDLIST\n",
    "live hls": HLS,
    "m3u": "{path}\n",
    "dash": (
        '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" '
        'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet>'
        '<Representation mimeType="audio/mpeg"><BaseURL>{path}</BaseURL></Representation>'
        "</AdaptationSet></Period></MPD>"
    ),
}


def join_files(*paths):
    return io.BytesIO(b"".join(path.read_bytes() for path in paths))


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_playlist_is_refused_under_any_suffix(encode_speech, read_audio, tmp_path, kind):
    content = PLAYLISTS[kind].format(path=encode_speech("other.mp3"))
    for name in "list", "list.mp3", "list.wav", "list.m3u8", "list.mpd", "list.ffconcat":
        (tmp_path / name).write_text(content)
        with pytest.raises(DiarlibError, match=f"{name}: not audio.*playlist"):
            read_audio(tmp_path / name)


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_playlist_is_refused_from_open_file(encode_speech, read_audio, tmp_path, kind):
    (path := tmp_path / "list.m3u8").write_text(PLAYLISTS[kind].format(path=encode_speech("x.mp3")))
    with path.open("rb") as file, pytest.raises(DiarlibError, match="playlist"):
        read_audio(file)


def test_duration_queries_refuse_playlist(encode_speech, tmp_path):
    (path := tmp_path / "x.mp3").write_text(
        PLAYLISTS["ffconcat"].format(path=encode_speech("y.mp3"))
    )
    with pytest.raises(DiarlibError, match=r"x\.mp3: .*playlist"):
        open_audio(path).estimate_duration()
    with pytest.raises(DiarlibError, match=r"x\.mp3: .*playlist"):
        open_audio(path).exceeds_duration(1)


def test_image_sequence_pattern_is_not_expanded(run_ffmpeg, read_audio, tmp_path):
    run_ffmpeg("-f", "lavfi", "-i", "color=size=8x8", "-frames", 2, pattern := tmp_path / "%d.png")
    pattern.write_text("text")
    with pytest.raises(DiarlibError, match="not audio"):
        read_audio(pattern)


def test_file_name_is_not_parsed_as_protocol(speech, speech_path, read_audio, tmp_path):
    (path := tmp_path / "concat:10:30,,:%d (é).wav").write_bytes(speech_path.read_bytes())
    assert read_audio(path)[0].shape == (1, len(speech))


@pytest.mark.parametrize("data_size", [0, 256, 16000])
@pytest.mark.parametrize("update_riff_size", [False, True])
def test_wav_with_stale_sizes_is_read_completely(
    speech, speech_path, read_audio, data_size, update_riff_size
):
    content = bytearray(speech_path.read_bytes())
    offset = content.index(b"data") + 4
    content[offset : offset + 4] = data_size.to_bytes(4, "little")
    if update_riff_size:
        content[4:8] = (data_size and data_size + offset - 4).to_bytes(4, "little")
    np.testing.assert_allclose(read_audio(io.BytesIO(content))[0], [speech], atol=1e-4)


@pytest.mark.parametrize(
    "trailer",
    [b"note" + (5000).to_bytes(4, "little") + b"x" * 5000, b"ID3\3\0\0\0\0\x20\0" + bytes(4096)],
    ids=["chunk", "id3"],
)
def test_wav_trailer_is_not_decoded(speech, speech_path, read_audio, trailer):
    samples, _ = read_audio(io.BytesIO(speech_path.read_bytes() + trailer))
    np.testing.assert_allclose(samples, [speech], atol=1e-4)


def test_attached_file_is_not_decoded(speech, encode_speech, read_audio):
    attachment = f"-attach {encode_speech('attachment.mka')} -metadata:s:t mimetype=audio/matroska"
    samples, _ = read_audio(encode_speech("x.mka", f"-c:a flac {attachment}"))
    assert samples.shape == (1, len(speech))


@pytest.mark.parametrize(
    "suffix", ["wav", "aiff", "au", "flac", "ogg", "opus", "mp3", "aac", "m4a", "webm", "ts"]
)
def test_joined_mono_and_stereo_files_keep_both_channels(
    speech, encode_speech, read_audio, find_delay, suffix
):
    mono = encode_speech(f"mono.{suffix}", "-ar 16000 -t 4")
    stereo = encode_speech(f"stereo.{suffix}", f"-ar 48000 {INVERTED_STEREO}")
    for paths, stereo_start in ((mono, stereo), 4), ((stereo, mono), 0):
        (left, right), _ = read_audio(join_files(*paths))
        assert len(left) / 8000 == pytest.approx(14, abs=0.25)
        assert find_delay((left - right) / 2, speech) == pytest.approx(stereo_start, abs=0.25)


def test_mono_intro_is_copied_to_both_channels(speech, speech_path, encode_speech, read_audio):
    samples, _ = read_audio(join_files(speech_path, encode_speech("x.wav", INVERTED_STEREO)))
    np.testing.assert_allclose(samples, np.block([[speech, speech], [speech, -speech]]), atol=1e-4)


def test_short_stereo_section_inside_mono_mp3_is_kept(encode_speech, read_audio):
    mono = encode_speech("mono.mp3", "-ar 44100")
    stereo = encode_speech("stereo.mp3", f"-ar 44100 -t 2 {INVERTED_STEREO}")
    assert len(read_audio(join_files(mono, stereo, mono))[0]) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a.wav", "b.wav"),
        ("a.aiff", "b.aiff"),
        ("a.ogg", "b.ogg"),
        ("a.ogg", "b.opus"),
        ("a.wav", "b.flac"),
        ("a.wav", "b.mp3"),
    ],
)
def test_joined_files_are_read_without_notice(encode_speech, read_audio, first, second):
    samples, notices = read_audio(join_files(encode_speech(first), encode_speech(second)))
    assert samples.shape[1] / 8000 == pytest.approx(20, abs=0.1)
    assert notices == []


@pytest.mark.parametrize("options", ["", "-write_xing 0"])
def test_untagged_mp3_after_wav_is_decoded(
    speech, speech_path, encode_speech, read_audio, find_delay, options
):
    mp3 = encode_speech("x.mp3", f"-ar 16000 -id3v2_version 0 {options}")
    (samples,), _ = read_audio(join_files(speech_path, mp3))
    assert find_delay(samples[len(speech) :], speech) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("bit_rates", [("128k", "16k"), ("16k", "128k")])
def test_joined_mp3s_with_different_bit_rates_are_read(encode_speech, read_audio, bit_rates):
    paths = [encode_speech(f"{rate}.mp3", f"-ar 16000 -b:a {rate}") for rate in bit_rates]
    assert read_audio(join_files(*paths))[0].shape[1] / 8000 == pytest.approx(20, abs=0.2)


def test_unread_data_after_flac_gives_notice(encode_speech, read_audio):
    paths = encode_speech("x.flac"), encode_speech("x.wav", "-ar 48000")
    assert read_audio(join_files(*paths))[1][0].startswith("decoding stopped at 10.0 s")


def test_invalid_second_file_error_gives_time(encode_speech, read_audio):
    content = encode_speech("x.ogg").read_bytes()
    with pytest.raises(DiarlibError, match=r"decoding stopped at 10\.0 s"):
        read_audio(io.BytesIO(content + content[:500]))


def test_mp4_with_invalid_box_size_gives_notice(encode_speech, read_audio):
    box = b"\0\0\0\1free" + b"\xff" * 2000
    _, notices = read_audio(io.BytesIO(encode_speech("x.m4a").read_bytes() + box))
    assert notices[0].startswith("the file is truncated: its sound stops at 10.")


def test_wav_with_non_utf8_tag_is_read(speech, read_audio, tmp_path):
    with soundfile.SoundFile(path := tmp_path / "x.wav", "w", 8000, 1) as file:
        file.title = "cafe"
        file.write(speech)
    samples, _ = read_audio(io.BytesIO(path.read_bytes().replace(b"cafe", b"caf\xe9", 1)))
    np.testing.assert_allclose(samples, [speech], atol=1e-4)
