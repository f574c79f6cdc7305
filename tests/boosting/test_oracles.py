"""Other libraries' predictions, on tables where binning loses nothing.

Tolerances allow for single-precision gradients and leaves. Predictions are compared on the training
rows: for others, libraries place a threshold differently within a gap between a node's values.
"""

import os
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import load_svmlight_file
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, ndcg_score

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor

OURS = {"n_estimators": 15, "learning_rate": 0.3, "max_depth": 4, "min_samples_leaf": 1}
THEIRS = {"n_estimators": 15, "learning_rate": 0.3, "max_depth": 4, "n_jobs": 1}


@pytest.mark.parametrize("missing", [0.0, 0.15])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"l2_regularization": 1}, {"reg_lambda": 1}),
        ({"l2_regularization": 30, "l1_regularization": 4}, {"reg_lambda": 30, "reg_alpha": 4}),
        ({"min_split_gain": 3}, {"reg_lambda": 0, "gamma": 3}),
        ({"min_child_weight": 40}, {"reg_lambda": 0, "min_child_weight": 40}),
        (
            {"max_leaf_nodes": 9},
            {"reg_lambda": 0, "max_leaves": 9, "grow_policy": "lossguide"},
        ),
        (
            {"monotonic_cst": [1, 0, -1, 0, 0, 0], "l2_regularization": 1},
            {"monotone_constraints": (1, 0, -1, 0, 0, 0)},
        ),
        (
            {"interaction_cst": [[0, 1], [2, 3]], "l2_regularization": 1},
            {"interaction_constraints": "[[0, 1], [2, 3], [4, 5]]"},
        ),
    ],
)
def test_regression_equals_xgboost(coarse, ours, theirs, missing):
    X, y = coarse(0, missing=missing)
    expected = xgboost.XGBRegressor(**THEIRS, **theirs).fit(X, y).predict(X)
    found = GBScratchRegressor(**OURS, **ours).fit(X, y).predict(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_two_classes_equal_xgboost(coarse, weighted):
    X, y = coarse(1, missing=0.1)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else None
    theirs = xgboost.XGBClassifier(**THEIRS).fit(X, y > 0, sample_weight=weights)
    ours = GBScratchClassifier(**OURS, l2_regularization=1, min_child_weight=1)
    found = ours.fit(X, y > 0, weights).predict_proba(X)
    np.testing.assert_allclose(found, theirs.predict_proba(X), atol=1e-4)


def test_several_classes_equal_lightgbm(coarse):
    X, y = coarse(2)
    y = np.digitize(y, [-0.5, 0.3, 1])
    settings = {"n_estimators": 5, "max_depth": 3, "min_child_weight": 5}
    theirs = lightgbm.LGBMClassifier(
        **settings, min_child_samples=0, min_data_in_bin=1, reg_lambda=1, verbose=-1, n_jobs=1
    )
    ours = GBScratchClassifier(**settings, min_samples_leaf=1, l2_regularization=1)
    expected = theirs.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_leaf_wise_trees_equal_histgb(coarse, loss):
    X, y = coarse(3, missing=0.1)
    y = y / 2  # or gamma's first Newton steps pass our cap, which HistGB does not have
    settings = {"loss": loss, "max_depth": None, "max_leaf_nodes": 12, "min_samples_leaf": 25}
    theirs = HistGradientBoostingRegressor(max_iter=10, **settings).fit(X, np.exp(y))
    ours = GBScratchRegressor(n_estimators=10, **settings).fit(X, np.exp(y))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-5)


def test_tweedie_equals_xgboost(coarse):
    X, y = coarse(4)
    y = np.maximum(y, 0)
    theirs = xgboost.XGBRegressor(
        **THEIRS, objective="reg:tweedie", tweedie_variance_power=1.3, base_score=y.mean()
    )
    ours = GBScratchRegressor(
        **OURS, loss="tweedie", tweedie_power=1.3, l2_regularization=1, min_child_weight=1
    )
    np.testing.assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), rtol=1e-4)


@pytest.mark.parametrize("level", [0.2, 0.9])
def test_a_quantile_tree_equals_scikit_learns(coarse, level):
    X, y = coarse(5, n_rows=1501)
    settings = {"loss": "quantile", "n_estimators": 1, "max_depth": 2, "learning_rate": 1.0}
    theirs = GradientBoostingRegressor(**settings, alpha=level, min_samples_leaf=20).fit(X, y)
    ours = GBScratchRegressor(**settings, quantile=level).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


def _mean_ndcg(y, scores, sizes):
    ends = np.cumsum(sizes)[:-1]
    pairs = zip(np.split(2**y - 1, ends), np.split(scores, ends), strict=True)
    return np.mean([ndcg_score([gains], [found], k=5) for gains, found in pairs])


@pytest.mark.skipif("GBSCRATCH_DATA" not in os.environ, reason="needs the real tables")
def test_ranking_is_as_good_as_lightgbms():
    folder = Path(os.environ["GBSCRATCH_DATA"], "lambdarank")
    X, y = load_svmlight_file(folder / "rank.train", n_features=300)
    X_test, y_test = load_svmlight_file(folder / "rank.test", n_features=300)
    sizes, test_sizes = (np.loadtxt(folder / f"rank.{p}.query", int) for p in ("train", "test"))
    ours, theirs = [], []
    for seed in range(3):
        settings = {"n_estimators": 60, "subsample": 0.9, "random_state": seed, "n_jobs": 1}
        model = GBScratchRanker(**settings, max_depth=None, max_leaf_nodes=31, ndcg_at=5)
        ours.append(_mean_ndcg(y_test, model.fit(X, y, group=sizes).predict(X_test), test_sizes))
        assert model.score(X_test, y_test, group=test_sizes) == pytest.approx(ours[-1], abs=1e-3)
        peer = lightgbm.LGBMRanker(**settings, subsample_freq=1, verbose=-1).fit(X, y, group=sizes)
        theirs.append(_mean_ndcg(y_test, peer.predict(X_test), test_sizes))
    assert np.mean(ours) > np.mean(theirs) - 0.02


def test_ranking_equals_lightgbm(coarse):
    X, y = coarse(6)
    y, sizes = np.digitize(y, [-0.5, 0.3, 1]), [10, 65] * 20
    settings = {"n_estimators": 3, "max_depth": 2, "min_child_weight": 1}
    theirs = lightgbm.LGBMRanker(
        **settings, min_child_samples=0, min_data_in_bin=1, verbose=-1, n_jobs=1
    )
    ours = GBScratchRanker(**settings, min_samples_leaf=1).fit(X, y, group=sizes)
    # LightGBM reads its sigmoid from a table.
    np.testing.assert_allclose(ours.predict(X), theirs.fit(X, y, group=sizes).predict(X), atol=1e-3)


@pytest.mark.skipif("GBSCRATCH_DATA" not in os.environ, reason="needs the real tables")
def test_gradient_sampling_loses_less_than_goss_and_uniform_sampling():
    X = pd.read_csv(Path(os.environ["GBSCRATCH_DATA"], "adult.csv"), skipinitialspace=True)
    y, X = X.pop("income"), X.astype(dict.fromkeys(X.select_dtypes("str"), "category"))
    settings = {"n_estimators": 100, "max_depth": 6, "n_jobs": 1}
    goss = {"data_sample_strategy": "goss", "top_rate": 0.1, "other_rate": 0.1, "verbose": -1}
    ours, *others = (
        log_loss(y[25_000:], model.fit(X[:25_000], y[:25_000]).predict_proba(X[25_000:]))
        for model in (
            GBScratchClassifier(**settings, subsample=0.2, sampling="gradient"),
            GBScratchClassifier(**settings, subsample=0.2),
            lightgbm.LGBMClassifier(**settings, **goss, num_leaves=64),
        )
    )
    assert ours < min(others)
