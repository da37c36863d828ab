import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from diarlib.models import logistic


def test_logistic_regression_matches_scikit_learn(rng):
    features = rng.normal(size=(300, 3))
    targets = rng.random(300) < expit(features @ [2, -1, 0] + 1)
    expected = LogisticRegression(tol=1e-10).fit(features, targets).predict_proba(features)[:, 1]
    logits = logistic.compute_logits(logistic.fit_weights(features, targets), features)
    assert logistic.sigmoid(logits) == pytest.approx(expected, abs=1e-5)
