"""Reading and writing RTTM and UEM."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diarlib
from diarlib import Diarization, DiarlibError, Turn
from diarlib.io.rttm import read_uem

CLEAN = "SPEAKER a.b 1 0.5 1.25 <NA> <NA> Zoë <NA> <NA>\nSPEAKER a.b 1 2 1 <NA> <NA> Bo <NA> <NA>\n"
TURNS = Diarization([Turn(0.5, 1.75, "Zoë", "a.b"), Turn(2, 3, "Bo", "a.b")])
ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1252"
NAMES = st.sampled_from(["NA", "3", "=1+1", "#x", "a;;b", ";;", ";;x", "<NA>", "1e5"]) | st.text(
    "abzAéë李0123456789.;#<>=-_/", min_size=1, max_size=8
)
REGIONS = st.lists(st.integers(0, 10**7).map(lambda x: x / 1000), min_size=2, max_size=2).map(
    sorted
)


@pytest.fixture(scope="module")
def save_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("rttm") / "x.rttm"

    def save_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save_text


def format_lines(tails):
    """One SPEAKER line for each of `tails`, the fields from the name on."""
    return "".join(f"SPEAKER x 1 {n} 1 <NA> <NA> {tail}\n" for n, tail in enumerate(tails))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(" ", "\t").replace("\n", "\r\n"),
        ";; a comment\n\n# another\n  " + CLEAN.rstrip(),
        CLEAN.replace(" <NA>\n", "\n"),
        CLEAN.replace(" <NA> <NA>\n", "\n"),
        CLEAN.replace(" <NA> <NA>\n", " 0.93 <NA>\n"),
        CLEAN.replace("a.b 1", "a.b 0"),
        CLEAN.replace("<NA>", "NA"),
        CLEAN.replace("<NA>", "<na>"),
        CLEAN.replace("0.5", "0.5*"),
        CLEAN.replace("\n", " ;; checked\n"),
        CLEAN.replace("\n", " extra\n"),
        "".join(reversed(CLEAN.splitlines(keepends=True))),
        "SPKR-INFO a.b 1 <NA> <NA> <NA> unknown Bo <NA>\n" + CLEAN,
        "IP a.b 1 2.5 <NA> <NA> edit Bo <NA>\nA/P a.b 1 <NA> <NA> <NA> <NA> Bo <NA>\n" + CLEAN,
    ],
)
def test_rttm_variant_equals_clean_file(save_text, text, encoding):
    assert diarlib.read(save_text(text, encoding)) == TURNS


@pytest.mark.parametrize("tail", [" <NA>", " <NA> <NA>", " 0.5 <NA>", " 1 <NA>", " 1e-05"])
@pytest.mark.parametrize("name", ["Nek Hajian", "Speaker 1", "NA", "null", "7", "1.5", "<b>", "李"])
def test_speaker_name_is_read_whole(save_text, name, tail):
    assert diarlib.read(save_text(format_lines([name + tail]))).speakers == [name]


@pytest.mark.parametrize("tail", ["", " <NA>", " 0"])
@pytest.mark.parametrize("value", ["1", "0", "1e-05", "1E-5", "1.", ".5", "+1", "1.000"])
def test_confidence_is_not_part_of_name(save_text, value, tail):
    [turn] = diarlib.read(save_text(format_lines([f"a {value}{tail}"])))
    assert turn.speaker == "a"
    assert turn.confidence == float(value)


@pytest.mark.parametrize(
    ("tails", "expected"),
    [
        (["a 1 <NA>", "b 0.9 <NA>", "a 0.8 <NA>", "a 1e-05 <NA>"], ["a", "b"]),
        (["a 1 <NA>", "b 1 <NA>", "a 0 <NA>"], ["a", "b"]),
        (["a 95 <NA>", "b 100 <NA>", "a 7 <NA>"], ["a", "b"]),
        (["a -3 <NA>", "a nan <NA>", "a 12.5 <NA>"], ["a"]),
        (["Speaker 1 <NA>", "Speaker 2 <NA>"], ["Speaker 1", "Speaker 2"]),
        (["Speaker 0", "Speaker 1"], ["Speaker 0", "Speaker 1"]),
        (["Speaker 1 1 <NA>", "Speaker 2 0 <NA>"], ["Speaker 1", "Speaker 2"]),
        (["Speaker 1 0.9", "Speaker 2 0.8"], ["Speaker 1", "Speaker 2"]),
        (["Sprecher 0 <NA>", "Sprecher 1 <NA>"], ["Sprecher 0", "Sprecher 1"]),
        (["Guest 1 <NA>", "Guest 2 <NA>", "Bo <NA> <NA>"], ["Guest 1", "Guest 2", "Bo"]),
        (["Ann <NA>", "Ann 1 <NA>", "Room 101 <NA>"], ["Ann", "Ann 1", "Room 101"]),
        (["Guest 1.2 <NA> <NA>"], ["Guest 1.2"]),
    ],
)
def test_number_after_name_is_resolved_from_whole_file(save_text, tails, expected):
    assert diarlib.read(save_text(format_lines(tails))).speakers == expected


def test_ambiguous_integer_logs_notice(save_text, caplog):
    diarlib.read(save_text(format_lines(["Guest 1 <NA>", "Guest 2 <NA>"])))
    assert "'Guest' was read as part of the name" in caplog.text


def test_spaces_in_recording_id_become_underscores(save_text):
    turns = diarlib.read(save_text("SPEAKER take 2 1 5 1 <NA> <NA> A <NA> <NA>"))
    assert list(turns) == [Turn(5, 6, "A", "take_2")]


def test_noscore_line_applies_to_id_with_spaces(save_text):
    text = "SPEAKER take 2 1 0 9 <NA> <NA> A <NA>\nNOSCORE take 2 1 3 2 <NA> <NA> <NA> <NA>"
    assert diarlib.score(path := save_text(text), path).scored == 7


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SPEAKER x 1 3 -1 <NA> <NA> A <NA> <NA>", "duration .* got -1"),
        ("SPEAKER x 1 1,5 1 <NA> <NA> A <NA> <NA>", "start .* got '1,5'"),
        ("SPEAKER x 1 nan 1 <NA> <NA> A <NA> <NA>", "start .* got nan"),
        ("SPEAKER x 1 1e308 1 <NA> <NA> A <NA> <NA>", "start .* got 1e"),
        ("SPEAKER x 1 3 1", "8 fields"),
        ("SPEAKER x 1 3 <NA> <NA> A <NA> <NA>", "duration .* got '<NA>'"),
        ("NOSCORE x 1 3 -2 <NA> <NA> <NA> <NA>", "duration .* got -2"),
        ("start,end,speaker", "RTTM type such as SPEAKER"),
    ],
)
def test_invalid_line_error_names_file_and_line(save_text, line, cause):
    with pytest.raises(DiarlibError, match=rf"x\.rttm, line 3: .*{cause}"):
        diarlib.read(save_text(CLEAN + line))


@given(st.lists(st.builds(lambda region, *names: Turn(*region, *names), REGIONS, NAMES, NAMES)))
def test_rttm_round_trip(save_text, turns):
    assert diarlib.read(save_text(Diarization(turns).as_text("rttm"))) == Diarization(turns)


def test_read_merges_rttm_files_of_directory(tmp_path):
    TURNS.write(tmp_path / "one.RTTM")
    Diarization([Turn(0, 1, "C", "c")]).write(tmp_path / "two.rttm")
    assert list(diarlib.read(tmp_path).by_recording()) == ["a.b", "c"]


def test_read_uem_accepts_directory(tmp_path):
    (tmp_path / "all.uem").write_text("; note\na.b 1 0 2.5 ;; first\na.b\t1\t4\t5\r\n")
    assert read_uem(tmp_path) == {"a.b": [(0, 2.5), (4, 5)]}


def test_write_rejects_names_that_collide_in_rttm(tmp_path):
    with pytest.raises(DiarlibError, match="one speaker"):
        Diarization([Turn(0, 1, "a b"), Turn(1, 2, "a_b")]).write(tmp_path / "x.rttm")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("separator", "newline"), [(" ", "\n"), ("\t", "\r\n"), ("   ", "\r")])
def test_uem_variant_equals_clean_file(save_text, encoding, separator, newline):
    rows = [";; a note", "Zoë 1 0 2.5", "", "a.b 1 1e1 20", "NA 1 3 4", "Zoë 1 7 8"]
    path = save_text(newline.join(rows).replace(" ", separator), encoding)
    assert read_uem(path) == {"Zoë": [(0, 2.5), (7, 8)], "a.b": [(10, 20)], "NA": [(3, 4)]}


@pytest.mark.parametrize(
    ("uem_id", "recording"),
    [
        ("audio/rec.sph", "rec"),
        ("/data/v1.2/rec", "rec"),
        ("rec.feats", "rec"),
        (r"C:\audio\rec.WAV", "rec"),
        ("audio/rec.v2.wav", "rec.v2"),
        ("audio/rec.v2", "rec.v2"),
        ("audio/rec.sph", "audio/rec.sph"),
    ],
)
def test_uem_id_may_be_path(save_text, uem_id, recording):
    turns = [Turn(0, 10, "a", recording)]
    assert diarlib.score(turns, turns, uem=save_text(f"{uem_id} 1 0 4")).scored == 4


def test_uem_path_is_reduced_without_known_ids(save_text):
    assert list(read_uem(save_text("audio/rec.sph 1 0 4\nrec.v2 1 0 4"))) == ["rec", "rec.v2"]


def test_exact_uem_id_takes_precedence(save_text):
    turns = [Turn(0, 10, "a", "rec")]
    assert diarlib.score(turns, turns, uem=save_text("rec 1 0 4\nrec.v2 1 5 9")).scored == 4
