import numpy as np
import pytest

from data_scripts.simulation import turn_taking
from diarlib import DiarlibError, Turn
from diarlib.annotation import Turns


@pytest.fixture(params=range(10))
def sides(request):
    """Two lists of 60 random intervals."""
    rng = np.random.default_rng(request.param)
    boundaries = [np.sort(rng.choice(9000, 120, replace=False)) for _ in range(2)]
    return [[range(*pair) for pair in side.reshape(-1, 2)] for side in boundaries]


def list_frames(intervals):
    return [frame for interval in intervals for frame in interval]


def test_subtract_intervals_matches_set_difference(sides):
    expected = sorted(set(list_frames(sides[0])) - set(list_frames(sides[1])))
    assert list_frames(turn_taking.subtract_intervals(*sides)) == expected


def test_reassign_intervals_preserves_speech_frames(sides, rng):
    major, minor = turn_taking.reassign_intervals(*sides, 0.1, rng)
    assert set(list_frames(major + minor)) == set(list_frames(sides[0] + sides[1]))
    assert len(list_frames(major)) == len(set(list_frames(major)))


def test_reassign_intervals_reaches_share(sides, rng):
    major, minor = turn_taking.reassign_intervals(*sides, 0.1, rng)
    assert 0.1 <= len(list_frames(minor)) / len(list_frames(major + minor)) < 0.12


def test_split_roles_keeps_each_interval_once(rng):
    roles = [[range(i, i + 1 + k) for i in range(10 * k, 2000, 40)] for k in range(4)]
    new_roles = turn_taking.split_roles(roles, 7, rng)
    assert len(new_roles) == 7
    expected = sorted(frame for role in roles for frame in list_frames(role))
    assert sorted(frame for role in new_roles for frame in list_frames(role)) == expected


def test_sample_intervals_rejects_duration_beyond_longest_timing(rng):
    with pytest.raises(DiarlibError, match="seconds must be <= 50 for this split, got 60"):
        turn_taking.sample_intervals([Turns([Turn(0, 50.5, "A")])], 60, rng)
