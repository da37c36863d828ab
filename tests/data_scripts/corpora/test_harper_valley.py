import json
from functools import partial

import numpy as np
import pytest
import soundfile

import diarlib
from data_scripts.corpora import harper_valley
from data_scripts.corpora.installer import install_corpora
from data_scripts.corpora.recording_sets import Side
from data_scripts.corpora.sources import Corpus, RemoteFile

RECORDING_COUNTS = {"development": 370, "test": 560, "development-long": 32, "test-long": 23}


def encode_transcript(*rows):
    keys = "speaker_role", "start_ms", "offset_ms", "duration_ms", "human_transcript"
    return json.dumps([dict(zip(keys, row, strict=True)) for row in rows]).encode()


def make_call(name, speakers):
    agent, caller, transcript = (RemoteFile("", f"{name}/{i}", 1, "checksum") for i in range(3))
    return harper_valley.Call(name, "2", speakers, (agent, caller), transcript)


@pytest.fixture
def install_calls(server, encode_audio, tmp_path, monkeypatch):
    """Install and load one recording. In each call the agent has 1 s of audio, the caller 2 s."""

    def install_calls(*speaker_pairs, agent_level=0.25):
        calls = [make_call(f"call{index}", pair) for index, pair in enumerate(speaker_pairs)]
        contents = [
            encode_audio(np.full(8000, agent_level), 8000),
            encode_audio(np.full(16000, 0.5), 8000),
            encode_transcript(
                ("agent", 100, 900, 400, "[noise] hello"),
                ("caller", 600, 600, 100, "[noise] [cough]"),
                ("caller", 800, 800, 100, ""),
                ("caller", 1000, 1000, 500, "hi"),
            ),
        ]
        files = [file for call in calls for file in call.files]
        prepare = partial(harper_valley.write_calls, {"recording": calls})
        corpus = Corpus("harper-valley-calls/test-long", files, prepare)
        corpora = {"calls": server.serve_corpus(corpus, contents * len(calls))}
        assert install_corpora(corpora, tmp_path) == []
        monkeypatch.setenv("DIARLIB_DATA", str(tmp_path))
        return harper_valley.load_calls("test-long")

    return install_calls


def list_speakers(subset):
    groups = harper_valley.group_calls(subset).values()
    return {speaker for calls in groups for call in calls for speaker in call.speakers}


@pytest.mark.parametrize(("subset", "count"), RECORDING_COUNTS.items())
def test_subset_has_expected_recording_count(subset, count):
    assert len(harper_valley.group_calls(subset)) == count


def test_splits_share_no_speaker():
    assert not list_speakers("development") & list_speakers("test")


def test_long_call_has_one_speaker_pair_and_session():
    for calls in harper_valley.group_calls("test-long").values():
        assert len({(frozenset(call.speakers), call.session) for call in calls}) == 1


def test_sample_is_a_subset_of_long_test_calls():
    long_calls = harper_valley.group_calls("test-long")
    for name, calls in harper_valley.group_calls("test-long-sample").items():
        assert long_calls[name] == calls


def test_sides_are_padded_and_summed(install_calls):
    [recording] = install_calls((7, 9)).recordings
    expected = np.repeat([0.75, 0.5], 8000)
    np.testing.assert_array_equal(soundfile.read(recording.audio)[0], expected)


def test_loud_sum_is_scaled_instead_of_clipped(install_calls):
    [recording] = install_calls((7, 9), agent_level=0.75).recordings
    samples, _ = soundfile.read(recording.audio)
    assert samples[0] / samples[-1] == pytest.approx(2.5, abs=1e-3)


def test_reference_omits_segments_without_words(install_calls):
    [recording] = install_calls((7, 9)).recordings
    assert [(turn.start, turn.end) for turn in recording.reference] == [(0.1, 0.5), (1, 1.5)]


def test_long_call_keeps_speaker_labels_when_roles_swap(install_calls):
    [recording] = install_calls((7, 9), (9, 7)).recordings
    starts = [(turn.start, turn.speaker) for turn in recording.reference]
    assert starts == [(0.1, "7"), (1, "9"), (2.1, "9"), (3, "7")]


@pytest.mark.parametrize(
    ("second_pair", "roles"), [((7, 9), ["agent", "caller"]), ((9, 7), ["both", "both"])]
)
def test_sides_keep_person_session_and_role(install_calls, second_pair, roles):
    expected = [Side("7", "7", "2", role=roles[0]), Side("9", "9", "2", role=roles[1])]
    assert install_calls((7, 9), second_pair).sides == {"recording": expected}


def test_unknown_subset_is_rejected():
    with pytest.raises(diarlib.DiarlibError, match=r"subset must be one of .* got 'long'"):
        harper_valley.load_calls("long")


@pytest.mark.parametrize(("subset", "count"), RECORDING_COUNTS.items())
def test_installed_subset_has_two_speakers_per_recording(corpus_directory, subset, count):
    if not (corpus_directory / "harper-valley-calls" / subset).exists():
        pytest.skip(f"needs the corpus harper-valley-{subset}")
    recordings = harper_valley.load_calls(subset).recordings
    assert [len(recording.reference.speakers) for recording in recordings] == [2] * count


def test_stereo_call_is_aligned_to_offset_clock(server, encode_audio, tmp_path):
    transcript = encode_transcript(
        ("agent", 0, 500, 400, "hi"), ("caller", 0, 0, 300, "hi"), ("caller", 0, 900, 9, "[noise]")
    )
    side = encode_audio(np.full(8000, 0.5), 8000)
    corpus = server.serve_corpus(harper_valley.describe_stereo_call(), [side, side, transcript])
    assert install_corpora({"call": corpus}, tmp_path) == []
    samples, _ = soundfile.read(next(tmp_path.rglob("*.wav")))
    assert samples[[0, 4000, 8000]].tolist() == [[0, 0.5], [0.5, 0.5], [0.5, 0]]
    turns = diarlib.read(tmp_path / "harper-valley")
    assert [(turn.start, turn.end) for turn in turns] == [(0, 0.3), (0.5, 0.9)]
