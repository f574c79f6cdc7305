from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.verdict import coverage
from gbscratch.analysis.bootstrap import interval
from gbscratch.outputs.wording import how_to_read
from gbscratch.protocol.judge import Judge
from gbscratch.protocol.metrics import METRICS, find_metric
from gbscratch.protocol.predictions import Predictions

rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def interval_of(plan_of):
    dataset = plan_of(pd.DataFrame({"a": rng.random(50), "y": rng.random(50)})).dataset

    def ends(metric, y, predictions, groups=None):
        task = "regression" if predictions.probabilities is None else "binary"
        judge = Judge(replace(dataset, y=y, groups=groups), (), find_metric(metric, task), False)
        return interval(judge, np.arange(len(y)), predictions, seed=0)

    return ends


@pytest.mark.parametrize("rows", [300, 50_000])
def test_the_interval_of_a_mean_is_the_textbooks_with_blocks_or_without(interval_of, rows):
    errors = rng.random(rows)
    low, high = interval_of("mae", errors, Predictions(np.zeros(rows)))
    assert low < errors.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(errors), rel=0.12)


def test_a_binned_ranking_has_delongs_width(interval_of):
    y = rng.integers(2, size=4000)
    p = stats.norm.cdf(y + rng.normal(size=len(y)))
    wins = p[y == 1, None] > p[y == 0]
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    found = interval_of("roc_auc", y, Predictions(y, np.column_stack([1 - p, p])))
    assert found == pytest.approx(wins.mean() + np.array([-1.96, 1.96]) * error, abs=0.3 * error)


def test_copies_within_a_group_add_no_certainty(interval_of):
    errors, groups = rng.random(100), np.repeat(np.arange(100), 9)
    alone = interval_of("mae", errors, Predictions(np.zeros(100)))
    copied = errors[groups], Predictions(np.zeros(900))
    assert interval_of("mae", *copied, groups) == pytest.approx(alone)
    assert np.ptp(interval_of("mae", *copied)) == pytest.approx(np.ptp(alone) / 3, rel=0.15)
    assert interval_of("mae", *copied, groups % 4) is None


def find_scenario(name, metric):
    return next(s for s in coverage.COVERAGE_SCENARIOS if (s.name, s.metric) == (name, metric))


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("near-perfect", "accuracy"),
        ("6 positives", "average_precision"),
        ("20 groups, exponential errors", "rmse"),
        ("20 large groups, few bad", "accuracy"),
        ("30 unequal groups", "rmse"),
        ("log-normal weights", "f1"),
        ("25 timestamps", "rmse"),
        ("150 timestamps, AR 0.7", "mae"),
        ("40 groups in time, AR 0.7", "rmse"),
    ],
)
def test_the_interval_covers_the_true_score(monkeypatch, name, metric):
    monkeypatch.setattr(coverage, "POPULATION_ROWS", 300_000)
    summary = coverage.measure_coverage(find_scenario(name, metric), repeats=200, seed=1)
    assert summary["coverage"] >= 0.9 and summary["availability"] >= 0.97


def compute_interval(scenario, seed=0, **dataset_changes):
    judge, predictions = coverage.generate_test_set(scenario, np.random.default_rng(seed))
    judge = replace(judge, dataset=replace(judge.dataset, **dataset_changes))
    return interval(judge, np.arange(scenario.rows), predictions, seed)


def test_independent_rows_in_time_get_about_the_interval_of_untimed_rows():
    scenario = find_scenario("time, independent", "rmse")
    ratios = [
        np.ptp(compute_interval(scenario, seed))
        / np.ptp(compute_interval(scenario, seed, times=None))
        for seed in range(20)
    ]
    assert np.median(ratios) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_only_fewer_than_20_independent_units_give_no_interval(seed):
    scenario = coverage.CoverageScenario("", "rmse", 400)
    for name in ("groups", "times"):
        assert compute_interval(scenario, seed, **{name: np.arange(400) % 20})
        assert compute_interval(scenario, seed, **{name: np.arange(400) % 19}) is None
    assert compute_interval(scenario, seed, weights=1.0 * (np.arange(400) < 19)) is None
    drifting = replace(scenario, timestamps=400, time_variance=1, autocorrelation=0.999)
    assert compute_interval(drifting, seed) is None


@pytest.mark.parametrize("metric", [metric.name for metric in METRICS["binary"]])
def test_duplicated_rows_get_the_interval_of_the_distinct_rows(interval_of, metric):
    scenario = coverage.CoverageScenario("", metric, 40)
    judge, predictions = coverage.generate_test_set(scenario, np.random.default_rng(0))
    y, groups = judge.dataset.y, np.repeat(np.arange(40), 9)
    duplicated = Predictions(predictions.labels[groups], predictions.probabilities[groups])
    expected = interval_of(metric, y, predictions)
    assert interval_of(metric, y[groups], duplicated, groups) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("prediction", ["perfect", "constant", "wrong"])
def test_extreme_classifiers_get_an_interval_around_their_score(task, prediction):
    class_count, rows = 2 if task == "binary" else 4, np.arange(30)
    judge, _ = coverage.generate_test_set(coverage.CoverageScenario("", "f1", 30), rng)
    y = np.where(rows < class_count, rows, 0)
    labels = {"perfect": y, "constant": 0 * y, "wrong": (y + 1) % class_count}[prediction]
    predictions = Predictions(labels, np.eye(class_count)[labels])
    for metric in METRICS[task]:
        judge = replace(judge, dataset=replace(judge.dataset, y=y), metric=metric)
        low, high = interval(judge, rows, predictions, seed=0)
        assert low - 1e-9 <= judge.score(rows, predictions) <= high + 1e-9, metric.name
        assert low < high, metric.name


@pytest.mark.parametrize(
    ("options", "units"), [({"group": "key"}, "groups"), ({"time": "key"}, "time blocks")]
)
def test_a_missing_interval_is_explained(judged, options, units):
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "y"])
    for key_count, is_missing in ((50, True), (300, False)):
        results = judged(table.assign(key=np.arange(600) % key_count), "linear", **options)
        assert results.leaderboard["test_low"].isna().all() == is_missing
        text = " ".join(how_to_read(results))
        assert (f"fewer than 20 independent {units}" in text) == is_missing
