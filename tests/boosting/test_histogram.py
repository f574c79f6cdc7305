"""Fixed-point sums against LightGBM's floating-point ones, where rounding would hurt most."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.metrics import log_loss

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor

N_ROWS = 1_000_000
SETTINGS = {"n_estimators": 16, "learning_rate": 0.3, "max_depth": 4, "n_jobs": 1}
PEER = {**SETTINGS, "verbose": -1, "min_data_in_bin": 1}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = random.integers(0, 50, (N_ROWS, 3)).astype(np.float32)
    return X, np.sin(X[:, 0] / 8.0) + X[:, 1] / 25.0 - 1, random


def test_a_few_huge_targets_do_not_drown_the_rest(table):
    X, signal, random = table
    X, y = X.copy(), signal + random.normal(0, 0.1, N_ROWS)
    X[:30, 2], y[:30] = 99, 1e5
    ours, theirs = (
        np.mean((model.fit(X, y).predict(X[30:50_000]) - signal[30:50_000]) ** 2)
        for model in (GBScratchRegressor(**SETTINGS), lightgbm.LGBMRegressor(**PEER))
    )
    assert ours < 1.02 * theirs
    assert ours < 0.01 * signal.var()


def test_one_positive_in_ten_thousand(table):
    """LightGBM estimates its leaves' rows, and so grows other trees; XGBoost grows the same."""
    X, signal, random = table
    chance = np.exp(2 * signal) / np.exp(2 * signal).mean() / 10_000
    y = random.random(N_ROWS) < chance
    ours, same_trees, other_trees = (
        model.fit(X, y).predict_proba(X[:100_000])[:, 1]
        for model in (
            GBScratchClassifier(**SETTINGS, l2_regularization=1, min_samples_leaf=1),
            xgboost.XGBClassifier(**SETTINGS, min_child_weight=1e-3, base_score=y.mean()),
            lightgbm.LGBMClassifier(**PEER, reg_lambda=1, min_child_samples=0),
        )
    )

    def expected_loss(p, true=chance[:100_000]):
        return -np.mean(true * np.log(p) + (1 - true) * np.log1p(-p))

    np.testing.assert_allclose(ours, same_trees, rtol=1e-4)
    assert expected_loss(ours) < 1.01 * expected_loss(other_trees)


def test_weights_over_six_orders_of_magnitude(table):
    """The light rows lie apart, so their own leaves have to be right."""
    X, signal, random = table
    y = signal + random.logistic(0, 0.3, N_ROWS) > 0
    weights = 10 ** (X[:, 1] / 49.0 * 6 - 3)
    ours, theirs = (
        model.fit(X, y, sample_weight=weights).predict_proba(X[:100_000])
        for model in (GBScratchClassifier(**SETTINGS), lightgbm.LGBMClassifier(**PEER))
    )
    for judged_by in (weights[:100_000], None):
        losses = [log_loss(y[:100_000], p, sample_weight=judged_by) for p in (ours, theirs)]
        assert losses[0] < 1.01 * losses[1]
