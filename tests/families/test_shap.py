from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit, softmax

from gbscratch.families import shap
from gbscratch.families.registry import BUILT_IN
from gbscratch.families.shap import Shap, shap_values

EXPLAINED = ["gbscratch", "xgboost", "lightgbm", "catboost"]
FAST = {"learning_rate": 0.4}


def test_only_an_engine_with_a_routine_of_its_own_has_shap():
    assert [name for name, kind in BUILT_IN.items() if kind("binary", 9).has_shap] == EXPLAINED


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("name", EXPLAINED)
def test_the_users_columns_add_up_to_the_prediction(final_model, mixed_table, name, task):
    frame = mixed_table(task)
    days = np.random.default_rng(2).integers(900, size=300)
    frame.insert(0, "day", np.datetime64("2020-01-01") + days)
    if task == "regression":
        frame["y"] *= 1e-6  # trained on at another scale
    plan, model = final_model(name, frame, FAST, rounds=8)
    rows = plan.splits.final.held_out
    found, answer = shap_values(model, plan.dataset, rows, 0), model.predict(frame.iloc[rows])
    total = np.sum(found.values, axis=0)
    if task == "multiclass":
        X = model.adapter.encoder.encode(plan.dataset.X.iloc[rows])
        values = model.family.shap(model.estimator, X)
        np.testing.assert_allclose(softmax(values.sum(axis=2), axis=1), answer.iloc[:, 1:], 1e-4)
        expected = values[np.arange(len(rows)), answer["prediction"], :-1].sum(axis=1)
    else:
        expected = logit(answer["probability_1"]) if task == "binary" else answer["prediction"]
    assert np.std(total - expected) < 1e-4 * np.std(expected)  # they differ by the expected value
    assert found.columns[:2] == ("a", "level")
    shades = dict(zip(found.columns, found.shades, strict=True))
    assert set(shades["level"]) == {None}
    assert [shade is None for shade in shades["gaps"]] == list(frame["gaps"][rows].isna())
    for column in ("a", "day"):
        assert np.argmax(shades[column]) == frame[column].to_numpy()[rows].argmax()
    assert Shap.model_validate_json(found.model_dump_json()) == found


def test_rows_and_columns_are_bounded_and_weights_count(final_model, mixed_table, monkeypatch):
    frame = mixed_table("regression")
    frame["w"] = np.where(abs(frame["a"]) < 0.1, 1e4, 1)
    plan, model = final_model("lightgbm", frame.drop(columns="w"), FAST, rounds=8)
    rows = np.arange(300)
    weighted = replace(plan.dataset, weights=frame["w"].to_numpy())
    assert shap_values(model, weighted, rows, 0).columns[0] == "level"
    monkeypatch.setattr(shap, "BUDGET_NANOSECONDS", 1)
    monkeypatch.setattr(shap, "MOST_COLUMNS", 3)
    found = shap_values(model, plan.dataset, rows, 0)
    assert (found.columns[0], np.shape(found.values), found.omitted) == ("a", (3, 30), 1)
