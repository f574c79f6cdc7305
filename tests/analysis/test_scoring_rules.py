"""Thresholds, calibration and averages respect the table's times, weights and rare classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score

SEEDS = [0, 1]


def make_imbalanced_series(seed, row_count=1800):
    x, noise = np.random.default_rng(seed).normal(size=(2, row_count))
    return pd.DataFrame({"day": np.arange(row_count), "x": x, "y": (x + 1.5 * noise > 2.3) * 1})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", ["linear", "svm"])
def test_under_time_no_fold_is_decided_by_its_own_or_later_labels(judged, family, seed):
    table = make_imbalanced_series(seed, 900)
    before = judged(table, family, time="day").predictions
    for fold in (1, 3):
        is_fold = before["fold"].eq(fold).fillna(False)
        changed = table.copy()
        is_later = table["day"] >= before["row"][is_fold].min()
        changed.loc[is_later, "y"] = (table["x"] < -1.2) * 1
        after = judged(changed, family, time="day").predictions
        columns = ["prediction", "probability_1"]
        pd.testing.assert_frame_equal(before.loc[is_fold, columns], after.loc[is_fold, columns])


@pytest.mark.parametrize("seed", SEEDS)
def test_under_time_the_first_fold_has_a_threshold_too(judged, seed):
    predictions = judged(make_imbalanced_series(seed), "linear", time="day").predictions
    first_fold = predictions[predictions["fold"].eq(1).fillna(False)]
    assert first_fold["probability_1"][first_fold["prediction"] == 1].min() < 0.4


@pytest.mark.parametrize("metric", ["f1", "log_loss"])
def test_under_time_a_start_of_one_class_still_gives_probabilities(judged, metric):
    table = make_imbalanced_series(0, 600)
    table.loc[:69, "y"], table.loc[70:72, "y"] = 0, 1
    results = judged(table, "svm", time="day", metric=metric)
    assert results.outcome.plan.splits.warm_up is None
    assert results.predictions["probability_1"].between(0, 1).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_weights_count_in_the_imbalance_rule(judged, plan_of, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 1500))
    table = pd.DataFrame({"x": x, "y": (x + 2 * noise > 0) * 1})
    table["w"] = np.where(table["y"], 1, 30)
    results = judged(table, "linear", "baseline", weight="w", positive="1")
    assert results.leader.name == "linear" and results.leader.threshold < 0.2

    rebalanced = make_imbalanced_series(seed).eval("w = 1 + 8 * y")
    assert not plan_of(rebalanced, weight="w", positive="1").tunes_threshold


@pytest.mark.parametrize("seed", SEEDS)
def test_a_macro_average_skips_a_class_that_is_never_held_out(judged, seed):
    rng = np.random.default_rng(seed)
    y = np.r_[np.repeat([0, 1, 2], 100), [3] * 6]
    table = pd.DataFrame({"x": np.where(y == 3, 1.5, y) + rng.normal(0, 0.3, len(y)), "y": y})
    results = judged(table, "forest", family={"forest": {"start": {"n_estimators": 10}}})
    predictions = results.predictions.query("part == 'cv'")
    assert 3 in set(predictions["prediction"]) - set(predictions["actual"])

    def average_over_folds(score):
        folds = predictions.groupby("fold")
        options = {"labels": [0, 1, 2], "average": "macro"}
        return np.mean([score(rows["actual"], rows["prediction"], **options) for _, rows in folds])

    assert results.leader.best.mean == pytest.approx(average_over_folds(f1_score))
    further = results.metrics.set_index("metric")["cv"]
    assert further["precision_macro"] == pytest.approx(average_over_folds(precision_score))
