"""How often the test interval covers the true score, on generated predictions. No model is fitted.

A scenario gives each row a standard normal latent value, which is the sum of a group effect, an
AR(1) time effect and independent noise. The error of the row is a function of that value, so
the true score does not depend on the dependence structure, and is measured on independent rows.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr

from gbscratch.analysis.bootstrap import interval
from gbscratch.data.dataset import Dataset, Task
from gbscratch.data.schema import Schema
from gbscratch.protocol.judge import Judge
from gbscratch.protocol.metrics import METRICS, find_metric
from gbscratch.protocol.predictions import Predictions

POPULATION_ROWS = 1_000_000
ERROR_TRANSFORMS = {
    "normal": lambda latent: latent,
    "exponential": lambda latent: -np.log(ndtr(-latent)),
    "log-normal": np.exp,
}


@dataclass(frozen=True)
class CoverageScenario:
    """A kind of test set."""

    name: str
    metric: str
    rows: int
    groups: int = 0
    group_variance: float = 0.0
    """The fraction of the latent variance that the rows of a group share."""
    size_sigma: float = 0.0
    """The sigma of the log-normal group sizes."""
    timestamps: int = 0
    time_variance: float = 0.0
    """The fraction of the latent variance that the rows of a timestamp share."""
    autocorrelation: float = 0.0
    weight_sigma: float = 0.0
    """The sigma of the log-normal row weights."""
    errors: Literal["normal", "exponential", "log-normal"] = "normal"
    positive_rate: float = 0.5
    separation: float = 2.0
    """The distance between the two classes, in standard deviations of the latent value."""

    @property
    def task(self) -> Task:
        is_regression = any(metric.name == self.metric for metric in METRICS["regression"])
        return "regression" if is_regression else "binary"


def _make_grouped(name: str, metric: str, **options: Any) -> CoverageScenario:
    scenario = CoverageScenario(name, metric, rows=400, groups=20, group_variance=0.7)
    return replace(scenario, **options)


def _make_timed(name: str, metric: str, rows: int, **options: Any) -> CoverageScenario:
    scenario = CoverageScenario(name, metric, rows, timestamps=rows, time_variance=1)
    return replace(scenario, **options)


COVERAGE_SCENARIOS = (
    CoverageScenario("independent rows", "rmse", 1_000),
    CoverageScenario("independent rows", "f1", 1_000),
    CoverageScenario("independent rows", "roc_auc", 1_000),
    CoverageScenario("20 rows", "r2", 20),
    CoverageScenario("20 rows", "accuracy", 20),
    CoverageScenario("exponential errors", "rmse", 100, errors="exponential"),
    CoverageScenario("log-normal errors", "mae", 100, errors="log-normal"),
    CoverageScenario("log-normal errors", "rmse", 200, errors="log-normal"),
    CoverageScenario("log-normal weights", "rmse", 200, weight_sigma=1.5),
    CoverageScenario("log-normal weights", "f1", 200, weight_sigma=1.5, separation=3),
    *(
        CoverageScenario("near-perfect", metric, 114, separation=4.2)
        for metric in ("f1", "accuracy", "matthews_corrcoef", "roc_auc", "log_loss", "brier_score")
    ),
    *(
        CoverageScenario("6 positives", metric, 300, positive_rate=0.02, separation=3)
        for metric in ("f1", "precision", "recall", "roc_auc", "average_precision", "log_loss")
    ),
    _make_grouped("10 groups", "rmse", groups=10),
    *(_make_grouped("20 groups", metric) for metric in ("rmse", "r2", "f1", "roc_auc", "log_loss")),
    _make_grouped("20 groups of independent rows", "accuracy", group_variance=0),
    _make_grouped("20 groups of copies", "accuracy", group_variance=1, separation=3),
    _make_grouped("20 groups, near-perfect", "f1", separation=4.2),
    _make_grouped("20 groups, exponential errors", "rmse", errors="exponential"),
    _make_grouped("20 groups, log-normal errors", "mae", errors="log-normal"),
    _make_grouped("20 groups, log-normal errors", "rmse", errors="log-normal"),
    _make_grouped(
        "20 large groups, few bad", "accuracy", rows=4_000, group_variance=0.9, separation=3.5
    ),
    _make_grouped("20 groups, weights", "mae", weight_sigma=1),
    _make_grouped("30 unequal groups", "rmse", groups=30, rows=900, size_sigma=1.5),
    _make_grouped("30 unequal groups", "accuracy", groups=30, rows=900, size_sigma=1.5),
    _make_timed("time, independent", "rmse", 200),
    _make_timed("time, independent", "f1", 200),
    _make_timed("time, AR 0.5", "mae", 100, autocorrelation=0.5),
    _make_timed("time, AR 0.9", "rmse", 200, autocorrelation=0.9),
    _make_timed("time, AR 0.9", "rmse", 600, autocorrelation=0.9),
    _make_timed("time, AR 0.9", "accuracy", 600, autocorrelation=0.9),
    _make_timed("time, AR 0.95", "rmse", 200, autocorrelation=0.95),
    _make_timed("time, AR 0.98", "mae", 3_000, autocorrelation=0.98),
    _make_timed("time, AR 0.95 and noise", "rmse", 1_000, autocorrelation=0.95, time_variance=0.5),
    _make_timed("25 timestamps", "rmse", 1_000, timestamps=25, time_variance=0.5),
    _make_timed("150 timestamps, AR 0.7", "mae", 1_500, timestamps=150, autocorrelation=0.7),
    _make_grouped(
        "40 groups in time, AR 0.7",
        "rmse",
        rows=1_000,
        groups=40,
        group_variance=0.4,
        timestamps=200,
        time_variance=0.4,
        autocorrelation=0.7,
    ),
)


def generate_test_set(
    scenario: CoverageScenario, rng: np.random.Generator
) -> tuple[Judge, Predictions]:
    """A Judge whose dataset holds only test rows, and the predictions for them."""
    row_count, groups, times = scenario.rows, None, None
    noise_variance = max(1 - scenario.group_variance - scenario.time_variance, 0)
    latent = np.sqrt(noise_variance) * rng.normal(size=row_count)
    if scenario.groups:
        sizes = rng.lognormal(0, scenario.size_sigma, scenario.groups)
        drawn = rng.choice(scenario.groups, row_count - scenario.groups, p=sizes / sizes.sum())
        groups = rng.permutation(np.r_[: scenario.groups, drawn])
        latent += np.sqrt(scenario.group_variance) * rng.normal(size=scenario.groups)[groups]
    if scenario.timestamps:
        times = np.arange(row_count) * scenario.timestamps // row_count
        shocks = rng.normal(size=scenario.timestamps)
        shocks[1:] *= np.sqrt(1 - scenario.autocorrelation**2)
        series = lfilter([1], [1, -scenario.autocorrelation], shocks)
        latent += np.sqrt(scenario.time_variance) * series[times]
    y, predictions = _generate_predictions(scenario, latent, rng)
    dataset = Dataset(
        name=scenario.name,
        X=pd.DataFrame(index=range(row_count)),
        y=y,
        task=scenario.task,
        target="y",
        classes=(0, 1) if scenario.task == "binary" else (),
        schema=Schema(columns=()),
        row_numbers=np.arange(row_count),
        weights=rng.lognormal(0, scenario.weight_sigma, row_count),
        groups=groups,
        times=times,
    )
    return Judge(dataset, (), find_metric(scenario.metric, scenario.task), False), predictions


def _generate_predictions(
    scenario: CoverageScenario, latent: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Predictions]:
    if scenario.task == "regression":
        predicted = 2 * rng.normal(size=len(latent))
        return predicted + ERROR_TRANSFORMS[scenario.errors](latent), Predictions(predicted)
    y = (rng.random(len(latent)) < scenario.positive_rate).astype(np.int64)
    y[:2] = 0, 1  # a run refuses to rank a test set of one class
    evidence = (2 * y - 1) * (scenario.separation / 2 + latent)
    positive = expit(scenario.separation * evidence + logit(scenario.positive_rate))  # calibrated
    return y, Predictions((positive > 0.5).astype(np.int64), np.c_[1 - positive, positive])


def measure_coverage(scenario: CoverageScenario, repeats: int, seed: int) -> dict[str, float]:
    """Summarises the intervals of `repeats` test sets.

    `availability` is the fraction that have one, and `coverage` the fraction of those that hold
    the true score. `relative_width` is their median width over the central 95% of the scores.
    """
    rng = np.random.default_rng(seed)
    independent = {"groups": 0, "group_variance": 0, "timestamps": 0, "time_variance": 0}
    population = replace(scenario, rows=POPULATION_ROWS, weight_sigma=0, **independent)
    judge, predictions = generate_test_set(population, rng)
    true_score = judge.score(np.arange(POPULATION_ROWS), predictions)
    scores, intervals, rows = [], [], np.arange(scenario.rows)
    for _ in range(repeats):
        judge, predictions = generate_test_set(scenario, rng)
        scores.append(judge.score(rows, predictions))
        intervals.append(interval(judge, rows, predictions, seed) or (np.nan, np.nan))
    limits = pd.DataFrame(intervals, columns=["low", "high"]).dropna()
    score_range = np.ptp(np.quantile(scores, [0.025, 0.975]))
    return {
        "availability": len(limits) / repeats,
        "coverage": ((limits["low"] <= true_score) & (true_score <= limits["high"])).mean(),
        "relative_width": (limits["high"] - limits["low"]).median() / score_range,
    }
