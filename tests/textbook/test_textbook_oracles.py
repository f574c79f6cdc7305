"""The textbook models against scikit-learn's, and the fast booster against the textbook one.

Equal splits are broken differently by each, so leaves hold several rows and weights are random.
The fast booster is compared on the training rows: it places a threshold differently within a gap.
"""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor
from gbscratch.textbook import (
    AdaBoost,
    ClassificationTree,
    RegressionTree,
    TextbookClassifier,
    TextbookRegressor,
)

SETTING = {"n_estimators": 8, "learning_rate": 0.3, "max_depth": 3, "min_samples_leaf": 8}


@pytest.fixture(scope="module")
def table():
    """X, y and weights. Its 200 values in a column all get a bin, and are exact in float32."""
    random = np.random.default_rng(0)
    X = random.integers(-100, 100, (400, 4)) / 64
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, 0.5, len(X))
    return X, y, random.uniform(0.5, 2, len(X))


def classes(y, count):
    return np.digitize(y, np.quantile(y, np.arange(1, count) / count))


def test_trees_equal_scikit_learns(table):
    X, y, weights = table
    ours, theirs = RegressionTree(5, 8), DecisionTreeRegressor(max_depth=5, min_samples_leaf=8)
    found, expected = (tree.fit(X, y, weights).predict(X + 0.003) for tree in (ours, theirs))
    np.testing.assert_allclose(found, expected)
    found, expected = (
        tree.fit(X, classes(y, 3), weights).predict_proba(X)
        for tree in (ClassificationTree(3), DecisionTreeClassifier(max_depth=3))
    )
    np.testing.assert_allclose(found, expected)


def test_regression_equals_scikit_learns(table):
    ours = TextbookRegressor(**SETTING).fit(*table)
    theirs = ensemble.GradientBoostingRegressor(**SETTING).fit(*table)
    found, expected = (list(model.staged_predict(table[0])) for model in (ours, theirs))
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("count", [2, 4])
def test_classification_equals_scikit_learns(table, count):
    X, y, weights = table
    ours = TextbookClassifier(**SETTING).fit(X, classes(y, count), weights)
    theirs = ensemble.GradientBoostingClassifier(**SETTING).fit(X, classes(y, count), weights)
    found, expected = (list(model.staged_predict_proba(X)) for model in (ours, theirs))
    np.testing.assert_allclose(found, expected)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X))


@pytest.mark.parametrize("count", [2, 4])
def test_adaboost_equals_scikit_learns(table, count):
    X, y, weights = table
    ours = AdaBoost(15).fit(X, classes(y, count), weights)
    theirs = ensemble.AdaBoostClassifier(n_estimators=15).fit(X, classes(y, count), weights)
    np.testing.assert_allclose(ours.errors_, theirs.estimator_errors_)
    np.testing.assert_allclose(ours.says_, theirs.estimator_weights_ / 2)
    np.testing.assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


PENALTIES = [{}, {"l2_regularization": 5.0}, {"l2_regularization": 1.0, "min_split_gain": 3.0}]
ROBUST = [{"loss": "huber", "huber_delta": 0.7}, {"loss": "absolute_error"}]


@pytest.mark.parametrize("more", PENALTIES + ROBUST, ids=str)
def test_the_fast_regressor_equals_the_textbook_one(table, more):
    X, y, weights = table
    expected = TextbookRegressor(**SETTING, **more).fit(X, y, weights).predict(X)
    found = GBScratchRegressor(**SETTING, **more).fit(X, y, weights).predict(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)  # its leaves are single precision


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("more", PENALTIES, ids=str)
def test_the_fast_classifier_equals_the_textbook_one(table, count, more):
    X, y, weights = table
    found, expected = (
        model.set_params(**SETTING, **more).fit(X, classes(y, count), weights).predict_proba(X)
        for model in (GBScratchClassifier(), TextbookClassifier(method="newton"))
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
