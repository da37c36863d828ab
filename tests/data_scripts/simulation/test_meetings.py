import numpy as np
import pytest
import soundfile
from joblib import parallel_config
from pyroomacoustics.experimental import measure_rt60

import diarlib
from data_scripts import simulate_meetings
from data_scripts.simulation import rooms
from data_scripts.simulation.meetings import MeetingConditions, fill_intervals, simulate_meeting

SPEED_OF_SOUND = 343  # m/s


@pytest.fixture(scope="module")
def room():
    return rooms.sample_room(5, rooms.Acoustics(), np.random.default_rng(0))


@pytest.fixture(scope="module")
def impulse_responses(room):
    return rooms.compute_impulse_responses(room, room.speaker_positions[0])


def test_impulse_response_has_room_rt60(room, impulse_responses):
    measured = measure_rt60(impulse_responses[0], rooms.ROOM_RATE, 20)
    assert measured == pytest.approx(room.rt60, rel=0.3)


def test_direct_path_delays_match_geometry(room, impulse_responses):
    distances = np.linalg.norm(room.microphone_positions - room.speaker_positions[0], axis=1)
    thresholds = 0.5 * impulse_responses.max(axis=1, keepdims=True)
    onsets = (impulse_responses > thresholds).argmax(axis=1)
    assert np.ptp(onsets - distances / SPEED_OF_SOUND * rooms.ROOM_RATE) < 2


def test_fill_intervals_uses_consecutive_frames():
    speech = np.arange(100)[:, None]
    utterances = fill_intervals([range(5, 25), range(50, 80)], speech, np.ones(100, dtype=bool))
    assert [start for start, _ in utterances] == [5, 50]
    assert np.concatenate([samples for _, samples in utterances]).tolist() == list(range(50))


def test_head_movement_changes_audio_but_not_reference(corpus_directory):
    options = {"seconds": (40, 40), "microphones": 2, "rt60": (0.2, 0.2)}
    moving, static = (
        simulate_meeting(1, "development", MeetingConditions(**options, head_movement=metres))
        for metres in (0.12, 0)
    )
    assert moving.reference == static.reference
    assert not np.allclose(moving.samples, static.samples, atol=1e-3)


def test_cli_writes_meetings_with_requested_shape(corpus_directory, tmp_path, monkeypatch):
    options = "--meetings 2 --seconds 40 40 --people 4 5 --microphones 2 --rt60 0.2 0.2"
    arguments = ["simulate_meetings", "development", str(tmp_path), *options.split()]
    monkeypatch.setattr("sys.argv", arguments)
    with parallel_config("sequential"):
        simulate_meetings.main()
    path = tmp_path / "development-meeting-001.wav"
    assert soundfile.read(path)[0].shape == (40 * 16000, 2)
    assert len(diarlib.read(path.with_suffix(".rttm")).speakers) == 5
