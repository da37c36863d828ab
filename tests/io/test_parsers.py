"""Every parser gives a result or a one-line DiarlibError, whatever the file holds."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import diarlib
from diarlib import Diarization, DiarlibError, Line, Turn

LINES = Diarization(
    [Line(0.5, 2, "Zoë", "a", 0.5, "Hello"), Line(3, 4, "Speaker 1", "a", text="Hi")]
)
EVENTS = "NOSCORE a 1 1 0.5 <NA> <NA> <NA> <NA>\nLEXEME a 1 3 0.5 hi lex Bo <NA>\n"
VALID_TEXTS = {suffix: LINES.as_text(suffix) for suffix in ("json", "srt", "vtt")} | {
    "rttm": LINES.as_text("rttm") + EVENTS + "NON-LEX a 1 2 1 <NA> laugh Bo <NA>\n",
    "uem": "a 1 0 2\naudio/b.sph 1 3 4.5\n",
}
TOKENS = [
    *'"{}[],:.-<>;#*& \t\n\r\0\x85\u2028\ufeff²',
    "null",
    "NaN",
    "nan",
    "1e308",
    "1e999",
    "true",
]
TOKENS += ["<NA>", "SPEAKER", "-->", "NOTE", r"\ud800", "9" * 400, "&#" + "9" * 5000]
INSERTIONS = st.sampled_from(TOKENS).map(str.encode) | st.binary(max_size=4)
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from([0, 1, 5, 99]), INSERTIONS), max_size=4
)


def parse_and_use(path):
    if path.suffix == ".uem":
        assert diarlib.score(LINES, LINES, uem=path).der in (
            0,
            pytest.approx(math.nan, nan_ok=True),
        )
        return
    is_transcript = path.suffix in (".srt", ".vtt")
    turns = Diarization([Turn(0, 9, "a")]).attribute(path) if is_transcript else diarlib.read(path)
    assert all(0 <= turn.start <= turn.end < math.inf for turn in turns)
    assert turns.as_text("json").encode()
    assert diarlib.score(turns, turns).confusion == 0


def check_result_or_error(directory, suffix, content):
    (path := directory / f"input.{suffix}").write_bytes(content)
    try:
        parse_and_use(path)
    except DiarlibError as error:
        assert len(str(error).splitlines()) == 1


@pytest.mark.parametrize("suffix", VALID_TEXTS)
@given(edits=EDITS)
def test_mutated_file_gives_result_or_error(tmp_path_factory, suffix, edits):
    content = bytearray(VALID_TEXTS[suffix].encode())
    for position, length, insertion in edits:
        start = position % (len(content) + 1)
        content[start : start + length] = insertion
    check_result_or_error(tmp_path_factory.getbasetemp(), suffix, content)


@pytest.mark.parametrize("suffix", VALID_TEXTS)
@given(content=st.binary() | st.text().map(str.encode))
@example(content=b"[" * 100_000)
@example(content=b"WEBVTT\n\n00:01.000 --> 00:02.000\n&#" + b"9" * 5000)
def test_arbitrary_bytes_give_result_or_error(tmp_path_factory, suffix, content):
    check_result_or_error(tmp_path_factory.getbasetemp(), suffix, content)
