"""Robust losses on targets in which many rows have exactly the same value."""

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

from gbscratch.boosting.estimators import GBScratchRegressor

FIT_MODES = pytest.mark.parametrize("params", [{}, {"n_estimators": 100}], ids=["auto", "plain"])


def make_step_data(seed, noise, row_count=1500):
    """Return X and y, where y is 10 if X[:, 0] > 0.7 and 0 otherwise, before the noise."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 50, (row_count, 3)) / 50
    y = 10.0 * (X[:, 0] > 0.7)
    if noise == "positive_rows":
        y += (y > 0) * random.normal(size=row_count)
    elif noise == "all_rows":
        y += random.normal(size=row_count)
    elif noise == "flipped_rows":
        y = np.where(random.random(row_count) < 0.02, 10 - y, y)
    return X, y


@FIT_MODES
@pytest.mark.parametrize("noise", [None, "positive_rows", "all_rows", "flipped_rows"])
@pytest.mark.parametrize(("seed", "sign"), [(0, 1), (1, -1)])
@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_a_step_is_learned_as_well_as_by_lightgbm(quantile, seed, sign, noise, params):
    (X, y), (X_test, y_test) = make_step_data(seed, noise), make_step_data(seed + 10, noise)
    y, y_test = sign * y, sign * y_test
    model = GBScratchRegressor(loss="quantile", quantile=quantile, **params).fit(X, y)
    # LightGBM's quantile objective also assigns ties to one side, so it is fitted on y and on -y.
    oracle_predictions = [
        factor
        * lightgbm.LGBMRegressor(objective="quantile", alpha=alpha, verbose=-1, n_jobs=1)
        .fit(X, factor * y)
        .predict(X_test)
        for factor, alpha in [(1, quantile), (-1, 1 - quantile)]
    ]
    actual, *expected = (
        mean_pinball_loss(y_test, predictions, alpha=quantile)
        for predictions in [model.predict(X_test), *oracle_predictions]
    )
    # The default mode's small leaves fit a few of the flipped rows.
    assert actual < (1.1 if params else 1.3) * min(expected) + 0.02


@FIT_MODES
@pytest.mark.parametrize(("seed", "sign"), [(0, 1), (1, -1)])
@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_every_step_of_a_staircase_is_learned(loss, seed, sign, params):
    """The rows at 10 and at 20 have residuals of the same sign in every round."""
    X, _ = make_step_data(seed, None)
    y = sign * 10.0 * np.digitize(X[:, 0], [0.6, 0.9])
    predictions = GBScratchRegressor(loss=loss, **params).fit(X, y).predict(X)
    assert abs(predictions - y).mean() < 0.05


@pytest.mark.parametrize("seed", range(2))
def test_a_tie_that_is_frequent_only_by_weight_is_learned(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 50, (2000, 1))
    is_tied = X[:, 0] < 2
    y = np.where(is_tied, 0, random.normal(10, 0.1, len(X)))
    model = GBScratchRegressor(loss="absolute_error", n_estimators=100)
    assert abs(model.fit(X, y, np.where(is_tied, 100, 1)).predict(X) - y).mean() < 0.2
