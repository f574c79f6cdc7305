"""Seeded properties of the trees, over a spread of settings."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse

from gbscratch.boosting import panels, training
from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor

SETTINGS = [
    {},
    {"max_depth": None, "max_leaf_nodes": 20, "l1_regularization": 0.5},
    {"max_depth": None, "min_samples_leaf": 2},
    {"subsample": 0.6, "max_features": 0.5},
    {"subsample": 0.4, "sampling": "gradient"},
    {"loss": "absolute_error", "subsample": 0.8},
    {"loss": "huber", "monotonic_cst": {0: 1}},
    {"early_stopping": True, "n_iter_no_change": 2, "learning_rate": 1.0},
]


def regressor(**settings):
    return GBScratchRegressor(**{"n_estimators": 8} | settings)


def mostly_zeros(seed, n_rows=2500, n_columns=60):
    random = np.random.default_rng(seed)
    density = np.where(np.arange(n_columns) % 10 == 3, 0.7, 0.04)
    X = random.normal(size=(n_rows, n_columns)) * (random.random((n_rows, n_columns)) < density)
    y = X @ random.normal(size=n_columns) + random.normal(0, 0.1, n_rows)
    X[::40, 1] = X[::30, 3] = np.nan
    return X, y


@pytest.fixture
def threads(monkeypatch):
    """Gives a fit exactly `n_jobs` threads, whatever the size of the table and the machine."""
    monkeypatch.setattr(training, "thread_count", lambda n_jobs, worth: n_jobs)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("table", ["mixed", "sparse"])
def test_threads_change_no_bit(threads, mixed, settings, table):
    X, y = mixed(0) if table == "mixed" else mostly_zeros(0)
    X = X if table == "mixed" else sparse.csr_array(X)
    one, *others = (regressor(**settings, n_jobs=n).fit(X, y) for n in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(other.predict(X), one.predict(X))
        np.testing.assert_array_equal(other.validation_loss_, one.validation_loss_)


def test_threads_change_no_bit_of_classes_or_ranks(threads, mixed):
    X, y = mixed(1)
    y, queries = np.digitize(y, [-1, 0, 1]), np.arange(len(y)) % 70
    models = [GBScratchClassifier(n_estimators=4, n_jobs=n).fit(X, y) for n in (1, 3)]
    np.testing.assert_array_equal(*(model.predict_proba(X) for model in models))
    models = [GBScratchRanker(n_estimators=4, n_jobs=n).fit(X, y, qid=queries) for n in (1, 3)]
    np.testing.assert_array_equal(*(model.predict(X) for model in models))


def test_a_prediction_does_not_depend_on_the_rows_beside_it(coarse):
    X, y = coarse(0, 40_000, missing=0.1)
    model = regressor(n_estimators=40, n_jobs=2).fit(X[:3000], y[:3000])
    together = model.predict(X)
    for rows in (slice(0, 1), slice(5, 20), slice(100, 700), slice(39_000, None)):
        np.testing.assert_array_equal(model.predict(X[rows]), together[rows])


@pytest.mark.parametrize("seed", range(3))
def test_row_order_changes_nothing(seed):
    X, y = mostly_zeros(seed)
    order = np.random.default_rng(seed).permutation(len(y))
    shuffled = regressor().fit(X[order], y[order])
    np.testing.assert_allclose(shuffled.predict(X), regressor().fit(X, y).predict(X), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_column_order_changes_nothing(coarse, seed):
    X, y = coarse(seed, 6000, missing=0.05 * seed)
    order = np.random.default_rng(seed).permutation(X.shape[1])
    shuffled = regressor().fit(X[:, order], y)
    np.testing.assert_allclose(shuffled.predict(X[:, order]), regressor().fit(X, y).predict(X))


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_equals_dense(settings, form):
    X, y = mostly_zeros(1)
    expected = regressor(**settings).fit(X, y).predict(X)
    model = regressor(**settings).fit(form(X), y)
    np.testing.assert_array_equal(model.predict(form(X)), expected)
    np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    ("form", "n_rows", "n_jobs"),
    [
        (np.ascontiguousarray, 20_000, 1),  # big enough to be compressed
        (np.asfortranarray, 20_000, 3),
        (np.ascontiguousarray, 5_000, 3),
        (sparse.csr_array, 5_000, 1),
    ],
)
def test_bundled_columns_grow_xgboosts_trees(threads, monkeypatch, form, n_rows, n_jobs):
    """Exclusive columns with several values each, and gaps."""
    monkeypatch.setattr(panels, "write_bundle", bundling := Mock(wraps=panels.write_bundle))
    random = np.random.default_rng(0)
    levels = pd.DataFrame(random.zipf(1.2, (n_rows, 3)) % [20, 30, 60], dtype="category")
    X = pd.get_dummies(levels).to_numpy(np.float32, copy=True)
    X *= random.choice([-1, 1, 2], X.shape)
    y = X @ random.normal(size=X.shape[1]) + random.normal(0, 0.1, len(X))
    X[X[:, 7] == 2, 7] = np.nan
    settings = {"n_estimators": 8, "max_depth": 6, "learning_rate": 0.5}
    ours = GBScratchRegressor(**settings, n_jobs=n_jobs).fit(form(X), y)
    theirs = xgboost.XGBRegressor(**settings, reg_lambda=0, min_child_weight=20, n_jobs=1)
    np.testing.assert_allclose(ours.predict(X), theirs.fit(X, y).predict(X), atol=1e-4)
    assert bundling.call_count >= 4


@pytest.mark.parametrize("shape", [(1, None), (6, None), (7, None), (None, 40), (None, 300)])
def test_every_way_of_routing_finds_the_leaves_that_walking_does(mixed, shape):
    X, y = mixed(0)
    model = regressor(max_depth=shape[0], max_leaf_nodes=shape[1], min_samples_leaf=2).fit(X, y)
    for method in (model.predict, model.apply):
        walked = np.concatenate([method(X[first : first + 10]) for first in range(2900, 3000, 10)])
        np.testing.assert_array_equal(method(X)[2900:], walked)


def test_sparse_equals_dense_when_columns_outnumber_their_slots():
    X, y = mostly_zeros(2, n_columns=700)
    settings = {"n_estimators": 150, "max_depth": 3, "learning_rate": 0.5, "min_samples_leaf": 5}
    model = regressor(**settings).fit(sparse.csr_array(X), y)
    assert np.count_nonzero(model.feature_importances_) > 280
    np.testing.assert_array_equal(model.predict(X), regressor(**settings).fit(X, y).predict(X))


@pytest.mark.parametrize("seed", range(6))
def test_limits_on_leaves_hold(coarse, seed):
    random = np.random.default_rng(seed)
    X, y = coarse(seed, missing=0.1)
    weights, depth = random.uniform(0.1, 2, len(y)), int(random.integers(2, 8))
    n_leaves, n_rows, weight = (int(n) for n in random.integers([2, 1, 1], [60, 50, 50]))
    model = regressor(
        max_depth=depth, max_leaf_nodes=n_leaves, min_samples_leaf=n_rows, min_child_weight=weight
    )
    for leaves in model.fit(X, y, weights).apply(X).T:
        assert 1 < leaves.max() + 1 <= min(n_leaves, 2**depth)
        assert np.bincount(leaves).min() >= n_rows
        assert np.bincount(leaves, weights).min() >= weight - 1e-4


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "poisson"])
@pytest.mark.parametrize("seed", range(2))
def test_monotonic_constraints_hold(coarse, loss, seed):
    X, y = coarse(seed, missing=0.1)
    model = regressor(loss=loss, n_estimators=20, monotonic_cst={0: 1, 1: -1}, subsample=0.9)
    model.fit(X, np.exp(y))
    for column, sign in [(0, 1), (1, -1)]:
        grid = np.repeat(X[:60], 42, axis=0)
        grid[:, column] = np.tile(np.arange(-1, 41), 60)
        steps = sign * np.diff(model.predict(grid).reshape(60, 42))
        assert steps.min() >= -1e-12
    assert model.feature_importances_[0] > 0.01


@pytest.mark.parametrize("groups", ["no_interactions", [[1, 2], [0, 3, 2]], [[1]]])
def test_interaction_constraints_hold(coarse, groups):
    """Columns 1 and 3 interact in the data, and the constraint keeps them apart."""
    X, y = coarse(0)

    def interaction(model):
        corners = [X.copy() for _ in range(4)]
        for corner, values in zip(corners, [(0, 0), (24, 0), (0, 2), (24, 2)], strict=True):
            corner[:, [1, 3]] = values
        return abs(np.dot([1, -1, -1, 1], [model.predict(corner) for corner in corners])).max()

    assert interaction(regressor(n_estimators=30).fit(X, y)) > 0.5
    assert interaction(regressor(n_estimators=30, interaction_cst=groups).fit(X, y)) < 1e-12


def test_whole_weights_equal_repeated_rows(coarse):
    X, y = coarse(0)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    settings = {"min_samples_leaf": 1, "min_child_weight": 20}
    repeated = regressor(**settings).fit(X.repeat(weights, axis=0), y.repeat(weights))
    found = regressor(**settings).fit(X, y, weights).predict(X[weights > 0])
    np.testing.assert_allclose(found, repeated.predict(X[weights > 0]), atol=1e-6)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_units_of_the_target_and_the_weights_do_not_matter(coarse, scale):
    X, y = coarse(0)
    expected = regressor().fit(X, y).predict(X)
    np.testing.assert_allclose(
        regressor().fit(X, y * scale).predict(X) / scale, expected, atol=1e-6
    )
    found = regressor().fit(X, y, np.full(len(y), scale)).predict(X)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("sampling", ["uniform", "gradient"])
def test_a_tree_sees_its_share_of_rows_and_its_leaves_are_unbiased(sampling):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (40_000, 1))
    y = X[:, 0] + random.exponential(size=len(X))
    model = regressor(n_estimators=1, learning_rate=1, subsample=0.3, sampling=sampling).fit(X, y)
    assert model._booster.trees.counts.sum() / len(X) == pytest.approx(0.3, abs=0.02)
    np.testing.assert_allclose(model.predict([[0], [1]]), [1, 2], atol=0.04)


def test_column_sampling_offers_each_column_equally_often(coarse):
    X = np.random.default_rng(0).random((500, 4))
    y = X[:, 0] * 1000
    model = regressor(n_estimators=400, max_depth=1, learning_rate=1e-6, max_features=0.25)
    roots = model.fit(X, y)._booster.trees.splits["feature"][1::2]
    np.testing.assert_allclose(np.bincount(roots) / 400, 0.25, atol=0.07)
