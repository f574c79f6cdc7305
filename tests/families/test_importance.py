from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gbscratch.families import importance
from gbscratch.families.importance import Importance, permutation_importance
from gbscratch.families.model import Model
from gbscratch.protocol.decision import Decision
from gbscratch.protocol.metrics import find_metric


def explain(plan, model, metric=None):
    metric = find_metric(metric, plan.dataset.task)
    return permutation_importance(model, plan.dataset, plan.splits.final.held_out, metric, 0)


@pytest.mark.parametrize(
    ("name", "task", "metric"),
    [
        ("svm", "multiclass", None),
        ("lightgbm", "binary", "log_loss"),
        ("forest", "regression", None),
    ],
)
def test_it_equals_shuffling_the_users_own_table(final_model, mixed_table, name, task, metric):
    rng = np.random.default_rng(2)
    frame = mixed_table(task).assign(
        day=np.datetime64("2020-01-01") + rng.integers(900, size=300),
        shop=rng.choice([f"shop {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"], 300),
        w=rng.integers(1, 9, size=300),
    )
    decision = Decision(threshold=0.3) if task == "binary" else None
    plan, model = final_model(name, frame, weight="w", decision=decision)
    found, rows = explain(plan, model, metric), plan.splits.final.held_out
    scorer, table = find_metric(metric, task), frame.iloc[rows]

    def score(table):
        raw = model.adapter.predict(model.family, model.estimator, model.schema.transform(table))
        return scorer.score(plan.dataset.y[rows], model.decision.apply(raw), frame["w"][rows])

    random = np.random.default_rng(0)
    orders = [random.permutation(len(rows)) for _ in range(found.repeats)]
    sign, intact = 1 if scorer.greater_is_better else -1, score(table)
    for column in ("level", "gaps", "day", "shop"):
        lost = [
            sign * (intact - score(table.assign(**{column: table[column].to_numpy()[order]})))
            for order in orders
        ]
        at = found.columns.index(column)
        assert (found.mean[at], found.std[at]) == pytest.approx((np.mean(lost), np.std(lost)))
    assert found.columns[:2] == ("a", "level")
    assert (len(found.columns), found.rows, found.untried) == (6, len(rows), 0)
    assert Importance.model_validate_json(found.model_dump_json()) == found


def test_a_wide_table_costs_a_bounded_number_of_rows_and_keeps_the_columns_that_matter(
    final_model, monkeypatch
):
    X = np.random.default_rng(0).normal(size=(400, 150))
    frame = pd.DataFrame(X).add_prefix("c").assign(y=X[:, 140] ** 2 + 2 * X[:, 77])
    plan, model = final_model("lightgbm", frame, {"learning_rate": 0.5, "max_bin": 15}, rounds=8)
    monkeypatch.setattr(Model, "row_cost", 1e9)
    calls, predict = [], model.family.predict
    model.family.predict = lambda estimator, X: calls.append(len(X)) or predict(estimator, X)
    found = explain(plan, model)
    assert found.columns[:2] == ("c77", "c140")
    assert (len(found.columns), found.untried, found.repeats) == (20, 130, 3)
    assert len(calls) <= 5 and sum(calls) < 12_000


def test_a_sample_keeps_a_rare_class_and_stands_for_all_the_rows(final_model, monkeypatch):
    a, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    plan, model = final_model("linear", pd.DataFrame({"a": a, "b": noise, "y": a > 2}), keep=["a"])
    plan = replace(plan, dataset=replace(plan.dataset, weights=1.0 + plan.dataset.y))
    whole = explain(plan, model, "accuracy")
    monkeypatch.setattr(importance, "MOST_ROWS", 400)
    sampled = explain(plan, model, "accuracy")
    assert (whole.rows, sampled.rows) == (2000, 400)
    assert sampled.mean[0] == pytest.approx(whole.mean[0], rel=0.25)
