import pickle

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_squared_error, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from gbscratch.textbook import (
    AdaBoost,
    BaggedClassifier,
    BaggedRegressor,
    ClassificationTree,
    RegressionTree,
    TextbookClassifier,
    TextbookRegressor,
)
from gbscratch.textbook.losses import AbsoluteError, Huber, LogLoss, SoftmaxLoss, SquaredError

X, Y = make_friedman1(300, 5, noise=1, random_state=0)
HIGH = (np.median(Y) < Y).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        RegressionTree(4),
        ClassificationTree(4),
        AdaBoost(3, max_depth=2),
        BaggedClassifier(2, ClassificationTree(3)),
        BaggedRegressor(2, RegressionTree(4)),
        TextbookClassifier(n_estimators=2, learning_rate=0.5),
        TextbookRegressor(n_estimators=2, learning_rate=0.7),
    ],
    ids=lambda model: type(model).__name__,
)
def test_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


@pytest.mark.parametrize(
    ("loss", "y", "factor"),
    [
        (SquaredError(), Y[:, None] / 10, 2),
        (AbsoluteError(), Y[:, None] / 10, 1),
        (Huber(0.8), Y[:, None] / 10, 1),
        (LogLoss(), HIGH[:, None], 1),
        (SoftmaxLoss(), np.eye(3)[np.digitize(Y, [10, 15])], 1),
    ],
    ids=["squared", "absolute", "huber", "log", "softmax"],
)
def test_residuals_are_slopes_and_the_start_is_the_best_constant(loss, y, factor):
    random = np.random.default_rng(0)
    F, nudge = random.normal(size=y.shape), 1e-6 * np.eye(y.shape[1])[0]
    slopes = (loss(y, F + nudge) - loss(y, F - nudge)) / 2e-6
    np.testing.assert_allclose(factor * loss.residuals(y, F)[:, 0], -slopes, atol=1e-6)

    weights = random.uniform(0.1, 3, len(y))
    start = loss.start(y, weights)
    moved = minimize_scalar(lambda by: weights @ loss(y, (start + by * 1e6 * nudge)[None]))
    assert moved.x == pytest.approx(0, abs=1e-5)


def test_each_round_can_be_inspected():
    model = TextbookRegressor(n_estimators=3, max_depth=1).fit(X, Y)
    before = [np.full(len(Y), Y.mean()), *model.staged_predict(X)]
    for [step], residuals, fit in zip(
        model.rounds_, model.staged_residuals(X, Y), before, strict=False
    ):
        np.testing.assert_allclose(residuals[:, 0], Y - fit)
        split = step.learner.nodes_[0].split
        left = X[:, split.feature] <= split.threshold
        means = [residuals[left].mean(), residuals[~left].mean()]
        np.testing.assert_allclose(step.learner.leaf_values_, means)


def test_a_tree_describes_itself():
    tree = RegressionTree().fit([[1], [2], [3]], [5, 1, 0])
    assert tree.describe(["size"]).splitlines() == [
        "if size <= 1.5:",
        "  5.0",
        "else:",
        "  if size <= 2.5:",
        "    1.0",
        "  else:",
        "    0.0",
    ]


def test_a_tree_parts_neighbouring_floats_and_sees_past_a_large_mean():
    close = np.array([[1 + 2**-52], [1 + 2**-51]])
    assert list(RegressionTree().fit(close, [1e12, 1e12 + 1]).predict(close) - 1e12) == [0, 1]


def test_a_tree_deeper_than_the_recursion_limit_fits_and_pickles():
    x, y = np.arange(1100)[:, None], np.arange(1100) % 2
    tree = pickle.loads(pickle.dumps(RegressionTree().fit(x, y)))
    np.testing.assert_array_equal(tree.predict(x), y)


def test_a_linear_learner_at_full_rate_is_least_squares():
    model = TextbookRegressor(n_estimators=1, learning_rate=1, learner=LinearRegression())
    expected = LinearRegression().fit(X, Y).predict(X)
    np.testing.assert_allclose(model.fit(X, Y).predict(X), expected)


def test_any_learners_step_is_the_line_search_of_the_absolute_loss():
    model = TextbookRegressor(
        loss="absolute_error", n_estimators=1, learning_rate=1, learner=KNeighborsRegressor()
    ).fit(X, Y)
    [[step]] = model.rounds_
    direction = step.learner.predict(X)
    best = minimize_scalar(lambda scale: abs(Y - np.median(Y) - scale * direction).mean())
    assert model.train_loss_[0] == pytest.approx(best.fun)


def test_subsampling_shows_each_tree_its_own_share_of_the_rows():
    model = TextbookRegressor(n_estimators=2, subsample=0.1, max_depth=None)
    first, second = (step.learner for [step] in model.fit(X, Y).rounds_)
    assert len(first.leaf_values_) == len(second.leaf_values_) == 30
    assert not np.allclose(model.predict(X), model.set_params(random_state=1).fit(X, Y).predict(X))


def test_early_stopping_keeps_the_best_round():
    rule = {"learning_rate": 0.8, "n_iter_no_change": 3}
    model = TextbookRegressor(**rule).fit(X[:200], Y[:200], X_val=X[200:], y_val=Y[200:])
    assert len(model.validation_loss_) == len(model.rounds_) + 3
    loss = mean_squared_error(Y[200:], model.predict(X[200:]))
    assert loss == pytest.approx(min(model.validation_loss_))

    own_rows = TextbookClassifier(**rule).fit(X, HIGH)
    assert len(own_rows.validation_loss_) == len(own_rows.rounds_) + 3


def test_validation_rows_are_weighted_and_alone_stop_nothing():
    weights = np.arange(100.0)
    model = TextbookClassifier(n_estimators=12, learning_rate=1)
    model.fit(X[:200], HIGH[:200], X_val=X[200:], y_val=HIGH[200:], sample_weight_val=weights)
    expected = log_loss(HIGH[200:], model.predict_proba(X[200:]), sample_weight=weights)
    assert (len(model.rounds_), model.validation_loss_[-1]) == (12, pytest.approx(expected))


@pytest.mark.parametrize("method", ["gradient", "newton"])
def test_separable_classes_stay_finite(method):
    x = np.arange(6.0)[:, None]
    model = TextbookClassifier(n_estimators=60, learning_rate=1, method=method).fit(x, x[:, 0] > 2)
    np.testing.assert_allclose(model.predict_proba(x)[:, 1], [0, 0, 0, 1, 1, 1], atol=1e-12)


def test_the_out_of_bag_score_is_near_the_score_on_new_rows():
    new = make_friedman1(2000, 5, noise=1, random_state=1)
    model = BaggedRegressor(40, DecisionTreeRegressor(max_features=3)).fit(X, Y)
    assert len({learner.random_state for learner in model.learners_}) == 40
    assert model.oob_score_ == pytest.approx(r2_score(new[1], model.predict(new[0])), abs=0.04)
    assert model.score(X, Y) > model.oob_score_ + 0.1


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"n_estimators": 0}, "n_estimators must be a whole number above 0, not 0"),
        ({"learning_rate": float("nan")}, "learning_rate must be above 0"),
        ({"max_depth": -1}, "max_depth must be None or"),
        ({"subsample": 1.5}, "subsample must be"),
        ({"l2_regularization": -1}, "l2_regularization must be 0 or more"),
        ({"method": "adam"}, "method must be"),
        ({"loss": "hinge"}, "loss must be one of squared_error"),
    ],
)
def test_a_bad_parameter_is_named(setting, message):
    with pytest.raises(ValueError, match=message):
        TextbookRegressor(**setting).fit(X, Y)


def test_a_validation_class_that_training_lacks_is_refused():
    with pytest.raises(ValueError, match="No training row has the class 2"):
        TextbookClassifier().fit(X, HIGH, X_val=X, y_val=HIGH + 1)
