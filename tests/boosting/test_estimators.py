import doctest

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn.utils.estimator_checks import estimator_checks_generator

from gbscratch.boosting import estimators
from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor


class OneQueryRanker(GBScratchRanker):
    """scikit-learn's checks cannot pass queries, and some pass negative grades."""

    def fit(self, X, y, sample_weight=None):
        grades = np.clip(estimators.as_numbers(y, "y"), 0, 31)
        return super().fit(X, grades, sample_weight, group=[len(grades)])

    def score(self, X, y):
        return super().score(X, np.clip(y, 0, 31), group=[len(y)])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [GBScratchClassifier, GBScratchRegressor, OneQueryRanker])
def test_scikit_learns_checks(kind):
    # min_samples_leaf counts rows, not weight, so a weight of 2 is not the same as two rows.
    checks = [
        c for c in estimator_checks_generator(kind()) if "weight_equivalence" not in repr(c[1])
    ]
    assert len(checks) > 40
    for estimator, check in checks:
        if "array_api" not in repr(check):  # it only ever skips itself
            check(estimator)


def test_the_docstring_examples():
    results = doctest.testmod(estimators)
    assert results.attempted
    assert not results.failed


def test_early_stopping_keeps_the_best_round(coarse):
    (X, y), (X_val, y_val) = coarse(0, 400), coarse(1, 300)
    model = GBScratchRegressor(
        n_estimators=500, learning_rate=0.5, min_samples_leaf=3, n_iter_no_change=7
    )
    curve = model.fit(X, y, X_val=X_val, y_val=y_val).validation_loss_
    assert model.n_estimators_ == curve.argmin() + 1 == len(curve) - 7
    plain = model.__sklearn_clone__()
    plain.set_params(n_estimators=model.n_estimators_, early_stopping=False).fit(X, y)
    np.testing.assert_array_equal(model.predict(X_val), plain.predict(X_val))


def test_rounds_that_are_asked_for_are_all_grown_on_all_rows(coarse):
    model = GBScratchRegressor(n_estimators=300, learning_rate=1).fit(*coarse(0))
    assert (model.n_estimators_, len(model.validation_loss_)) == (300, 0)


def test_holding_out_rows_keeps_a_rare_class_in_training(coarse):
    X, y = coarse(0)
    y = np.where(np.arange(len(y)) < 1, 2, y > 0)
    model = GBScratchClassifier(early_stopping=True, validation_fraction=0.9, min_samples_leaf=1)
    assert model.fit(X, y).predict(X[:1]) == 2


def test_a_ranker_stops_on_whole_queries(coarse):
    X, y = coarse(0, 3000)
    y, queries = np.digitize(y, [-0.5, 0.3, 1]), [f"q{i % 150}" for i in range(3000)]
    model = GBScratchRanker().fit(X[:1500], y[:1500], qid=queries[:1500])
    assert model.n_estimators_ == model.validation_loss_.argmin() + 1 < 2000
    assert model.score(X[1500:], y[1500:], qid=queries[1500:]) > 0.9


@pytest.mark.parametrize("settings", [{}, {"subsample": 0.5, "max_features": 0.5}])
def test_a_warm_start_equals_one_fit(mixed, settings):
    X, y = mixed(0)
    y = np.digitize(y, [-1, 1])
    model = GBScratchClassifier(**settings, n_estimators=4, warm_start=True, record_train_loss=True)
    model.fit(X, y).set_params(n_estimators=9).fit(X, y)
    whole = GBScratchClassifier(**settings, n_estimators=9, record_train_loss=True).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), whole.predict_proba(X))
    np.testing.assert_array_equal(model.train_loss_, whole.train_loss_)
    with pytest.raises(ValueError, match="at least the 9 rounds"):
        model.set_params(n_estimators=5).fit(X, y)
    with pytest.raises(ValueError, match="same classes"):
        model.set_params(n_estimators=12).fit(X, y > 0)


def test_a_warm_start_on_other_rows_stops_by_its_own_validation_rows(coarse):
    (X, y), (X_val, y_val) = coarse(0), coarse(1)
    model = GBScratchRegressor(n_estimators=50, warm_start=True).fit(X, y, X_val=X_val, y_val=y_val)
    model.set_params(n_estimators=100).fit(X, 10 * y, X_val=X_val, y_val=10 * y_val)
    assert model.score(X_val, 10 * y_val) > 0.8


def test_each_stage_equals_a_shorter_fit(coarse):
    X, y = coarse(0, 9000)
    y = np.digitize(y, [-0.5, 0.5])
    model = GBScratchClassifier(n_estimators=3).fit(X, y)
    stages = zip(model.staged_predict(X), model.staged_decision_function(X), strict=True)
    for n, (labels, scores) in enumerate(list(stages), 1):
        shorter = GBScratchClassifier(n_estimators=n).fit(X, y)
        np.testing.assert_array_equal(labels, shorter.predict(X))
        np.testing.assert_array_equal(scores, shorter.decision_function(X))
    assert model.apply(X).shape == (9000, n, 3) == (9000, 3, 3)


def test_importances_equal_xgboosts_total_gain(coarse):
    X, y = coarse(0)
    settings = {"n_estimators": 5, "max_depth": 3, "learning_rate": 0.3}
    theirs = xgboost.XGBRegressor(**settings, importance_type="total_gain", n_jobs=1).fit(X, y)
    ours = GBScratchRegressor(**settings, l2_regularization=1, min_samples_leaf=1).fit(X, y)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


def test_class_weights_equal_sample_weights(coarse):
    X, y = coarse(0)
    y = np.where(y > 1, "rare", "usual")
    share = np.mean(y == "rare")
    for given, weights in [({"rare": 3}, (3, 1)), ("balanced", (0.5 / share, 0.5 / (1 - share)))]:
        found = GBScratchClassifier(n_estimators=5, class_weight=given).fit(X, y)
        expected = GBScratchClassifier(n_estimators=5).fit(X, y, np.where(y == "rare", *weights))
        np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))


def test_a_value_missing_only_at_prediction_joins_the_larger_side():
    X = np.arange(100.0)[:, None]
    for y in (X[:, 0] < 30, X[:, 0] >= 70):
        assert not GBScratchClassifier(n_estimators=20).fit(X, y).predict([[np.nan]])


def test_columns_are_matched_by_name(mixed):
    X, y = mixed(0)
    model = GBScratchRegressor(n_estimators=5).fit(X, y)
    np.testing.assert_array_equal(
        model.predict(X.iloc[:, ::-1].assign(extra="x")), model.predict(X)
    )
    with pytest.raises(ValueError, match="lacks columns that the model was fitted on: 'age'"):
        model.predict(X.drop(columns="age"))


def test_the_layout_and_type_of_an_array_do_not_matter(coarse):
    X, y = coarse(0)
    expected = GBScratchRegressor(n_estimators=5).fit(X, y).predict(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    for other in (
        *(X.astype(dtype) for dtype in ("f4", "u1", ">f8", "f2", object)),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        frozen,
        X.tolist(),
        pd.DataFrame(X).astype("Float64"),
        sparse.coo_array(X),
    ):
        found = GBScratchRegressor(n_estimators=5).fit(other, y).predict(other)
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "X", [np.ones((50, 2)), np.full((50, 2), np.nan), sparse.csr_array((50, 2))]
)
def test_a_table_with_nothing_to_split_predicts_the_mean(X):
    y = np.arange(50)
    assert GBScratchRegressor(early_stopping=False).fit(X, y).predict(X) == pytest.approx(24.5)
    assert GBScratchRegressor().fit(X, y).predict(X) == pytest.approx(24.5, abs=0.01 * y.std())


def test_progress_is_shown_on_request_and_changes_nothing(coarse, capsys):
    X, y = coarse(0)
    quiet = GBScratchRegressor(n_estimators=7).fit(X, y)
    assert "7/7" not in capsys.readouterr().err
    loud = GBScratchRegressor(n_estimators=7, verbose=True).fit(X, y)
    assert "7/7" in capsys.readouterr().err
    np.testing.assert_array_equal(loud.predict(X), quiet.predict(X))


@pytest.mark.parametrize(
    "setting",
    [
        {"loss": "mse"},
        {"n_estimators": 0},
        {"n_estimators": 2.5},
        {"learning_rate": np.nan},
        {"max_depth": -1},
        {"max_leaf_nodes": 1},
        {"min_samples_leaf": 0},
        {"l2_regularization": -1},
        {"max_bins": 256},
        {"subsample": 0},
        {"sampling": "goss"},
        {"max_features": "sqrt"},
        {"categorical_features": ["nope"]},
        {"categorical_features": [99]},
        {"monotonic_cst": [1]},
        {"monotonic_cst": {"size": 2}},
        {"monotonic_cst": {"town": 1}},
        {"interaction_cst": [0, 1]},
        {"interaction_cst": "all"},
        {"early_stopping": "yes"},
        {"n_jobs": 0},
        {"quantile": 1},
        {"tweedie_power": 3},
    ],
)
def test_a_bad_parameter_is_named(mixed, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        GBScratchRegressor(**setting).fit(*mixed(0, 100))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_a_fit_that_diverges_says_so(coarse, loss):
    with pytest.raises(ValueError, match=r"diverged\. Lower learning_rate"):
        GBScratchRegressor(loss=loss, learning_rate=50, n_estimators=100).fit(*coarse(0))


def test_bad_input_is_named(mixed):
    X, y = mixed(0, 100)
    regressor, classifier, ranker = GBScratchRegressor(), GBScratchClassifier(), GBScratchRanker()
    for message, call in {
        "Column 'phase' must hold numbers": lambda: regressor.fit(X.assign(phase=1j), y),
        "Column 'size' must hold": lambda: regressor.fit(X, y).predict(X.assign(size="big")),
        "more than one column named 'size'": lambda: regressor.fit(X[["size", "size"]], y),
        "y has 99 rows, but X has 100": lambda: regressor.fit(X, y[1:]),
        "y contains NaN": lambda: regressor.fit(X, y * np.nan),
        "y must hold numbers": lambda: regressor.fit(X, X["town"]),
        "y times its weight": lambda: regressor.fit(X, y * 1e40),
        "sample_weight must not be negative": lambda: regressor.fit(X, y, -abs(y)),
        "y_val was passed without X_val": lambda: regressor.fit(X, y, y_val=y),
        "y_val has 5 rows": lambda: regressor.fit(X, y, X_val=X, y_val=y[:5]),
        "needs y of zero or more": lambda: GBScratchRegressor(loss="poisson").fit(X, y),
        "y_val has the class 2": lambda: classifier.fit(X, y > 0, X_val=X, y_val=[2] * 100),
        "missing label": lambda: classifier.fit(X, X["colour"]),
        "one class": lambda: classifier.fit(X, y < 99),
        "class_weight names": lambda: GBScratchClassifier(class_weight={"a": 2}).fit(X, y > 0),
        "either qid or group": lambda: ranker.fit(X, y > 0),
        "add up to the 100 rows": lambda: ranker.fit(X, y > 0, group=[10, 10]),
        "relevance grades": lambda: ranker.fit(X, y, group=[100]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("given", [{"n_iter_no_change": 3}, {"validation_fraction": 0.3}])
def test_a_parameter_of_early_stopping_turns_it_on(given):
    X, y = np.random.default_rng(0).normal(size=(2, 300, 1))
    assert GBScratchRegressor(n_estimators=200, **given).fit(X, y[:, 0]).n_estimators_ < 50
    unstopped = GBScratchRegressor(n_estimators=200, early_stopping=False, **given)
    assert unstopped.fit(X, y[:, 0]).n_estimators_ == 200


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i"), ("category", "i")])
def test_a_nullable_target_is_predicted_in_its_own_type(dtype, kind):
    X, y = np.arange(60.0)[:, None], pd.Series(np.arange(60) // 30).astype(dtype)
    assert GBScratchClassifier(n_estimators=2).fit(X, y).predict(X).dtype.kind == kind
    with pytest.raises(ValueError, match="missing label"):
        GBScratchClassifier(n_estimators=2).fit(X, y.mask(X[:, 0] == 0))


@pytest.mark.parametrize(("verbose", "is_shown"), [(-1, False), (0, False), (2, True)])
def test_only_a_positive_verbose_shows_progress(coarse, capsys, verbose, is_shown):
    GBScratchRegressor(n_estimators=7, verbose=verbose).fit(*coarse(0, 100))
    assert ("7/7" in capsys.readouterr().err) == is_shown
