"""Decoding text files."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import diarlib
from diarlib import Diarization, DiarlibError, Line, Turn
from diarlib.io.subtitles import read_lines
from diarlib.io.text import read_text


def format_srt(*texts):
    return Diarization(Line(n, n + 1, "", text=x) for n, x in enumerate(texts)).as_text("srt")


@given(text=st.text(st.characters(codec="utf-8", exclude_categories=["Cc"])))
@example(text="€5")
@example(text="\u200b")
@example(text="♪ ♪")
@example(text="~{ab~} +ZeVnLIqe-")
@example(text='<meta charset="windows-1251"> é')
@example(text="a\n" * 200_000 + "é")
def test_valid_utf8_is_read_unchanged(tmp_path_factory, text):
    content = f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n"
    (path := tmp_path_factory.getbasetemp() / "utf8.srt").write_bytes(content.encode())
    assert read_text(path) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("text", ["Plain words", "It costs €5"])
def test_unicode_file_logs_no_notice(tmp_path, caplog, encoding, text):
    (tmp_path / "x.srt").write_text(format_srt(text), encoding)
    assert [line.text for line in read_lines(tmp_path / "x.srt")] == [text]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("encoding", "name", "texts"),
    [
        (
            "cp1250",
            "1250",
            ["Proszę powiedzieć, gdzie jest dworzec", "Dziękuję, to już niedaleko stąd"],
        ),
        ("cp1250", "1250", ["Příliš dlouho jsem čekal", "Děkuji, že jste přišel"]),
        ("cp1251", "1251", ["Скажите, пожалуйста, где вокзал?", "Спасибо большое"]),
        ("cp1252", "1252", ["Où est la gare ?", "C’est très près d’ici, à 5 €"]),
        ("cp1253", "1253", ["Πού είναι ο σταθμός;", "Άκουσα ότι είναι κοντά"]),
        ("gbk", "gb", ["请问火车站在哪里", "谢谢你的帮助"]),
        ("cp932", "932", ["駅はどこですか", "ありがとうございます"]),
    ],
)
def test_legacy_encoding_is_read_with_notice(tmp_path, caplog, encoding, name, texts):
    (tmp_path / "x.srt").write_text(format_srt(*texts), encoding)
    assert [line.text for line in read_lines(tmp_path / "x.srt")] == texts
    assert name in caplog.messages[0].lower().partition("read as")[2]


@pytest.mark.parametrize("name", ["Zoë", "José", "Müller", "François"])
def test_rttm_with_one_windows_1252_name(tmp_path, name):
    turns = Diarization([Turn(0, 1, name, "call"), Turn(1, 2, "Bob", "call")])
    (tmp_path / "x.rttm").write_text(turns.as_text(), "cp1252")
    assert diarlib.read(tmp_path / "x.rttm") == turns


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("suffix", [b"", b"\n\n"])
def test_incomplete_utf8_sequence_logs_notice(tmp_path, caplog, bom, suffix):
    content = format_srt("Hasta mañana", "aquí").rstrip().encode()[:-1]
    (tmp_path / "x.srt").write_bytes(bom + content + suffix)
    assert len(read_lines(tmp_path / "x.srt")) == 2
    assert "x.srt: not valid UTF-8; read as" in caplog.text


def test_binary_file_is_rejected():
    with pytest.raises(DiarlibError, match=r"call\.wav: not a text file"):
        diarlib.read(diarlib.example("call.wav"))
