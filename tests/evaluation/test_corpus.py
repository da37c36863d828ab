"""Loading a directory of labelled recordings."""

import pytest

import diarlib
from diarlib import Diarization, DiarlibError, Turn
from diarlib.evaluation.corpus import load_corpus


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "audio").mkdir()
    for name in "my call.v2.WAV", "b.sph", "unlabelled.wav":
        (tmp_path / "audio" / name).touch()
    Diarization([Turn(0, 1, "A", "my call.v2"), Turn(0, 2, "B", "b")]).write(tmp_path / "all.rttm")
    (tmp_path / "b.uem").write_text("audio/b.sph 1 0 9")
    return tmp_path


def test_corpus_pairs_files_across_subdirectories(directory):
    actual = [(r.name, r.audio.name, r.reference.speakers, r.uem) for r in load_corpus(directory)]
    assert actual == [
        ("b", "b.sph", ["B"], [(0, 9)]),
        ("my_call.v2", "my call.v2.WAV", ["A"], None),
    ]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda root: (root / "audio/b.sph").unlink(),
            "b needs one audio file of that name, got 0",
        ),
        (lambda root: (root / "b.mp3").touch(), "b needs one audio file of that name, got 2"),
        (lambda root: (root / "all.rttm").unlink(), "no RTTM file"),
        (
            lambda root: Diarization([Turn(0, 3, "x", "b")]).write(root / "hyp.rttm"),
            "different turns",
        ),
    ],
)
def test_ambiguous_corpus_is_rejected(directory, corrupt, message):
    corrupt(directory)
    with pytest.raises(DiarlibError, match=message):
        load_corpus(directory)


@pytest.mark.parametrize("file_name", ["all.rttm", "noscore.rttm"])
def test_corpus_reference_keeps_noscore_regions(directory, file_name):
    with (directory / file_name).open("a") as file:
        file.write("NOSCORE b 1 0.5 0.5 <NA> <NA> <NA> <NA> <NA>\n")
    reference = load_corpus(directory)[0].reference
    assert diarlib.score(reference, reference).scored == 1.5
