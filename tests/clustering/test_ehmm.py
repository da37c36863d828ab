import numpy as np
import pytest

from diarlib.clustering import ehmm
from diarlib.models.gmm import GMM


@pytest.mark.parametrize(
    ("mask", "region_lengths", "expected"),
    [
        ([1, 1, 1, 1, 1, 0, 1, 1, 1, 1], [2, 8, 0], slice(6, 10)),
        ([1, 0, 1, 1, 0, 1, 1, 1, 0], [3, 3, 3], slice(6, 8)),
        ([0, 0, 0], [1, 2, 0], slice(0, 0)),
    ],
)
def test_seed_is_longest_masked_run_within_one_region(mask, region_lengths, expected):
    region_ids = np.repeat([1, 2, 3], region_lengths)
    assert ehmm.find_longest_segment(np.array(mask, bool), region_ids) == expected


def test_speakers_are_added_until_no_seed_remains():
    lengths = [70, 90, 50, 80, 65, 40, 59]
    reference = np.repeat([0, 1, 2, 3, 1, 3, 2], lengths)

    def refine_by_oracle(labels):
        new_label = labels.max()
        return np.where(reference == reference[labels == new_label][0], new_label, labels)

    steps = ehmm.add_speakers(np.repeat(np.arange(1, 8), lengths), refine_by_oracle, 60)
    assert [reference[step.seed.start] for step in steps] == [1, 3, 0]
    np.testing.assert_array_equal(steps[-1].labels, np.array([3, 1, 0, 2])[reference])


def test_failed_speaker_is_rolled_back_and_next_seed_tried():
    steps = ehmm.add_speakers(np.repeat(np.arange(1, 11), 100), np.zeros_like, 60)
    assert [step.seed.start for step in steps] == [0, 100, 200]
    assert not any(step.kept for step in steps)


def test_min_speakers_allows_shorter_seeds():
    region_ids = np.repeat(np.arange(1, 11), 30)
    assert ehmm.add_speakers(region_ids, np.copy, 60) == []
    steps = ehmm.add_speakers(region_ids, np.copy, 60, min_speakers=3)
    assert len(np.unique(steps[-1].labels)) == 3


@pytest.fixture
def split_speakers(rng):
    """Frames of four speakers in a room that shifts them all, their speakers, and six states."""
    states = np.repeat(np.arange(6), 500)
    speakers = np.array([0, 1, 2, 0, 3, 2])[states]
    x = 3 + np.eye(4)[speakers] + rng.normal(size=(len(states), 4))
    return x, speakers, states


UBM = GMM(np.ones(1), np.zeros((1, 4)), np.ones((1, 4)))


def test_merge_states_joins_states_of_one_speaker(split_speakers):
    x, speakers, states = split_speakers
    np.testing.assert_array_equal(ehmm.merge_states(x, states, UBM, 0.5), speakers)


def test_threshold_of_one_merges_nothing(split_speakers):
    x, _, states = split_speakers
    np.testing.assert_array_equal(ehmm.merge_states(x, states, UBM, 1), states)


@pytest.mark.parametrize("speaker_count", [1, 3, 5])
def test_speaker_count_overrides_merge_threshold(split_speakers, speaker_count):
    x, _, states = split_speakers
    labels = ehmm.merge_states(x, states, UBM, 0.5, speaker_count=speaker_count)
    assert len(np.unique(labels)) == speaker_count
