import itertools
import math

import numpy as np
import pytest
import xgboost
from scipy import sparse

from gbscratch.boosting.binning import bin_dense
from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor


def expectation(booster, tree, codes, known):
    """A tree's value for one row when only some columns are known, by plain recursion."""
    part = slice(*booster.trees.starts[tree : tree + 2])
    splits, values, counts = (
        getattr(booster.trees, n)[part] for n in ("splits", "values", "counts")
    )

    def visit(node):
        if node <= 0:
            return float(values[-node]), counts[-node]
        split = splits[node]
        (left, n_left), (right, n_right) = visit(split["left"]), visit(split["right"])
        if booster.bins.features["column"][split["feature"]] in known:
            code, subset = int(codes[split["feature"]]), int(split["subset"])
            stays = subset >> code & 1 if subset else split["low"] <= code <= split["high"]
            value = left if stays else right
        else:
            value = (left * n_left + right * n_right) / (n_left + n_right)
        return value, n_left + n_right

    return visit(splits[0]["right"])[0]


@pytest.mark.parametrize("settings", [{"max_depth": 3}, {"max_depth": None, "max_leaf_nodes": 25}])
def test_values_equal_brute_force(mixed, settings):
    X, y = mixed(0)
    X = X[["size", "age", "town", "colour", "flag"]]
    model = GBScratchRegressor(n_estimators=3, learning_rate=0.5, **settings).fit(X, y)
    booster, found = model._booster, model.shap_values(X)
    codes = np.empty((len(booster.bins.features), len(X)), np.uint8)
    bin_dense(model._matrix(X), booster.bins, codes, 0)
    for row in (0, 1, 700, 2999):
        worth = {
            frozenset(known): sum(expectation(booster, t, codes[:, row], known) for t in range(3))
            for size in range(6)
            for known in itertools.combinations(range(5), size)
        }
        expected = [
            sum(
                (worth[known | {column}] - worth[known]) / (5 * math.comb(4, len(known)))
                for known in worth
                if column not in known
            )
            for column in range(5)
        ]
        expected.append(booster.baseline[0] + worth[frozenset()])
        np.testing.assert_allclose(found[row], expected, atol=1e-12)


def test_values_equal_xgboosts(coarse):
    X, y = coarse(0)
    settings = {"n_estimators": 5, "max_depth": 2, "learning_rate": 0.3}
    theirs = xgboost.XGBRegressor(**settings, n_jobs=1).fit(X, y).get_booster()
    ours = GBScratchRegressor(**settings, l2_regularization=1, min_samples_leaf=1).fit(X, y)
    expected = theirs.predict(xgboost.DMatrix(X), pred_contribs=True)
    np.testing.assert_allclose(ours.shap_values(X), expected, atol=1e-4)
    np.testing.assert_array_equal(ours.shap_values(sparse.csr_array(X)), ours.shap_values(X))


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
@pytest.mark.parametrize("min_samples_leaf", [2, 5000])
def test_values_add_up_to_the_score(mixed, cuts, min_samples_leaf):
    X, y = mixed(1)
    model = GBScratchClassifier(n_estimators=3, max_depth=None, min_samples_leaf=min_samples_leaf)
    model.fit(X, np.digitize(y, cuts))
    np.testing.assert_allclose(model.shap_values(X).sum(-1), model.decision_function(X), atol=1e-9)
