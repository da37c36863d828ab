import itertools
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import diarlib
from data_scripts.corpora import ami
from data_scripts.corpora.installer import install_corpora
from diarlib.evaluation.corpus import load_corpus

MEETING_COUNTS = {"training": 38, "development-tuning": 8, "development-report": 10, "test": 4}


def read_speakers(corpus_directory, split):
    paths = [file.path for file in ami.describe_sdm_split(split).files]
    references = [diarlib.read(corpus_directory / path) for path in paths if path.endswith("rttm")]
    return {speaker for reference in references for speaker in reference.speakers}


@pytest.mark.parametrize(("split", "count"), MEETING_COUNTS.items())
def test_split_has_expected_meeting_count(split, count):
    assert sum(file.url.endswith(".wav") for file in ami.describe_sdm_split(split).files) == count


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(ami.SPLITS, 2)))
def test_splits_share_no_speaker(corpus_directory, first, second):
    assert not read_speakers(corpus_directory, first) & read_speakers(corpus_directory, second)


def test_downloaded_split_loads_with_references(server, encode_audio, tmp_path, monkeypatch):
    corpus, names = ami.describe_sdm_split("test"), ["EN2002a", "ES2004a", "IS1009a", "TS3003a"]
    contents = []
    for name in names:
        rttm = f"SPEAKER {name} 1 0 1 <NA> <NA> A <NA> <NA>\n"
        contents += [encode_audio(np.zeros(9)), rttm.encode(), f"{name} 1 0 2\n".encode()]
    corpus = replace(corpus, files=[replace(file, sample_count=None) for file in corpus.files])
    assert install_corpora({"ami": server.serve_corpus(corpus, contents)}, tmp_path) == []
    monkeypatch.setenv("DIARLIB_DATA", str(tmp_path))
    meetings = ami.load_meetings("test")
    assert [meeting.audio.stem for meeting in meetings.recordings] == names
    assert meetings.recordings[0].uem == [(0, 2)]
    assert [side.person for side in meetings.sides["ES2004a"]] == ["A"]


@pytest.mark.parametrize(
    ("split", "hours"), [("training", 27.1), ("development", 9.7), ("test", 1.5)]
)
def test_installed_split_has_expected_duration(corpus_directory, split, hours):
    if not any(corpus_directory.glob(f"ami-sdm/{split}*")):
        pytest.skip(f"needs AMI's {split} meetings")
    recordings = ami.load_meetings(split).recordings
    seconds = sum(soundfile.info(recording.audio).duration for recording in recordings)
    assert seconds / 3600 == pytest.approx(hours, abs=0.05)


def test_unknown_split_is_rejected():
    with pytest.raises(diarlib.DiarlibError, match=r"split must be one of .* got 'dev'"):
        ami.load_meetings("dev")


def test_excerpts_match_local_corpus(server, encode_audio, list_files, tmp_path, corpus_directory):
    names = ["trñ00", *(f"trn0{index}" for index in range(1, 10))]
    contents = [
        encode_audio(np.zeros(16000 * 1045, "int16")),
        (corpus_directory / "ami/only_words/rttms/test/ES2004a.rttm").read_bytes(),
        "".join(f"SPEAKER {name} 1 1 2 <NA> <NA> A <NA> <NA>\n" for name in names).encode(),
        *[encode_audio(np.zeros(16000 * 30, "int16"))] * 10,
    ]
    corpus = server.serve_corpus(ami.describe_excerpts(), contents)
    assert install_corpora({"excerpts": corpus}, tmp_path) == []
    assert list_files(tmp_path / "ami/excerpts") == list_files(corpus_directory / "ami/excerpts")
    path = "ami/excerpts/ES2004a_948.019.rttm"
    assert diarlib.score(corpus_directory / path, tmp_path / path).der < 0.001


def test_array_meeting_becomes_one_file_of_eight_channels(
    server, encode_audio, tmp_path, corpus_directory, rng
):
    channels = rng.integers(-999, 999, size=(8, 20000), dtype=np.int16)
    corpus = ami.describe_array_meeting("ES2004a")
    assert corpus.files[7].url.endswith("/ES2004a/audio/ES2004a.Array1-08.wav")
    references = [(corpus_directory / file.path).read_bytes() for file in corpus.files[8:]]
    corpus = server.serve_corpus(corpus, [*map(encode_audio, channels), *references])
    assert install_corpora({"array": corpus}, tmp_path) == []
    [meeting] = load_corpus(tmp_path / "ami/array")
    np.testing.assert_allclose(soundfile.read(meeting.audio, dtype="int16")[0].T, channels, atol=1)
    assert len(meeting.reference.speakers) == 4
    assert meeting.uem
