import numpy as np

from diarlib.models.gmm import GMM
from diarlib.vad import gmm_hmm

PRIORS = tuple(GMM(np.ones(1), np.full((1, 1), mean), np.ones((1, 1))) for mean in (0.0, 10.0))


def test_adaptation_recovers_speech_missed_by_priors(rng):
    means = np.repeat([0, 6, 0, 4.5, 0], [900, 400, 900, 100, 900])  # below the speech prior's
    x, energy_mask = rng.normal(means)[:, None], np.ones(len(means), bool)
    first, *_, last = gmm_hmm.detect_speech(x, PRIORS, energy_mask, passes=3)
    assert not first[means == 4.5].all()
    assert np.mean(last == (means > 0)) > 0.995


def test_speech_requires_energy_and_minimum_duration():
    x = np.repeat([0.0, 10, 0, 10, 0, 10, 0], [50, 50, 50, 5, 50, 50, 50])[:, None]
    [states] = gmm_hmm.detect_speech(x, PRIORS, np.arange(len(x)) < 200, passes=0)
    assert np.flatnonzero(states).tolist() == list(range(50, 100))
