"""Which recordings a batch has, their ids, and their transcripts."""

from pathlib import Path

import pytest

import diarlib
from diarlib.batch.discovery import assign_recording_ids


def write_transcripts(*names):
    """Write one-cue transcripts in `in`, each with its own name as the text."""
    for name in names:
        Path("in", name).write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{name}\n")


def read_last_word(path):
    return Path(path).read_text().split()[-1]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a/my call.v2 (é).wav", "y.mp3"], ["my_call.v2_(é)", "y"]),
        (["top/a/x.wav", "top/b/X.wav", "top/a/y.wav"], ["a_x", "b_X", "y"]),
        (["x.wav", "x.mp3"], ["x.wav", "x.mp3"]),
        (["a/x.wav", "b/x.wav", "a_x.wav"], ["a_x_", "b_x", "a_x"]),
        (["x.wav", "./x.wav"], ["x"]),
        (["caf\udce9.wav"], ["caf\\udce9"]),
    ],
)
def test_recording_ids_are_unique(paths, expected):
    assert list(assign_recording_ids(paths).values()) == expected


def test_directory_expands_to_visible_audio_at_any_depth(run_cli, write_audio, list_outputs):
    write_audio("in/a/x.wav", "in/b/x.WAV", "in/y.flac", "in/._y.wav", "in/.trash/z.wav")
    Path("in/notes.txt").write_text("not audio")
    assert run_cli("diarize", "in", "-o", "out", "--format", "rttm,TextGrid") == (0, "", [])
    assert list_outputs().keys() == {
        stem + suffix for stem in ("a_x", "b_x", "y") for suffix in (".rttm", ".TextGrid")
    }
    assert diarlib.read("out/b_x.rttm") == diarlib.diarize("in/b/x.WAV", recording="b_x")


def test_diarize_all_accepts_microphone_array(write_audio):
    write_audio("near.wav", "far.wav")
    array = diarlib.microphones("near.wav", "far.wav")
    diarlib.diarize_all([array], "out")
    assert diarlib.read("out/near.rttm") == diarlib.diarize(array)


def test_transcript_beside_audio_is_selected(run_cli, write_audio):
    write_audio("in/a/x.wav", "in/b/x.wav", "in/y.wav")
    write_transcripts("a/x.srt", "a/x.vtt", "b/x.wav.srt", "y.srt", "y.vtt")
    assert run_cli("diarize", "in", "--transcript", "in", "-o", "out") == (0, "", [])
    selected = [read_last_word(f"out/{stem}.srt") for stem in ("a_x", "b_x", "y")]
    assert selected == ["a/x.srt", "b/x.wav.srt", "y.srt"]


def test_own_outputs_are_not_transcripts(write_audio):
    write_audio("in/x.wav")
    Path("in/text").mkdir()
    write_transcripts("text/x.srt")
    diarlib.diarize_all("in", "in/out", formats="srt", transcript="in")
    assert diarlib.diarize_all("in", "in/out", formats="srt", transcript="in").skipped


def test_transcript_with_language_suffix_is_fallback(write_audio):
    write_audio("in/x.wav", "in/y.wav")
    write_transcripts("x.en.srt", "y.srt", "y.de.srt")
    diarlib.diarize_all("in", "out", formats="srt", transcript="in")
    assert [read_last_word(f"out/{stem}.srt") for stem in "xy"] == ["x.en.srt", "y.srt"]


def test_transcripts_in_several_languages_are_ambiguous(write_audio):
    write_audio("in/z.wav")
    write_transcripts("z.en.vtt", "z.pt-BR.vtt")
    batch = diarlib.diarize_all("in", "out", formats="srt", transcript="in")
    assert "several languages" in batch.failed["in/z.wav"]
