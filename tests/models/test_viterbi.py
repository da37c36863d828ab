import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diarlib.models import gmm, viterbi
from diarlib.models.labels import run_length_encode
from diarlib.models.viterbi_training import run_viterbi_training


def decode_full_trellis(log_likelihoods, min_length, mean_length):
    """Run the Viterbi algorithm over every state of every speaker's chain, frame by frame."""
    speaker_count = log_likelihoods.shape[1]
    speakers, positions = np.divmod(np.arange(speaker_count * min_length), min_length)
    exit_probability = 1 / (mean_length - min_length + 1)
    transitions = np.zeros((len(speakers), len(speakers)))
    for state in range(len(speakers)):
        if positions[state] < min_length - 1:
            transitions[state, state + 1] = 1
        else:
            transitions[state, state] = 1 - exit_probability
            is_other_start = (positions == 0) & (speakers != speakers[state])
            transitions[state, is_other_start] = exit_probability / (speaker_count - 1)
    with np.errstate(divide="ignore"):
        log_transitions = np.log(transitions)
    scores, backpointers = np.where(positions == 0, log_likelihoods[0, speakers], -np.inf), []
    for row in log_likelihoods[1:]:
        candidates = scores[:, None] + log_transitions
        backpointers.append(candidates.argmax(axis=0))
        scores = candidates.max(axis=0) + row[speakers]
    path = [np.where(positions == min_length - 1, scores, -np.inf).argmax()]
    for pointers in reversed(backpointers):
        path.append(pointers[path[-1]])
    return speakers[path[::-1]]


@settings(max_examples=max(150, settings().max_examples))
@given(
    min_length=st.integers(1, 8),
    mean_excess=st.floats(0.5, 20),
    extra_frames=st.integers(0, 110),
    speaker_count=st.integers(2, 5),
    seed=st.integers(0),
)
def test_turn_decoder_matches_full_trellis(
    min_length, mean_excess, extra_frames, speaker_count, seed
):
    rng, mean_length = np.random.default_rng(seed), min_length + mean_excess
    scores = rng.normal(0, rng.uniform(0.2, 4), (min_length + extra_frames, speaker_count))
    labels = viterbi.decode_turns(scores, min_length=min_length, mean_length=mean_length)
    np.testing.assert_array_equal(labels, decode_full_trellis(scores, min_length, mean_length))
    assert run_length_encode(labels)[1].min() >= min_length


def test_transitions_give_mean_turn_length(rng):
    self_loop, switch = np.exp(viterbi.compute_log_transitions(4, 50, 300))
    assert self_loop + 3 * switch == pytest.approx(1)
    assert 49 + rng.geometric(1 - self_loop, 200_000).mean() == pytest.approx(300, rel=0.01)


def test_single_speaker_takes_all_frames():
    assert viterbi.decode_turns(np.zeros((200, 1))).tolist() == [0] * 200


def test_input_below_minimum_length_takes_best_speaker():
    assert viterbi.decode_turns(np.tile([0.0, 1], (7, 1))).tolist() == [1] * 7


def test_tied_scores_give_one_turn():
    assert len(set(viterbi.decode_turns(np.zeros((500, 3))))) == 1


def test_viterbi_training_corrects_boundaries_and_preserves_labels(rng):
    reference = np.repeat([2, 5, 7, 2, 5], 200)
    x = reference[:, None] * 2 + rng.normal(size=(1000, 2))
    history = run_viterbi_training(
        x,
        np.roll(reference, 40),
        fit_model=lambda _, mask: gmm.train_gmm(x[mask], 1, iterations=1)[0],
        decode=viterbi.decode_turns,
        passes=20,
    )
    np.testing.assert_array_equal(history[-1], reference)
    assert 2 <= len(history) < 6


@given(seed=st.integers(0))
def test_best_path_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    log_likelihoods, log_transitions = rng.normal(size=(5, 3)), rng.normal(size=(4, 3, 3))
    paths = np.array(list(np.ndindex(*[3] * 5)))
    totals = log_likelihoods[range(5), paths].sum(axis=1)
    totals += log_transitions[range(4), paths[:, :-1], paths[:, 1:]].sum(axis=1)
    actual = viterbi.find_best_path(log_likelihoods, log_transitions)
    np.testing.assert_array_equal(actual, paths[totals.argmax()])
