"""What the defaults choose, and that every promise holds under them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import cross_val_score

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor
from gbscratch.boosting.losses import Sample
from gbscratch.boosting.problem import Problem


def combinations(seed, n_rows, effect=1.0):
    """The target follows the combination of `a` and `b`, and neither of them alone."""
    random = np.random.default_rng(seed)
    a, b, c = random.integers(0, [[40], [12], [50]], (3, n_rows))
    effects = np.random.default_rng(99).normal(size=(40, 12))
    X = pd.DataFrame({"a": a, "b": b, "c": c}).astype("category")
    X["x"] = random.normal(size=n_rows)
    return X, effect * effects[a, b] + X["x"].to_numpy() + random.normal(0, 0.3, n_rows)


@pytest.fixture(scope="module")
def paired():
    return GBScratchRegressor().fit(*combinations(0, 3000))


def test_the_defaults_beat_histgbs_on_a_small_real_table():
    X, y = load_diabetes(return_X_y=True)
    ours, theirs = (
        -cross_val_score(model, X, y, cv=3, scoring="neg_root_mean_squared_error").mean()
        for model in (GBScratchRegressor(), HistGradientBoostingRegressor())
    )
    assert ours < 0.97 * theirs


def test_the_chosen_parameters_give_the_same_model_on_any_threads(paired):
    chosen, (X, y) = paired.chosen_params_, combinations(0, 3000)
    assert chosen["n_boosters"] > 1
    assert "auto" not in chosen.values()
    assert paired.get_params() == GBScratchRegressor().get_params()
    for model in (GBScratchRegressor(**chosen, n_jobs=2), GBScratchRegressor(n_jobs=1)):
        np.testing.assert_array_equal(model.fit(X, y).predict(X), paired.predict(X))


@pytest.mark.parametrize(
    "given",
    [
        {"learning_rate": 0.3, "max_depth": 2},
        {"n_boosters": 3, "splitter": "best", "n_iter_no_change": 4},
        {"subsample": 1.0, "max_features": 1.0, "min_samples_leaf": 50, "l2_regularization": 0},
        {"validation_fraction": 0.4, "max_category_pairs": 0},
    ],
)
def test_a_parameter_that_is_given_is_kept(coarse, given):
    X, y = coarse(0, 400)
    model = GBScratchRegressor(**given).fit(X, y)
    chosen, leaves = model.chosen_params_, model.apply(X)
    assert given.items() <= chosen.items()
    assert leaves.shape == (400, model.n_estimators_, chosen["n_boosters"])
    assert leaves.max() < 2 ** chosen["max_depth"]
    assert len(model.validation_loss_) <= model.n_estimators_ + chosen["n_iter_no_change"]


def test_a_limit_on_leaves_is_not_undercut_by_a_chosen_depth(coarse):
    X, y = coarse(0, 4000)
    assert GBScratchRegressor(n_estimators=1, max_leaf_nodes=100).fit(X, y).apply(X).max() == 99


@pytest.mark.parametrize("given", [{"n_estimators": 100}, {"early_stopping": False}])
def test_settling_the_rounds_gives_one_plain_booster(coarse, given):
    X, y = coarse(0, 300)
    theirs = HistGradientBoostingRegressor(max_depth=6, max_leaf_nodes=None).fit(X, y)
    ours = GBScratchRegressor(**given).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_averaged_boosters_equal_the_mean_of_separate_ones(coarse):
    X, y = coarse(0)
    X, y = X[:, :5], np.digitize(y, [-0.5, 0.5])  # so that every fold has every value
    settings = {"n_estimators": 6, "early_stopping": True}
    model = GBScratchClassifier(**settings, n_boosters=3, validation_fraction=1 / 3).fit(X, y)
    problem = Problem(Sample(X, y), None, None, None, model._facts["seed"], model._deal)
    masks = problem.held_out(3, 1 / 3)
    assert np.bincount(np.sum(masks, axis=0)).tolist() == [3, 1497]  # a row of each class trains
    for mask in masks:
        assert abs(np.bincount(y[mask]) - np.bincount(y) / 3).max() < 2
    alone = [
        GBScratchClassifier(**settings).fit(X[~mask], y[~mask], X_val=X[mask], y_val=y[mask])
        for mask in masks
    ]
    for read in (lambda each: each.decision_function(X), lambda each: each.validation_loss_):
        np.testing.assert_allclose(read(model), np.mean(list(map(read, alone)), axis=0), atol=1e-6)


def test_a_refit_grows_the_rounds_that_were_kept_on_all_rows(coarse):
    X, y = coarse(0, 400)
    settings = {"n_estimators": 500, "learning_rate": 0.5, "early_stopping": True}
    stopped, refitted = (GBScratchRegressor(**settings, refit=r).fit(X, y) for r in (False, True))
    np.testing.assert_array_equal(refitted.validation_loss_, stopped.validation_loss_)
    whole = GBScratchRegressor(n_estimators=stopped.n_estimators_, learning_rate=0.5).fit(X, y)
    np.testing.assert_array_equal(refitted.predict(X), whole.predict(X))
    assert stopped.n_estimators_ < 500 and (stopped.predict(X) != whole.predict(X)).any()


def test_boosters_that_cannot_differ_average_to_one(coarse):
    X, y = coarse(0)
    one, three = (GBScratchRegressor(n_estimators=5, n_boosters=n).fit(X, y) for n in (1, 3))
    np.testing.assert_allclose(
        list(three.staged_predict(X)), list(one.staged_predict(X)), atol=1e-6
    )
    np.testing.assert_allclose(three.shap_values(X[:20]), one.shap_values(X[:20]), atol=1e-6)


def test_stages_and_shap_values_add_up_under_the_defaults(paired):
    X, _ = combinations(1, 50)
    stages, values = list(paired.staged_predict(X)), paired.shap_values(X)
    assert len(stages) == paired.n_estimators_ == paired.validation_loss_.argmin() + 1
    np.testing.assert_array_equal(stages[-1], paired.predict(X))
    assert values.shape == (50, 5)
    np.testing.assert_allclose(values.sum(axis=1), paired.predict(X), atol=1e-9)
    for credit in (abs(values).mean(axis=0), paired.feature_importances_):
        assert min(credit[:2]) > 2 * credit[2]
    assert paired.feature_importances_.sum() == pytest.approx(1)


def test_a_pair_is_used_only_where_it_pays(paired):
    X, y = combinations(1, 2000)
    assert [pair[:2] for pair in paired._layout.pairs] == [(0, 1)]
    without = GBScratchRegressor(max_category_pairs=0).fit(*combinations(0, 3000))
    errors = [root_mean_squared_error(y, model.predict(X)) for model in (paired, without)]
    assert errors[0] < 0.9 * errors[1]
    idle = GBScratchRegressor(n_estimators=1, max_category_pairs=9)
    assert not idle.fit(*combinations(0, 3000, effect=0))._layout.pairs


def test_pairs_are_saved_and_take_new_levels(paired, tmp_path):
    X, _ = combinations(1, 100)
    X["a"] = X["a"].cat.add_categories(77).mask(X.index % 3 == 0, 77)
    paired.save(tmp_path / "model")
    found = GBScratchRegressor.load(tmp_path / "model").predict(X)
    np.testing.assert_array_equal(found, paired.predict(X))
    np.testing.assert_array_equal(found, paired.predict(X.assign(a=X["a"].mask(X["a"] == 77))))
    np.testing.assert_array_equal(found[:1], paired.predict(X[:1]))


def test_constraints_hold_under_the_defaults():
    X, y = combinations(0, 1500)
    rising = GBScratchRegressor(monotonic_cst={"x": 1}).fit(X, y + np.sin(4 * X["x"]))
    sweep = [rising.predict(X[:100].assign(x=value)) for value in np.linspace(-3, 3, 40)]
    assert (np.diff(sweep, axis=0) >= 0).all() and (sweep[-1] > sweep[0]).all()
    additive = GBScratchRegressor(interaction_cst="no_interactions").fit(X, y)
    change = additive.predict(X.assign(a=0)) - additive.predict(X.assign(a=1))
    assert np.ptp(change) < 1e-9


def test_random_cuts_are_even_over_the_allowed_ones():
    X = np.arange(20.0)[:, None]
    stumps = GBScratchRegressor(
        n_estimators=1500, learning_rate=1e-6, max_depth=1, min_samples_leaf=3, splitter="random"
    )
    left = np.bincount((stumps.fit(X, X[:, 0]).apply(X) == 0).sum(axis=0), minlength=21)
    assert not left[:3].any() and not left[18:].any()
    assert left[3:18].min() > 65 and left[3:18].max() < 135


@pytest.mark.parametrize("seed", range(3))
def test_twenty_rows_fit_sensibly(seed):
    X, y = load_iris(return_X_y=True)
    rows = np.random.default_rng(seed).permutation(150)[:20]
    model = GBScratchClassifier().fit(X[rows], y[rows])
    assert model.score(X, y) > 0.85
    assert log_loss(y, model.predict_proba(X)) < 0.5
    assert GBScratchRegressor().fit(X[rows, :3], X[rows, 3]).score(X[:, :3], X[:, 3]) > 0.8


@pytest.mark.parametrize("n_rows", [2, 3, 7, 9])
def test_a_few_rows_fit(n_rows):
    X = np.arange(n_rows)[:, None]
    assert np.isfinite(GBScratchRegressor().fit(X, X[:, 0]).predict(X)).all()
    assert np.isfinite(GBScratchClassifier().fit(X, X[:, 0] % 2).predict_proba(X)).all()


def test_a_class_of_two_is_learned():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:2] += 8
    y = np.where(np.arange(200) < 2, 2, X[:, 0] > 0)
    rare = GBScratchClassifier().fit(X, y).predict_proba(X)[:, 2]
    assert rare[:2].min() > 10 * rare[2:].mean()


@pytest.mark.parametrize(
    ("loss", "scale", "weight"), [("squared_error", 1, 2**-30), ("poisson", 2**-30, 1)]
)
def test_the_units_of_weights_and_targets_do_not_matter(loss, scale, weight):
    X, y = make_friedman1(300, random_state=0)
    expected = GBScratchRegressor(loss=loss).fit(X, y).score(X, y)
    model = GBScratchRegressor(loss=loss, min_child_weight=0)
    found = model.fit(X, scale * y, np.full(300, weight)).score(X, scale * y)
    assert found == pytest.approx(expected, abs=0.01)


def test_sparse_input_and_given_validation_rows_are_planned_for_too(coarse):
    (X, y), (X_val, y_val) = coarse(0, 500), coarse(1, 200)
    model = GBScratchRegressor().fit(sparse.csr_array(X), y, X_val=X_val, y_val=y_val)
    assert model.chosen_params_["n_boosters"] > 1
    assert model.score(X_val, y_val) > 0.85
    found = GBScratchRegressor().fit(sparse.csr_array(X), y).predict(X_val)
    np.testing.assert_array_equal(found, GBScratchRegressor().fit(X, y).predict(X_val))


def test_a_ranker_holds_out_whole_queries():
    queries = np.arange(400) % 40
    sample = Sample(np.zeros((400, 1)), np.zeros(400), None, queries)
    for mask in Problem(sample, None, None, None, 0, GBScratchRanker()._deal).held_out(4, 0.25):
        assert mask.sum() == 100
        assert not set(queries[mask]) & set(queries[~mask])


def test_an_average_cannot_be_continued(paired, tmp_path):
    paired.save(tmp_path / "model")
    model = GBScratchRegressor.load(tmp_path / "model").set_params(warm_start=True)
    with pytest.raises(ValueError, match="continues one booster, not an average of"):
        model.fit(*combinations(0, 300))
