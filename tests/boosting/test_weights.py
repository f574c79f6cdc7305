"""The scale of the weights does not affect the model."""

import numpy as np
import pytest
from sklearn.base import clone

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor

EXTREME_SCALES = pytest.mark.parametrize("scale", [1e-300, 1e-50, 1e50, 1e300])


def assert_same_model(actual, expected, X):
    np.testing.assert_allclose(actual.shap_values(X[:20]), expected.shap_values(X[:20]), atol=1e-6)
    np.testing.assert_allclose(actual.validation_loss_, expected.validation_loss_, rtol=1e-6)


@EXTREME_SCALES
@pytest.mark.parametrize(
    ("model", "fit_params"),
    [
        (GBScratchRegressor(), {}),
        (GBScratchRegressor(loss="absolute_error", n_estimators=10), {}),
        (GBScratchRegressor(loss="poisson", n_estimators=10), {}),
        (GBScratchClassifier(class_weight="balanced", n_iter_no_change=2), {}),
        (GBScratchRanker(n_estimators=10, early_stopping=True), {"group": [10] * 40}),
    ],
)
def test_uniform_weights_give_the_model_of_unit_weights(mixed, model, fit_params, scale):
    X, y = mixed(0, 400)
    y = np.digitize(y, [-0.5, 0.5])
    actual, expected = (
        clone(model).fit(X, y, np.full(len(y), weight), **fit_params) for weight in (scale, 1)
    )
    assert_same_model(actual, expected, X)


@EXTREME_SCALES
def test_validation_weights_have_their_own_scale(coarse, scale):
    (X, y), (X_val, y_val) = coarse(0, 400), coarse(1, 200)
    weights = np.linspace(0, 3, 200)
    actual, expected = (
        GBScratchRegressor(n_estimators=10).fit(
            X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights * factor
        )
        for factor in (scale, 1)
    )
    assert_same_model(actual, expected, X)


@EXTREME_SCALES
def test_class_weights_are_relative(coarse, scale):
    X, y = coarse(0, 400)
    actual, expected = (
        GBScratchClassifier(n_estimators=10, class_weight={0: factor, 1: 4 * factor}).fit(X, y > 0)
        for factor in (scale, 1)
    )
    assert_same_model(actual, expected, X)


@EXTREME_SCALES
def test_penalties_are_in_the_units_of_the_weights(coarse, scale):
    X, y = coarse(0, 400)
    penalties = {
        "l1_regularization": 1,
        "l2_regularization": 30,
        "min_child_weight": 40,
        "min_split_gain": 2,
    }
    scaled_penalties = {name: value * scale for name, value in penalties.items()}
    actual = GBScratchRegressor(n_estimators=10, **scaled_penalties).fit(X, y, np.full(400, scale))
    assert_same_model(actual, GBScratchRegressor(n_estimators=10, **penalties).fit(X, y), X)


@EXTREME_SCALES
def test_chosen_params_reproduce_a_weighted_model(coarse, scale):
    (X, y), weights = coarse(0, 200), np.linspace(1, 2, 200) * scale
    model = GBScratchRegressor().fit(X, y, weights)
    assert model.score(X, y) > 0.8
    assert_same_model(GBScratchRegressor(**model.chosen_params_).fit(X, y, weights), model, X)


@pytest.mark.parametrize("weight", [1, 1e60])
def test_curves_are_finite_if_a_validation_split_has_only_negligible_weights(coarse, weight):
    X, y = coarse(0, 200)
    weights = np.where(np.arange(200) < 3, weight, weight * 1e-60)
    assert np.isfinite(GBScratchRegressor().fit(X, y, weights).validation_loss_).all()


def test_an_overflowing_product_of_weights_is_rejected(coarse):
    X, y = coarse(0, 100)
    with pytest.raises(ValueError, match="class_weight times sample_weight"):
        GBScratchClassifier(class_weight={True: 1e200}).fit(X, y > 0, np.full(100, 1e200))
