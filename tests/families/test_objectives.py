"""Under --metric mae or mape, the families train and stop on that error."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

from gbscratch.families import svm

BOOSTERS = ["gbscratch", "histgb", "xgboost", "lightgbm", "catboost", "textbook"]
SETTINGS = {
    **{name: {"learning_rate": 0.2, "max_depth": 2} for name in BOOSTERS},
    "forest": {"min_samples_leaf": 30, "max_features": 1.0},
    "svm": {"kernel": "linear", "C": 0.1},
    "linear": {},
}


def make_log_normal_table(seed, row_count=1500):
    signal, unused, noise = np.random.default_rng(seed).normal(size=(3, row_count))
    return pd.DataFrame({"a": signal, "b": unused, "y": np.exp(3 + 0.9 * signal + 1.3 * noise)})


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("metric", ["mae", "mape"])
@pytest.mark.parametrize("family", SETTINGS)
def test_a_family_beats_the_best_constant(final_fit, score_test_rows, family, metric, seed):
    table = make_log_normal_table(seed)
    constant = {"constant": "median" if metric == "mae" else "relative median"}
    baseline = score_test_rows(*final_fit("baseline", table, constant, metric=metric))
    score = score_test_rows(*final_fit(family, table, SETTINGS[family], metric=metric))
    assert score < baseline


@pytest.mark.parametrize("family", SETTINGS)
def test_absolute_error_follows_the_weights(final_model, family):
    rng = np.random.default_rng(0)
    x, is_heavy = rng.uniform(size=1000), rng.random(1000) < 0.3
    y = 1e4 * np.where(is_heavy, x, -x)
    table = pd.DataFrame({"x": x, "w": np.where(is_heavy, 50, 1), "y": y})
    model = final_model(family, table, SETTINGS[family], metric="mae", weight="w")[1]
    assert mean_absolute_error(1e4 * x, model.predict(table)["prediction"]) < 700


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_svms_cheaper_methods_minimize_absolute_error(
    final_fit, score_test_rows, monkeypatch, kernel
):
    table, setting = make_log_normal_table(0), {"kernel": kernel, "C": 0.1}
    exact = score_test_rows(*final_fit("svm", table, setting, metric="mae"))
    for limit in ("MOST_ROWS_LINEAR", "MOST_ROWS_KERNEL", "MOST_COMPONENTS"):
        monkeypatch.setattr(svm, limit, 100)
    plan, fit = final_fit("svm", table, setting, metric="mae")
    assert plan.entrants[0].family.variant(setting)
    assert score_test_rows(plan, fit) == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("family", BOOSTERS)
def test_the_validation_curve_is_the_absolute_error_in_the_targets_units(
    final_model, final_fit, family
):
    table = make_log_normal_table(0)
    table["y"] *= 1e-6  # so that the target is rescaled for training
    _, fit = final_fit(family, table, SETTINGS[family], metric="mae")
    plan, model = final_model(family, table, SETTINGS[family], metric="mae")
    validation = table.iloc[plan.splits.final.validation]
    expected = mean_absolute_error(validation["y"], model.predict(validation)["prediction"])
    assert fit.loss_name == "mean absolute error"
    assert fit.validation_loss[fit.rounds - 1] == pytest.approx(expected, rel=1e-4)


def test_an_objective_in_the_setting_overrides_the_metrics(final_fit):
    table, setting = make_log_normal_table(0), {"objective": "mape"}
    first, second = (
        final_fit("lightgbm", table, setting, metric=metric)[1] for metric in ("mape", "rmse")
    )
    np.testing.assert_array_equal(first.predictions.labels, second.predictions.labels)


def test_fits_are_shared_only_between_metrics_of_one_objective(final_fit):
    table = make_log_normal_table(0, 200)
    keys = {
        name: final_fit("linear", table, metric=name)[1].key
        for name in ("rmse", "r2", "mae", "mape")
    }
    assert keys["rmse"] == keys["r2"] and len(set(keys.values())) == 3


@pytest.mark.parametrize("family", ["linear", "lightgbm"])
def test_percentage_error_takes_a_target_of_zero(final_fit, family):
    table = make_log_normal_table(0, 300)
    table.loc[:30, "y"] = 0.0
    assert np.isfinite(final_fit(family, table, metric="mape")[1].predictions.labels).all()


@pytest.mark.parametrize(
    ("family", "setting"),
    [
        ("xgboost", {"eval_metric": "auc"}),
        ("lightgbm", {"metric": "auc"}),
        ("catboost", {"eval_metric": "AUC"}),
        ("histgb", {"scoring": "roc_auc"}),
    ],
)
def test_the_best_round_of_a_score_is_its_maximum(final_fit, mixed_table, family, setting):
    _, fit = final_fit(family, mixed_table("binary", 1000), setting | {"max_depth": 1})
    assert "auc" in fit.loss_name.lower()
    assert fit.best_round == fit.rounds == fit.validation_loss.argmax() + 1 > 1
    assert 0.5 < fit.validation_loss.min() < fit.validation_loss.max() <= 1


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_xgboosts_linear_booster_fits_saves_and_keeps_its_best_round(
    final_fit, final_model, mixed_table, task
):
    table, setting = mixed_table(task, 600), {"booster": "gblinear", "learning_rate": 0.5}
    plan, fit = final_fit("xgboost", table, setting)
    assert not fit.warned and fit.rounds == fit.validation_loss.argmin() + 1
    model = final_model("xgboost", table, setting)[1]
    predictions = model.predict(table.iloc[plan.splits.final.held_out])["prediction"]
    np.testing.assert_allclose(predictions, fit.predictions.labels, rtol=1e-5)
    assert np.corrcoef(predictions, table["y"][predictions.index])[0, 1] > 0.8
